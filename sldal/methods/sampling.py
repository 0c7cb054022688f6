"""Which documents get labelled: the seed set, the two policies and their controls."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sldal.errors import Floats, Ints
from sldal.methods.classifier import fit, rank

CONTROLS = {"ALvRS": "Rand(RS)", "ALvUS": "Rand(US)"}


def generator(*names: object) -> np.random.Generator:
    """A random stream that depends on these names alone, in any process."""
    digest = hashlib.sha256("\0".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def seed_set(y: Ints, size: int, rng: np.random.Generator) -> Ints:
    """`size` random rows. A class with fewer than 2 of them has random rows swapped in."""
    shuffled = rng.permutation(len(y))
    rows, spare = shuffled[:size], shuffled[size:]
    for label in (0, 1):
        short = 2 - int(np.sum(y[rows] == label))
        if short > 0:
            places = rng.choice(np.flatnonzero(y[rows] != label), short, replace=False)
            rows[places] = spare[y[spare] == label][:short]
    return rows


def matched_control(y: Ints, rows: Ints, rng: np.random.Generator) -> Ints:
    """Random rows, in random order: as many as `rows`, and with as many positives."""
    drawn = [
        rng.choice(np.flatnonzero(y == label), np.sum(y[rows] == label), replace=False)
        for label in (0, 1)
    ]
    return rng.permutation(np.concatenate(drawn))


def policy_priority(
    X: csr_matrix, policy: str, classifier: Any = "svm"
) -> Callable[[Ints, Ints], Floats]:
    """A policy as a function from labelled rows and their labels to (n,) priorities."""
    if policy == "ALvRS":
        return lambda rows, labels: rank(X, rows, labels, classifier)
    return lambda rows, labels: (
        -np.abs(fit(X, rows, labels, classifier, rough=True).posteriors - 0.5)
    )


def active_learning(
    priority: Callable[[Ints, Ints], Floats],
    y: Ints,
    rows: Ints,
    batch_size: int,
    size: int,
    random_share: float = 0.0,
    rng: np.random.Generator | None = None,
) -> Ints:
    """Grow the seed `rows` to `size`, a batch at a time, and return them in the order picked.

    Each batch is the unlabelled rows of highest `priority`, except for a `random_share` of it,
    which `rng` draws. `y` plays the reviewer: only the labels of picked rows are read.
    """
    while len(rows) < size:
        count = min(batch_size, size - len(rows))
        active = count - round(random_share * count)
        if active:
            rows = np.append(rows, _top(priority(rows, y[rows]), rows, active))
        if active < count:
            rest = np.delete(np.arange(len(y)), rows)
            drawn = np.random.default_rng(rng).choice(rest, count - active, replace=False)
            rows = np.append(rows, drawn)
    return rows


def _top(priority: Floats, labelled: Ints, count: int) -> Ints:
    """The `count` unlabelled rows of highest priority, best first; ties go to the earlier row."""
    cost = -priority.astype(float)
    cost[labelled] = np.inf
    contenders = np.flatnonzero(cost <= np.partition(cost, count - 1)[count - 1])
    return contenders[np.argsort(cost[contenders], kind="stable")[:count]]
