"""`LinearSVC()` without scikit-learn's per-call overhead, and its cross-validation."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.svm import _liblinear

from sldal.errors import Floats, Ints

Mask = NDArray[np.bool_]

# liblinear has one random generator per process, so two threads would disturb each other.
_ONE_AT_A_TIME = threading.Lock()
_SQUARED_HINGE_DUAL = 1


def solve(X: csr_matrix, labels: Ints, weights: Mask | Floats, tol: float) -> tuple[Floats, float]:
    """The (coefficients, intercept) of the SVM. A row of weight 0 is left out.

    `LinearSVC.fit` spends 2 ms on checks, which is more than a small fit takes, so this calls the
    private binding below it. X must be float64 with 32-bit indices, as a `Corpus` makes it.
    """
    problem: Any = (X, labels.astype(float), True, _SQUARED_HINGE_DUAL, tol)
    bias, cost, class_weights, max_iter, seed, unused = 1.0, 1.0, np.ones(2), 1000, 0, 0.1
    with _ONE_AT_A_TIME:
        _liblinear.set_verbosity_wrap(0)
        coef, _ = _liblinear.train_wrap(
            *problem, bias, cost, class_weights, max_iter, seed, unused, weights.astype(float)
        )
    return coef[0, :-1], coef[0, -1]


def train(
    X: csr_matrix, labels: Ints, tests: list[Mask], rough: bool
) -> tuple[Floats, float, Floats]:
    """The model on all rows, and each test fold's scores from a model that did not see it.

    A `rough` fit serves to pick a batch, never to score one. It stops sooner, and its folds leave
    out the negatives that lie clear of the margin, which barely move a model.
    """
    # The fewer the positives, the more SLD magnifies a solver's slack. 1e-4 is the default.
    rarer = int(np.bincount(labels).min())
    tol = 0.05 if rough else float(np.clip(1e-6 * rarer**2, 1e-4, 1e-2))
    coef, intercept = solve(X, labels, np.ones(len(labels)), tol)
    kept, kept_X = np.ones(len(labels), dtype=bool), X
    if rough and tests:
        scores = X @ coef + intercept
        kept = (labels == 1) | (scores > -1.05)
        for test in tests[:2]:  # every fold must be left with a negative to train on
            kept[np.argmax(test & (labels == 0))] = True
        kept_X, tol = X[kept], 0.3 if rarer >= 10 and len(labels) > 500 else tol
    held_out = np.zeros(len(labels))
    for test in tests:
        fold_coef, fold_intercept = solve(kept_X, labels[kept], ~test[kept], tol)
        held_out[test] = (X @ fold_coef)[test] + fold_intercept
    return coef, intercept, held_out
