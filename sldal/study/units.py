"""The experiment's units of work: a run's picks, the fit on one labelled set, and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from sldal.engine.store import Arrays, Unit
from sldal.errors import Floats, Ints
from sldal.methods import classifier, evaluation
from sldal.methods.classifier import Fit
from sldal.methods.prior_shift import collapses, mean_likelihood_ratio, sld
from sldal.methods.sampling import active_learning, generator, policy_priority, seed_set
from sldal.study.settings import Settings

DIAGNOSTICS = ["train_prior", "platt_slope", "mean_ratio", "predicted", "sld_prior", "converged"]


@dataclass(frozen=True, eq=False)
class Run:
    """One topic under one policy: builds the units that concern it."""

    settings: Settings
    topic: str
    policy: str
    repeat: int
    y: Ints

    def stream(self, *purpose: object) -> tuple[object, ...]:
        """The names that a random draw of this topic depends on."""
        return (self.settings.seed, self.repeat, self.topic, *purpose)

    def picks(self, size: int, random_share: float = 0.0) -> Unit:
        """Active learning up to `size` documents. The result's `order` holds their rows."""
        s = self.settings
        sizes = (s.seed_size, s.batch_size, size)
        arguments = (self.y, self.stream(), self.policy, s.classifier, sizes, float(random_share))
        return Unit("picks1", _picks, arguments)

    def fit(self, rows: Ints) -> Unit:
        """The calibrated classifier on `rows`. `as_fit` reads the result."""
        rows = np.sort(rows).astype(np.int32)
        return Unit("fit1", _fit, (rows, self.y[rows], self.settings.classifier))

    def scores(self, method: str, fits: list[Unit], previous: list[Unit | None]) -> Unit:
        """Each fit's `measures` under `method`, and `extras` for sld and repaired."""
        return Unit(f"{method}1", _scores, (self.y, method, fits, previous))


def as_fit(result: Arrays) -> Fit:
    """The `Fit` that a fit unit stored."""
    return Fit(**result)


def posteriors(method: str, fit: Fit, previous: Fit | None, y: Ints) -> Floats:
    """The unlabelled rows' posteriors. Only the oracle is handed the true labels."""
    return (
        evaluation.oracle(fit, y)
        if method == "oracle"
        else evaluation.adjust(method, fit, previous)
    )


def _picks(
    X: csr_matrix,
    y: Ints,
    stream: tuple[object, ...],
    policy: str,
    model: Any,
    sizes: tuple[int, int, int],
    random_share: float,
) -> Arrays:
    seed_size, batch_size, size = sizes
    rng = generator(*stream, "seed")
    seeds, priority = seed_set(y, seed_size, rng), policy_priority(X, policy, model)
    return {"order": active_learning(priority, y, seeds, batch_size, size, random_share, rng)}


def _fit(X: csr_matrix, rows: Ints, labels: Ints, model: Any) -> Arrays:
    return vars(classifier.fit(X, rows, labels, model))


def _scores(
    X: csr_matrix, y: Ints, method: str, fits: list[Arrays], previous: list[Arrays | None]
) -> Arrays:
    measures, extras = [], []
    for fit, before in zip(map(as_fit, fits), previous, strict=True):
        if method == "sld":
            raw, prior = evaluation.adjust("raw", fit), fit.train_prior
            result = sld(raw, prior)
            ratio, predicted = mean_likelihood_ratio(raw, prior), collapses(raw, prior)
            extras.append([prior, fit.line[0], ratio, predicted, result.prior, result.converged])
            adjusted = result.posteriors
        elif method == "repaired":
            repaired = evaluation.repaired(fit)
            extras.append([repaired.low, repaired.high])
            adjusted = repaired.posteriors
        else:
            adjusted = posteriors(method, fit, as_fit(before) if before else None, y)
        measures.append(evaluation.measure(adjusted, y[fit.rest], fit.labels))
    return {"measures": np.array(measures), "extras": np.array(extras, dtype=float)}
