"""SLD after active learning: the failure, its cause, a repair, and when to stop reviewing.

The names below are the public interface. docs/usage.md describes them.
"""

from sldal.corpus import Corpus, load_corpus
from sldal.errors import InputError
from sldal.experiment import run_experiment
from sldal.prior_shift import collapses, sld
from sldal.recalibration import repair
from sldal.records import read_records
from sldal.replay import run_reviews
from sldal.review import assess_review

__all__ = [
    "Corpus",
    "InputError",
    "assess_review",
    "collapses",
    "load_corpus",
    "read_records",
    "repair",
    "run_experiment",
    "run_reviews",
    "sld",
]
