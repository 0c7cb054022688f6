"""SLD after active learning: the failure, its cause, a repair, and when to stop reviewing.

The names below are the public interface. docs/usage.md describes them.
"""

from sldal.corpus import Corpus, load_corpus
from sldal.errors import InputError
from sldal.experiment import run_experiment
from sldal.prior_shift import collapses, sld
from sldal.records import read_records
from sldal.recalibration import repair

__all__ = [
    "Corpus",
    "InputError",
    "collapses",
    "load_corpus",
    "read_records",
    "repair",
    "run_experiment",
    "sld",
]
