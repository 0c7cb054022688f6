"""Training: the scores of a classifier, and their Platt calibration.

The result is that of `CalibratedClassifierCV(LinearSVC(), cv=min(positives, 10),
ensemble=False)` on rows in pool order, which the docs call the plain recipe.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from sldal.errors import Floats, InputError, Ints, finite, unknown
from sldal.methods import svm
from sldal.methods.calibration import platt, sigmoid

Linear = tuple[Floats, float, Floats]  # coefficients, intercept and held-out scores

_UNREAD_WEIGHT = 0.03
_UNREAD_SAMPLE = 5000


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

    @property
    def held_out_posteriors(self) -> Floats:
        """(m,) Platt posteriors of the labelled rows, from their held-out scores."""
        return sigmoid(self.line, self.held_out)


@dataclass(frozen=True)
class Dense:
    """Marks a user's classifier as one that is handed dense arrays."""

    classifier: Any


def rank(X: csr_matrix, rows: Ints, labels: Ints, classifier: Any = "svm") -> Floats:
    """(n,) uncalibrated scores of the pool: one training where `fit` needs eleven."""
    _check(labels, least=1)
    order = np.argsort(rows)
    return _scores(X, rows[order], labels[order], classifier, [], rough=True)[0]


def fit(
    X: csr_matrix, rows: Ints, labels: Ints, classifier: Any = "svm", rough: bool = False
) -> Fit:
    """Train on `rows` of the pool, which need 2 or more `labels` of each class, and calibrate."""
    _check(labels, least=2)
    # Rows in the order picked would give each fold a different stage of the review.
    order = np.argsort(rows)
    rows, labels = rows[order], labels[order]
    scores, held_out = _scores(X, rows, labels, classifier, _folds(labels), rough)
    return Fit(rows, labels, held_out, scores, platt(held_out, labels))


def cross_score(X: csr_matrix, rows: Ints, labels: Ints) -> Floats:
    """(n,) held-out SVM scores for a pool, in shuffled order, that another model has ranked.

    With no random seed set, the labelled rows show nothing of the pool's bulk, and a model of
    them alone scores it too high. So the unread rows join in as faint negatives.
    """
    kind, weights = np.full(X.shape[0], -1), np.zeros(X.shape[0])
    kind[rows], weights[rows] = labels, 1
    # In a large pool, a sample of them carries the weight of all.
    unread = np.flatnonzero(kind < 0)
    weights[unread[:_UNREAD_SAMPLE]] = _UNREAD_WEIGHT * max(1, len(unread) / _UNREAD_SAMPLE)
    folds = np.argsort(np.argsort(kind, kind="stable")) % 10
    scores, used = np.zeros(X.shape[0]), weights > 0
    train, targets = X[used], kind[used].clip(0)
    for fold in np.unique(folds):
        coef, intercept = svm.solve(train, targets, (weights * (folds != fold))[used], 0.1)
        scores[folds == fold] = X[folds == fold] @ coef + intercept
    return scores


def _check(labels: Ints, least: int) -> None:
    positives, negatives = np.sum(labels == 1), np.sum(labels == 0)
    if min(positives, negatives) < least or positives + negatives < len(labels):
        raise InputError(
            f"Training needs labels of 1 and 0 only, and {least} or more of each; of these "
            f"{len(labels)}, {positives} are 1 and {negatives} are 0."
        )


def _folds(labels: Ints) -> list[svm.Mask]:
    """The test folds of an unshuffled `StratifiedKFold`, which itself costs as much as a fit."""
    first = labels == labels[0]
    count = min(10, int(first.sum()), int((~first).sum()))
    dealt = np.arange(len(labels)) % count
    folds = np.empty(len(labels), dtype=int)
    folds[first], folds[~first] = np.sort(dealt[: first.sum()]), np.sort(dealt[first.sum() :])
    return [folds == fold for fold in range(count)]


def _scores(
    X: csr_matrix, rows: Ints, labels: Ints, classifier: Any, tests: list[svm.Mask], rough: bool
) -> tuple[Floats, Floats]:
    """The pool's scores, and the labelled rows' held-out scores."""
    train = X[rows]
    if isinstance(classifier, str):
        if classifier not in CLASSIFIERS:
            raise unknown("classifier", classifier, CLASSIFIERS)
        # A term that no labelled row holds gets weight 0 in a linear model, so leave it out.
        used = np.zeros(X.shape[1], dtype=bool)
        used[train.indices] = used[0] = True
        columns = (np.cumsum(used, dtype=np.int32) - 1).take(train.indices)
        train = csr_matrix((train.data, columns, train.indptr), shape=(len(rows), used.sum()))
        coef = np.zeros(X.shape[1])
        coef[used], intercept, held_out = CLASSIFIERS[classifier](train, labels, tests, rough)
        scores = X @ coef + intercept
    else:
        # The pool is a copy, since a step such as Normalizer(copy=False) writes to its input.
        if isinstance(classifier, Dense):
            classifier, train, pool = classifier.classifier, train.toarray(), X.toarray()
        else:
            pool = X.copy()
        model, held_out = _train(classifier, train, labels, tests)
        scores = _decide(model, pool)
    return scores.astype(np.float32), held_out.astype(np.float32)


def _train(classifier: Any, X: Any, labels: Ints, tests: list[svm.Mask]) -> tuple[Any, Floats]:
    held_out = np.zeros(len(labels))
    for test in tests:
        held_out[test] = _decide(clone(classifier).fit(X[~test], labels[~test]), X[test])
    return clone(classifier).fit(X, labels.copy()), held_out


def _decide(model: Any, X: Any) -> Floats:
    margins = hasattr(model, "decision_function")
    scores = model.decision_function(X) if margins else model.predict_proba(X)[:, 1]
    return finite(f"the scores of {type(model).__name__}", scores)


def _logistic(X: csr_matrix, labels: Ints, tests: list[svm.Mask], rough: bool) -> Linear:
    model, held_out = _train(LogisticRegression(max_iter=1000), X, labels, tests)
    return model.coef_[0], model.intercept_[0], held_out


CLASSIFIERS: dict[str, Callable[[csr_matrix, Ints, list[svm.Mask], bool], Linear]] = {
    "svm": svm.train,
    "logistic": _logistic,
}
