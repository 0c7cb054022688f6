"""SLD after active learning: the failure, its cause, a repair, and when to stop reviewing.

The names below are the public interface. docs/usage.md describes them.
"""

from sldal.aliases import released_module as __getattr__  # noqa: F401
from sldal.api import assess_review
from sldal.display.interactive import explore
from sldal.errors import InputError
from sldal.methods.prior_shift import collapses, sld
from sldal.methods.recalibration import repair
from sldal.reading.corpus import Corpus, load_corpus
from sldal.reading.records import read_records
from sldal.screening.review import assess_order
from sldal.study.benchmark import benchmark_reviews
from sldal.study.experiment import run_experiment
from sldal.study.replay import run_reviews
from sldal.study.results import load_results

__version__ = "0.2.0"
__all__ = [
    "Corpus",
    "InputError",
    "assess_order",
    "assess_review",
    "benchmark_reviews",
    "collapses",
    "explore",
    "load_corpus",
    "load_results",
    "read_records",
    "repair",
    "run_experiment",
    "run_reviews",
    "sld",
]
