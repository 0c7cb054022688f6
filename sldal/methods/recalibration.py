"""Posteriors that survive active learning, and an interval for what remains.

docs/methods.md gives the reasoning, and how the constants were chosen.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import ndtri
from scipy.stats import nbinom

from sldal.errors import Floats, InputError, Ints, finite, share, whole
from sldal.methods.calibration import fit_sigmoid, platt, sigmoid

_BOOTSTRAPS = 50
_BOOTSTRAP_FACTOR = 1.7  # resampling the labels leaves out the classifier's own variance
_MODEL_ERROR = 0.2  # the relative error that no number of labels removes
_UNRANKABLE = 0.04  # the share of relevant documents that look like any other


@dataclass(frozen=True)
class RepairResult:
    """The unlabelled documents' posteriors, their sum, and an interval for the true count."""

    posteriors: Floats
    remaining: float
    low: int
    high: int


def repair(
    labelled_scores: ArrayLike,
    labels: ArrayLike,
    unlabelled_scores: ArrayLike,
    confidence: float = 0.95,
    seed: int = 0,
) -> RepairResult:
    """Calibrate scores when the labelled documents were chosen by their content.

    `labelled_scores` (m,) must be held out, as from `cross_val_predict`; `labels` (m,) are 1 or
    0; `unlabelled_scores` (n,) come from the same kind of model. Higher means more relevant.

    The posterior is the mean of two curves that err in opposite ways in the low tail: a bagged
    isotonic regression, which is 0 below the lowest relevant score, and a sigmoid in the score's
    normal quantile within the pool, which never is.
    """
    scores, y, rest = _checked(labelled_scores, labels, unlabelled_scores)
    confidence, rng = share("confidence", confidence), np.random.default_rng(whole("seed", seed, 0))
    if len(rest) == 0:
        return RepairResult(rest, 0.0, 0, 0)
    stepped, spread = _bagged_isotonic(scores, y, rest, rng)
    posteriors = (stepped + _rank_sigmoid(scores, y, rest)) / 2
    total = float(posteriors.sum())

    # The count is Poisson about a rate that is itself uncertain: a negative binomial.
    unrankable = _UNRANKABLE * (y.sum() + 5) * len(rest) / (len(rest) + len(y))
    mean = total + unrankable
    variance = total**2 * (_MODEL_ERROR**2 + (_BOOTSTRAP_FACTOR * spread) ** 2) + unrankable**2
    shape = mean**2 / variance
    low, high = nbinom.ppf(
        [(1 - confidence) / 2, (1 + confidence) / 2], shape, shape / (shape + mean)
    )
    low, high = min(low, math.floor(total)), min(max(high, math.ceil(total)), len(rest))
    return RepairResult(posteriors, total, int(low), int(high))


def _bagged_isotonic(
    scores: Floats, y: Ints, rest: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The mean curve over Bayesian-bootstrap weights, and the relative spread of its total."""
    knots, at = np.unique(scores, return_inverse=True)
    # Neighbours that are all irrelevant always get one value, so they can be one block.
    relevant = np.bincount(at, y) > 0
    block = np.cumsum(np.append(False, relevant[1:] | relevant[:-1]))
    counts = np.stack([np.bincount(block[at], 1 - y), np.bincount(block[at], y)])
    # Each unlabelled score lies between two blocks, and takes a part of its value from each.
    place = np.interp(rest, knots, block)
    below = place.astype(int)
    above, part = np.minimum(below + 1, block[-1]), place - below
    draws = rng.standard_gamma(counts, (_BOOTSTRAPS, *counts.shape))
    curves = np.array([isotonic_regression(p / (n + p), weights=n + p).x for n, p in draws])
    mass = np.bincount(np.append(below, above), np.append(1 - part, part), block[-1] + 1)
    totals, mean = curves @ mass, curves.mean(axis=0)
    curve = mean[below] * (1 - part) + mean[above] * part
    return np.clip(curve, 0, 1), float(totals.std() / (totals.mean() + 1))


def _rank_sigmoid(scores: Floats, y: Ints, rest: Floats) -> Floats:
    """A sigmoid in the normal quantile of the score's rank, capped by Platt's.

    Irrelevant documents crowd into a narrow range of scores, over which Platt's curve barely
    falls; ranks spread them out. Ranks also stretch the top, hence the cap.
    """
    _, at, counts = np.unique(np.append(scores, rest), return_inverse=True, return_counts=True)
    quantiles = ndtri((np.cumsum(counts) - counts / 2) / len(at))[at]
    # Targets just under 1 keep the slope finite when the classes separate.
    by_rank = fit_sigmoid(quantiles[: len(y)], y * (y.sum() + 0.5) / (y.sum() + 1))
    by_score = platt(scores, y)
    if min(by_rank[0], by_score[0]) <= 0:  # the scores show no skill, so do not reverse them
        return np.full(len(rest), y.mean())
    return np.minimum(sigmoid(by_rank, quantiles[len(y) :]), sigmoid(by_score, rest))


def _checked(scores: ArrayLike, labels: ArrayLike, rest: ArrayLike) -> tuple[Floats, Ints, Floats]:
    known, y = finite("labelled_scores", scores), finite("labels", labels)
    unknown = finite("unlabelled_scores", rest)
    if known.ndim != 1 or unknown.ndim != 1 or known.shape != y.shape:
        raise InputError(
            "Give one score per document and one label per labelled score; got shapes "
            f"{known.shape}, {y.shape} and {unknown.shape}."
        )
    if set(np.unique(y)) != {0, 1}:
        raise InputError("labels must be 1 or 0, and hold both. Label some of each class first.")
    return known, y.astype(int), unknown
