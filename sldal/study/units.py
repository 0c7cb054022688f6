"""The experiment's units of work: a run's picks, the fit on one labelled set, and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sldal.engine.content import Content
from sldal.engine.store import Arrays, Unit
from sldal.errors import Ints
from sldal.methods import classifier, evaluation, sampling
from sldal.methods.classifier import Fit
from sldal.methods.sampling import active_learning, generator, policy_priority, seed_set
from sldal.study.plugins import Choice, during
from sldal.study.settings import Settings


@dataclass(frozen=True, eq=False)
class Run:
    """One topic under one policy: builds the units that concern it."""

    settings: Settings
    topic: str
    policy: str
    repeat: int
    y: Ints

    def __str__(self) -> str:
        return f"topic {self.topic!r}, policy {self.policy}, repeat {self.repeat}"

    def stream(self, *purpose: object) -> tuple[object, ...]:
        """The names that a random draw of this topic depends on."""
        return (self.settings.seed, self.repeat, self.topic, *purpose)

    def picks(self, size: int, random_share: float = 0.0) -> Unit:
        """Active learning up to `size` documents. The result's `order` holds their rows."""
        s = self.settings
        sizes = (s.seed_size, s.batch_size, size)
        policy = during(s.choice("policy", self.policy), str(self))
        arguments = (self.y, self.stream(), policy, s.model, sizes, float(random_share))
        return Unit("picks2", _picks, arguments)

    def fit(self, rows: Ints) -> Unit:
        """The calibrated classifier on `rows`. `as_fit` reads the result."""
        rows = np.sort(rows).astype(np.int32)
        # Version 0.1 stored fit1 with no note of a solver's failure, which is likely if unscaled.
        kind = "fit1" if self.settings.scaled else "fit1_unscaled"
        return Unit(kind, _fit, (rows, self.y[rows], self.settings.model))

    def control(self, rows: Ints) -> Ints:
        """The matched control of a labelled set."""
        rng = generator(*self.stream(sampling.control(self.policy), len(rows)))
        return sampling.matched_control(self.y, rows, rng)

    def earlier(self, rows: Ints) -> Ints | None:
        """The labelled set one batch before `rows`, if there is one that can be trained on."""
        earlier = rows[: -self.settings.batch_size]
        enough = len(earlier) >= self.settings.seed_size
        return earlier if enough and np.bincount(self.y[earlier], minlength=2).min() >= 2 else None

    def previous(self, rows: Ints, method: Choice) -> Unit | None:
        """The fit on the `earlier` set, if the method needs it."""
        earlier = self.earlier(rows) if evaluation.lookup(method).needs == "previous" else None
        return None if earlier is None else self.fit(earlier)

    def scores(self, method: Choice, fits: list[Unit], previous: list[Unit | None]) -> Unit:
        """Each fit's `measures` under `method`, and the method's `extras`."""
        kind = f"{method}{evaluation.lookup(method).version}" if isinstance(method, str) else "own1"
        return Unit(kind, _scores, (self.y, during(method, str(self)), fits, previous))


def as_fit(result: Arrays) -> Fit:
    """The `Fit` that a fit unit stored."""
    return Fit(**result)


def learner(
    loop: Any,
    X: csr_matrix,
    y: Ints,
    stream: tuple[object, ...],
    policy: Choice,
    model: Any,
    sizes: tuple[int, int, int],
    random_share: float,
) -> tuple[Ints, Any]:
    """The seed set of a picks unit, and what `loop` (`active_learning` or `rounds`) makes of it."""
    seed_size, batch_size, size = sizes
    rng = generator(*stream, "seed")
    seeds = seed_set(y, seed_size, rng)
    priority = policy_priority(X, policy, _estimator(model), generator(*stream, "policy"))
    return seeds, loop(priority, y, seeds, batch_size, size, random_share, rng)


def _estimator(model: Any) -> Any:
    return model.value if isinstance(model, Content) else model


def _picks(X: csr_matrix, *arguments: Any) -> Arrays:
    return {"order": learner(active_learning, X, *arguments)[1]}


def _fit(X: csr_matrix, rows: Ints, labels: Ints, model: Any) -> Arrays:
    return vars(classifier.fit(X, rows, labels, _estimator(model)))


def _scores(
    X: csr_matrix, y: Ints, method: Choice, fits: list[Arrays], previous: list[Arrays | None]
) -> Arrays:
    measures, extras = [], []
    for fit, before in zip(map(as_fit, fits), previous, strict=True):
        adjusted, own = evaluation.apply(method, fit, as_fit(before) if before else None, y)
        measures.append(evaluation.measure(adjusted, y[fit.rest], fit.labels))
        extras.append(own)
    return {"measures": np.array(measures), "extras": np.array(extras, dtype=float)}
