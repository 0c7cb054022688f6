"""Reviews run to the end, and stopping rules replayed on them."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from sldal.engine.store import Arrays, Unit
from sldal.errors import InputError, Ints, listed, share
from sldal.methods.stopping import RULES, Rule, State
from sldal.study.experiment import start_runs
from sldal.study.settings import Settings, resolve
from sldal.study.units import Run, as_fit


def run_reviews(corpus: Any = "reuters", n_topics: int = 5, **parameters: Any) -> "Reviews":
    """Run ALvRS to the end of the pool, retraining after every batch.

    Takes `run_experiment`'s parameters. If `topics` is not given, `n_topics` are chosen, evenly
    spaced by prevalence.
    """
    settings = resolve(True, corpus=corpus, **parameters)
    named = parameters.get("topics") is not None
    return Reviews(settings, settings.topics if named else settings.spread(n_topics))


def recall_targets(targets: Any) -> list[float]:
    """Checked targets, from a list or a comma-separated string."""
    return [share("Each of targets", target) for target in listed(targets) or [targets]]


class Reviews:
    """Finished reviews, one per topic and repeat."""

    def __init__(self, settings: Settings, topics: list[str]) -> None:
        self.settings, self.topics = settings, topics
        self._runner = settings.runner()
        self._ends = np.arange(settings.seed_size, settings.pool_size, settings.batch_size)
        picks = {
            run: run.picks(settings.pool_size) for run in start_runs(settings, topics, ["ALvRS"])
        }
        with self._runner as runner:
            runner.run(picks.values(), "reviewing")
            self._orders = {run: runner.get(unit)["order"] for run, unit in picks.items()}
            self._fits = {
                run: [run.fit(order[:end]) for end in self._ends]
                for run, order in self._orders.items()
            }
            runner.run((unit for units in self._fits.values() for unit in units), "training")

    @property
    def labels(self) -> dict[tuple[str, int], Ints]:
        """Each review's labels in the order read, by (topic, repeat)."""
        return {(run.topic, run.repeat): run.y[order] for run, order in self._orders.items()}

    def stops(
        self, targets: Any = (0.8, 0.95), extra_rules: Mapping[str, Rule] | None = None
    ) -> pd.DataFrame:
        """Where each rule stops: one row per topic, repeat, target and rule.

        `read` is the share of the pool, `recall` the true recall there, and `reached` whether it
        meets the target. The rule "ideal" stops at the very document that meets it.
        """
        targets, extra = recall_targets(targets), dict(extra_rules or {})
        for name in extra.keys() & {"ideal", *RULES}:
            raise InputError(f"The rule name {name!r} is taken. Give yours another.")
        units = {run: Unit("stops1", _stops, self._arguments(run, targets)) for run in self._orders}
        with self._runner as runner:
            runner.run(units.values(), "replaying")
        rows = []
        for run, unit in units.items():
            labels = run.y[self._orders[run]]
            recall = np.cumsum(labels) / labels.sum()
            stops = {"ideal": [np.argmax(recall >= target) + 1 for target in targets]}
            stops |= zip(RULES, runner.get(unit)["stops"], strict=True)
            if extra:  # a user's function has no stable key, so it is replayed every time
                fits = [runner.get(fit) for fit in self._fits[run]]
                own = first_stops(extra.values(), labels, self._ends, fits, targets)
                stops |= zip(extra, own, strict=True)
            for (i, target), rule in product(enumerate(targets), stops):
                at = stops[rule][i]
                rows.append((run.topic, run.repeat, target, rule, at / len(labels), recall[at - 1]))
        table = pd.DataFrame(rows, columns=["topic", "repeat", "target", "rule", "read", "recall"])
        return table.assign(reached=table["recall"] >= table["target"])

    def _arguments(self, run: Run, targets: list[float]) -> tuple[Any, ...]:
        return run.y[self._orders[run]], self._ends, self._fits[run], targets


def first_stops(
    rules: Iterable[Rule], labels: Ints, ends: Ints, fits: list[Arrays], targets: list[float]
) -> Ints:
    """(rules, targets) how many are read when each rule first says stop; all, if it never does."""
    models = [None, *map(as_fit, fits)]
    states = [
        State(labels[:end].astype(int), len(labels), ends[: i + 1], as_fit(fits[i]), models[i])
        for i, end in enumerate(ends)
    ]
    return np.array(
        [
            [next((len(s.labels) for s in states if rule(s, t)), len(labels)) for t in targets]
            for rule in rules
        ]
    )


def _stops(X: csr_matrix, *arguments: Any) -> Arrays:
    return {"stops": first_stops(RULES.values(), *arguments)}
