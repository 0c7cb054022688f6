"""Reviews run to the end, and stopping rules replayed on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from sldal.engine.content import Content
from sldal.engine.runner import Runner
from sldal.engine.store import Arrays, Unit
from sldal.errors import InputError, Ints, listed, share
from sldal.methods import evaluation, remaining
from sldal.methods.stopping import RULES, Rule, State, quant_with_labels
from sldal.study.experiment import start_runs
from sldal.study.plugins import Plugin, choose, during
from sldal.study.settings import Settings, resolve
from sldal.study.units import Run, as_fit


@dataclass(frozen=True)
class Work:
    """What reviews have computed: each one's rows in the order read, and its fits."""

    runner: Runner
    ends: Ints
    orders: dict[Run, Ints]
    fits: dict[Run, list[Unit]]


def run_reviews(
    corpus: Any = "reuters", n_topics: int = 5, *, extra_rules: Any = None, **parameters: Any
) -> "Reviews":
    """Follow the first of `policies` to the end of the pool, retraining after every batch.

    Takes `run_experiment`'s parameters. If `topics` is not given, `n_topics` are chosen, evenly
    spaced by prevalence. `extra_rules` join every table of `Reviews.stops`.
    """
    rules = own_rules(extra_rules)
    settings = resolve(True, corpus=corpus, **parameters)
    named = parameters.get("topics") is not None
    topics = settings.topics if named else settings.spread(n_topics)
    return Reviews(settings, topics, _conduct(settings, topics), rules)


def _conduct(settings: Settings, topics: Iterable[str]) -> Work:
    policy, *others = settings.policies
    print(f"The reviews follow {policy}{', the first of policies' if others else ''}.", flush=True)
    ends = np.arange(settings.seed_size, settings.pool_size, settings.batch_size)
    picks = {run: run.picks(settings.pool_size) for run in start_runs(settings, topics, [policy])}
    with settings.runner() as runner:
        runner.run(picks.values(), "reviewing")
        orders = {run: runner.get(unit)["order"] for run, unit in picks.items()}
        fits = {run: [run.fit(order[:end]) for end in ends] for run, order in orders.items()}
        runner.run((unit for units in fits.values() for unit in units), "training")
    return Work(runner, ends, orders, fits)


def own_rules(given: Any) -> dict[str, Plugin]:
    """A user's stopping rules by name: a dict, functions or "module:function" strings."""
    if given is None or (isinstance(given, str | list | tuple | dict) and not given):
        return {}
    rules = choose("rule", given, ["ideal", *RULES])
    return {name: rule for name, rule in rules.items() if isinstance(rule, Plugin)}


def recall_targets(targets: Any) -> list[float]:
    """Checked targets, from a list or a comma-separated string."""
    return [share("Each of targets", target) for target in listed(targets) or [targets]]


class Reviews:
    """Finished reviews, one per topic and repeat, which followed `policy`.

    `run_reviews` makes them. Only for programs written against version 0.1 does
    `Reviews(settings, topics)` do the work itself.
    """

    def __init__(
        self,
        settings: Settings,
        topics: list[str],
        work: Work | None = None,
        rules: dict[str, Plugin] | None = None,
    ) -> None:
        self.settings, self.topics, self.policy = settings, list(topics), settings.policies[0]
        self._work, self._rules = work or _conduct(settings, self.topics), rules or {}

    def __repr__(self) -> str:
        count, name = len(self._work.orders), self.settings.corpus.name
        return f"<Reviews on {name}: {count:,}, which follow {self.policy}>"

    @property
    def labels(self) -> dict[tuple[str, int], Ints]:
        """Each review's labels in the order read, by (topic, repeat)."""
        return {(run.topic, run.repeat): run.y[order] for run, order in self._work.orders.items()}

    def wss(self, recall: float = 0.95) -> pd.DataFrame:
        """Work saved over sampling at `recall`: one row per topic and repeat."""
        rows = [(*key, evaluation.wss(labels, recall)) for key, labels in self.labels.items()]
        return pd.DataFrame(rows, columns=["topic", "repeat", "wss"])

    def stops(self, targets: Any = (0.8, 0.95), extra_rules: Any = None) -> pd.DataFrame:
        """Where each rule stops: one row per topic, repeat, target and rule.

        `read` is the share of the pool, `recall` the true recall there, and `reached` whether it
        meets the target. The rule "ideal" stops at the very document that meets it. Each method
        of the user's own gives a rule too, "Quant (its name)".
        """
        targets, own = recall_targets(targets), self._own(extra_rules)
        # Their names and order, all of sldal's code, and the calibrated rule's coefficients.
        built_in = Content([RULES, remaining.shipped()]).fingerprint
        units = {run: self._unit(run, targets, _built_in, built_in) for run in self._work.orders}
        with self._work.runner as runner:
            runner.run(units.values(), "replaying")
        rows = []
        for run, unit in units.items():
            labels = run.y[self._work.orders[run]]
            recall = np.cumsum(labels) / labels.sum()
            stops = {"ideal": [np.argmax(recall >= target) + 1 for target in targets]}
            stops |= zip(RULES, runner.get(unit)["stops"], strict=True)
            for name, plugin in own.items():
                # In this process, where a rule that cannot be pickled has always been welcome.
                key = during(plugin, str(run)), plugin.kind, built_in
                [stops[name]] = runner.get(self._unit(run, targets, _own, key))["stops"]
            for (i, target), rule in product(enumerate(targets), stops):
                at = stops[rule][i]
                rows.append((run.topic, run.repeat, target, rule, at / len(labels), recall[at - 1]))
        table = pd.DataFrame(rows, columns=["topic", "repeat", "target", "rule", "read", "recall"])
        return table.assign(reached=table["recall"] >= table["target"])

    def _own(self, extra_rules: Any) -> dict[str, Plugin]:
        methods = [own for own in self.settings.own.values() if own.kind == "method"]
        plugins = {f"Quant ({method.name})": method for method in methods}
        rules = self._rules | own_rules(extra_rules)
        for name in plugins.keys() & {*RULES, *rules}:
            raise InputError(f"The rule name {name!r} is taken. Give your method another name.")
        return {name: plugin.rekeyed() for name, plugin in (plugins | rules).items()}

    def _unit(self, run: Run, targets: list[float], function: Any, rules: Any) -> Unit:
        labels, work = run.y[self._work.orders[run]], self._work
        return Unit("stops2", function, (rules, labels, work.ends, work.fits[run], targets))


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


def _built_in(X: csr_matrix, key: Any, *arguments: Any) -> Arrays:
    return {"stops": first_stops(RULES.values(), *arguments)}


def _own(X: csr_matrix, key: tuple[Any, ...], *arguments: Any) -> Arrays:
    plugin = key[0]
    rule = quant_with_labels(plugin) if plugin.kind == "method" else plugin
    return {"stops": first_stops([rule], *arguments)}
