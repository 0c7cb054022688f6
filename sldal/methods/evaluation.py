"""The ways to adjust a fit's posteriors, and the measures that score them."""

import numpy as np
from scipy.optimize import isotonic_regression

from sldal.errors import Floats, Ints
from sldal.methods.calibration import fit_sigmoid, sigmoid
from sldal.methods.classifier import Fit
from sldal.methods.prior_shift import sal_tau, sld
from sldal.methods.recalibration import RepairResult, repair

METHODS = ["raw", "sld", "repaired", "zero", "saltau", "oracle"]
MEASURES = ["accuracy", "precision", "recall", "f1", "brier"]
COUNTS = ["found", "remaining", "estimated_remaining"]


def repaired(fit: Fit, confidence: float = 0.95) -> RepairResult:
    """`repair`, applied to a fit."""
    return repair(fit.held_out, fit.labels, fit.scores[fit.rest], confidence)


def pool_sal_tau(fit: Fit, previous: Fit | None) -> Floats:
    """(n,) SALτ posteriors. Without the `previous` round's fit they are the raw ones."""
    if previous is None:
        return fit.posteriors
    new = ~np.isin(fit.rows, previous.rows)
    return sal_tau(
        previous.posteriors, fit.posteriors, previous.rows, fit.rows[new], fit.labels[new]
    )


def adjust(method: str, fit: Fit, previous: Fit | None = None) -> Floats:
    """The unlabelled rows' posteriors by any method but the oracle. No true label gets here."""
    match method:
        case "raw":
            return fit.posteriors[fit.rest]
        case "sld":
            return sld(fit.posteriors[fit.rest], fit.train_prior).posteriors
        case "repaired":
            return repaired(fit).posteriors
        case "zero":
            return np.zeros(len(fit.rest))
        case "saltau":
            return pool_sal_tau(fit, previous)[fit.rest]
    raise ValueError(method)


def oracle(fit: Fit, y: Ints) -> Floats:
    """A sigmoid fitted to the unlabelled rows' true labels: a yardstick, not a method."""
    scores, truth = fit.scores[fit.rest], y[fit.rest]
    if truth.min() == truth.max():
        return truth.astype(float)
    return sigmoid(fit_sigmoid(scores, truth), scores)


def measure(posteriors: Floats, truth: Ints, labels: Ints) -> list[float]:
    """MEASURES and COUNTS on the whole pool, with each labelled document counted as its label.

    `posteriors` and `truth` are of the unlabelled rows; `labels` are of the others.
    """
    size, found, remaining = len(truth) + len(labels), int(labels.sum()), int(truth.sum())
    chosen = posteriors > 0.5
    hits, called = found + int(truth[chosen].sum()), found + int(chosen.sum())
    errors = called + found + remaining - 2 * hits
    return [
        1 - errors / size,
        hits / called,
        hits / (found + remaining),
        2 * hits / (2 * hits + errors),
        float(np.sum((posteriors - truth) ** 2)) / size,
        found,
        remaining,
        float(posteriors.sum()),
    ]


def split_brier(posteriors: Floats, truth: Ints) -> tuple[float, float]:
    """The Brier score as (calibration, refinement), with no bins to choose.

    Refinement is the score that is left after the best monotone recalibration on the true
    labels; calibration is the rest (Dimitriadis, Gneiting and Jordan, 2021).
    """
    _, at, counts = np.unique(posteriors, return_inverse=True, return_counts=True)
    best = isotonic_regression(np.bincount(at, truth) / counts, weights=counts).x[at]
    refinement = float(np.mean((best - truth) ** 2))
    return float(np.mean((posteriors - truth) ** 2)) - refinement, refinement
