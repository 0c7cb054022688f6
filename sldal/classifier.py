"""Training: the scores of a classifier, and their Platt calibration.

The result is that of `CalibratedClassifierCV(LinearSVC(), cv=min(positives, 10),
ensemble=False)` on rows in pool order, which the docs call the plain recipe.
"""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import _liblinear

from sldal.calibration import platt, sigmoid
from sldal.errors import Floats, Ints

CLASSIFIERS = ("svm", "logistic")

# liblinear has one random generator per process, so two threads would disturb each other.
_LIBLINEAR = threading.Lock()


@dataclass(frozen=True)
class Fit:
    """A trained model's view of the pool. It holds no label of an unlabelled document."""

    rows: Ints  # (m,) the labelled rows, in pool order
    labels: Ints  # (m,) their labels
    held_out: Floats  # (m,) their scores, each from a model that did not train on it
    scores: Floats  # (n,) the final model's score for every row of the pool
    line: Floats  # Platt's slope and intercept

    @property
    def rest(self) -> Ints:
        """The unlabelled rows, in pool order."""
        return np.delete(np.arange(len(self.scores)), self.rows)

    @property
    def train_prior(self) -> float:
        """The share of positives among the labelled rows."""
        return float(self.labels.mean())

    @property
    def posteriors(self) -> Floats:
        """(n,) Platt posteriors of every row of the pool."""
        return sigmoid(self.line, self.scores)


def rank(X: csr_matrix, rows: Ints, labels: Ints, classifier: Any = "svm") -> Floats:
    """(n,) uncalibrated scores of the pool: one training where `fit` needs eleven."""
    order = np.argsort(rows)
    return _scores(X, rows[order], labels[order], classifier, None, 0.1)[0]


def fit(X: csr_matrix, rows: Ints, labels: Ints, classifier: Any = "svm", tol: float = 1e-2) -> Fit:
    """Train on `rows` of the pool, which need 2 or more `labels` of each class, and calibrate."""
    # Rows in the order picked would give each fold a different stage of the review.
    order = np.argsort(rows)
    rows, labels = rows[order], labels[order]
    scores, held_out = _scores(X, rows, labels, classifier, _folds(labels), tol)
    return Fit(rows, labels, held_out, scores, platt(held_out, labels))


def _folds(labels: Ints) -> Ints:
    """Each row's fold, as in an unshuffled `StratifiedKFold`, which costs as much as a fit."""
    first = labels == labels[0]
    count = min(10, int(first.sum()), int((~first).sum()))
    dealt = np.arange(len(labels)) % count
    folds = np.empty(len(labels), dtype=int)
    folds[first], folds[~first] = np.sort(dealt[: first.sum()]), np.sort(dealt[first.sum() :])
    return folds


def _scores(
    X: csr_matrix, rows: Ints, labels: Ints, classifier: Any, folds: Ints | None, tol: float
) -> tuple[Floats, Floats]:
    """The pool's scores, and the labelled rows' held-out scores if there are `folds`."""
    train, held_out = X[rows], np.zeros(len(rows), dtype=np.float32)
    tests = [] if folds is None else [folds == fold for fold in range(folds.max() + 1)]
    if not isinstance(classifier, str):
        for test in tests:
            held_out[test] = _decide(classifier, train[~test], labels[~test], train[test])
        return _decide(classifier, train, labels, X).astype(np.float32), held_out
    # A term that no labelled row holds gets weight 0 in a linear model, so leave it out.
    used = np.zeros(X.shape[1], dtype=bool)
    used[train.indices] = used[0] = True
    columns = np.cumsum(used, dtype=np.int32) - 1
    train = csr_matrix(
        (train.data, columns[train.indices], train.indptr), shape=(len(rows), used.sum())
    )
    solve = _svm if classifier == "svm" else _logistic
    for test in tests:
        weights, intercept = solve(train, labels, ~test, tol)
        held_out[test] = (train @ weights)[test] + intercept
    everywhere = np.zeros(X.shape[1])
    everywhere[used], intercept = solve(train, labels, np.ones(len(rows), dtype=bool), tol)
    return (X @ everywhere + intercept).astype(np.float32), held_out


def _svm(X: csr_matrix, labels: Ints, keep: Any, tol: float) -> tuple[Floats, float]:
    with _LIBLINEAR:
        _liblinear.set_verbosity_wrap(0)
        coef, _ = _liblinear.train_wrap(
            X,
            labels.astype(float),
            True,
            1,
            tol,
            1.0,
            1.0,
            np.ones(2),
            1000,
            0,
            0.1,
            keep.astype(float),
        )
    return coef[0, :-1], coef[0, -1]


def _logistic(X: csr_matrix, labels: Ints, keep: Any, tol: float) -> tuple[Floats, float]:
    model = LogisticRegression(max_iter=1000).fit(X[keep], labels[keep])
    return model.coef_[0], model.intercept_[0]


def _decide(classifier: Any, train: csr_matrix, labels: Ints, test: csr_matrix) -> Floats:
    model = clone(classifier).fit(train, labels)
    if hasattr(model, "decision_function"):
        return model.decision_function(test)
    return model.predict_proba(test)[:, 1]
