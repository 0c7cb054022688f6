"""Which documents get labelled: the seed set, the policies and their controls."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_matrix

from sldal.errors import Floats, InputError, Ints, unknown
from sldal.methods.classifier import Fit, fit, rank

Priority = Callable[[Ints, Ints], Floats]  # from labelled rows and their labels to (n,) priorities


@dataclass(frozen=True)
class Policy:
    """`priority(X, rows, labels, classifier, rng)` is (n,), and the highest is picked first."""

    priority: Callable[[csr_matrix, Ints, Ints, Any, Generator], Floats]
    control: str | None = None  # the paper's name for its control


def _on_fit(function: Callable[[Fit, csr_matrix, Generator], Floats]) -> Callable[..., Floats]:
    return lambda X, rows, labels, model, rng: function(fit(X, rows, labels, model, True), X, rng)


POLICIES = {
    "ALvRS": Policy(lambda X, rows, labels, model, rng: rank(X, rows, labels, model), "Rand(RS)"),
    "ALvUS": Policy(_on_fit(lambda fit, X, rng: -np.abs(fit.posteriors - 0.5)), "Rand(US)"),
    "random": Policy(lambda X, rows, labels, model, rng: rng.random(X.shape[0])),
}
CONTROLS = {name: policy.control for name, policy in POLICIES.items() if policy.control}


def control(policy: str) -> str:
    """The name of a policy's matched control."""
    return CONTROLS.get(policy, f"Rand({policy})")


def is_control(name: str) -> bool:
    """Whether `name` is a control's, and not a policy's."""
    return name.startswith("Rand(")


def generator(*names: object) -> Generator:
    """A random stream that depends on these names alone, in any process."""
    digest = hashlib.sha256("\0".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def seed_set(y: Ints, size: int, rng: Generator) -> Ints:
    """`size` random rows. A class with fewer than 2 of them has random rows swapped in."""
    classes, counts = np.unique(y, return_counts=True)
    if counts.min() < 2 or not 2 * len(classes) <= size <= len(y):
        raise InputError(
            f"A seed set holds 2 or more of each class, so {size} rows cannot be drawn from "
            f"classes of {counts.tolist()} documents."
        )
    shuffled = rng.permutation(len(y))
    rows, spare = shuffled[:size], shuffled[size:]
    for label in classes:
        while (short := 2 - int(np.sum(y[rows] == label))) > 0:
            held = np.sum(y[rows] == classes[:, None], axis=1)
            count, donors = min(short, held.max() - 2), y[rows] == classes[held.argmax()]
            places = rng.choice(np.flatnonzero(donors), count, replace=False)
            rows[places] = spare[(y[spare] == label) & ~np.isin(spare, rows)][:count]
    return rows


def matched_control(y: Ints, rows: Ints, rng: Generator) -> Ints:
    """Random rows, in random order: as many of each class as `rows` holds."""
    drawn = [
        rng.choice(np.flatnonzero(y == label), np.sum(y[rows] == label), replace=False)
        for label in np.unique(y)
    ]
    return rng.permutation(np.concatenate(drawn))


def policy_priority(
    X: csr_matrix,
    policy: str | Callable[[Fit, csr_matrix, Generator], Floats],
    classifier: Any = "svm",
    rng: Generator | None = None,
) -> Priority:
    """One of POLICIES, or a function `policy(fit, X, rng)`, in the form `active_learning` takes."""
    if not callable(policy) and policy not in POLICIES:
        raise unknown("policy", policy, POLICIES)
    priority = _on_fit(policy) if callable(policy) else POLICIES[policy].priority
    draws = generator("policy") if rng is None else rng
    return lambda rows, labels: priority(X, rows, labels, classifier, draws)


def active_learning(
    priority: Priority,
    y: Ints,
    rows: Ints,
    batch_size: int,
    size: int,
    random_share: float = 0.0,
    rng: Generator | None = None,
) -> Ints:
    """Grow the seed `rows` to `size`, a batch at a time, and return them in the order picked.

    Each batch is the unlabelled rows of highest `priority`, except for a `random_share` of it.
    `rng` draws those and breaks ties; without one, a fixed stream does. `y` plays the reviewer:
    only the labels of picked rows are read.
    """
    order = np.array(rows)
    for grown in rounds(priority, y, order, batch_size, size, random_share, rng):
        order = grown
    return order


def rounds(
    priority: Priority,
    y: Ints,
    rows: Ints,
    batch_size: int,
    size: int,
    random_share: float = 0.0,
    rng: Generator | None = None,
) -> Iterator[Ints]:
    """The labelled rows of `active_learning` after each batch, computed as they are asked for."""
    if batch_size < 1 or size > len(y):
        raise InputError(f"Cannot label {size} of {len(y)} documents in batches of {batch_size}.")
    rng = generator("active learning") if rng is None else np.random.default_rng(rng)
    # Row order may give labels away, as in a sorted file. This shuffle uses up none of rng's draws.
    lots = generator("ties", rng.bit_generator.state).permutation(len(y))
    while len(rows) < size:
        count = min(batch_size, size - len(rows))
        active = count - round(random_share * count)
        if active:
            rows = np.append(rows, _top(priority(rows.copy(), y[rows]), lots, rows, active))
        if active < count:
            rest = np.delete(np.arange(len(y)), rows)
            rows = np.append(rows, rng.choice(rest, count - active, replace=False))
        yield rows


def _top(priority: Floats, lots: Ints, labelled: Ints, count: int) -> Ints:
    """The `count` unlabelled rows of highest priority, best first; the lower lot wins a tie."""
    rest = np.delete(np.arange(len(lots)), labelled)
    if np.shape(priority) != lots.shape or np.isnan(cost := -priority[rest].astype(float)).any():
        raise InputError(f"priority must give a number, not NaN, to each of the {len(lots)} rows.")
    near = cost <= np.partition(cost, count - 1)[count - 1]
    return rest[near][np.lexsort((lots[rest[near]], cost[near]))[:count]]
