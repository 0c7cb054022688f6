"""One labelled set at a time, for the explorer. It is the experiment's, but nothing is stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from sldal.errors import Floats, InputError, Ints, share, unknown, whole
from sldal.methods import evaluation
from sldal.methods.classifier import Fit
from sldal.methods.prior_shift import log_likelihood, most_likely_prior
from sldal.methods.sampling import POLICIES, control, rounds
from sldal.methods.stopping import State
from sldal.study.plugins import Plugin, during
from sldal.study.replay import own_rules
from sldal.study.settings import Settings, resolve
from sldal.study.units import Run, as_fit, learner


@dataclass(frozen=True)
class View:
    """All that the explorer shows of one labelled set. The arrays are of the unlabelled rows."""

    topic: str
    policy: str
    random_share: float
    method: str
    fit: Fit
    truth: Ints
    before: Floats  # the raw posteriors
    after: Floats  # the method's
    priors: Floats  # a grid from 0
    likelihood: Floats  # SLD's log-likelihood there, less its maximum
    best_prior: float
    stops: dict[str, bool]  # whether each of the user's rules says stop here


class Exploration:
    """Computes views on demand, and keeps each run's picks, so that a larger size goes on."""

    def __init__(self, settings: Settings, rules: dict[str, Plugin], target: float) -> None:
        self.settings, self.rules, self.target = settings, rules, target
        active = list(dict.fromkeys([*settings.policies, *POLICIES]))
        self._followed = {name: name for name in active} | {control(n): n for n in active}
        self.policies = list(self._followed)
        self.methods = list(dict.fromkeys([*settings.methods, *evaluation.METHODS]))
        self.sizes = range(settings.seed_size, settings.sizes[-1] + 1, settings.batch_size)
        self._runs: dict[tuple[str, str, float], tuple[Ints, Iterator[Ints]]] = {}

    def view(self, topic: str, policy: str, size: int, random_share: float, method: str) -> View:
        """The first repeat's labelled set of `size`, under a policy or a policy's control."""
        topic, size = self.settings.topic(topic), whole("size", size, 1)
        random_share = share("random_share", random_share, closed=True)
        if policy not in self.policies:
            raise unknown("policy", policy, self.policies)
        if size not in self.sizes:
            raise InputError(f"size must be one of {self.sizes}; got {size}.")
        y = self.settings.corpus.labels(topic)
        run = Run(self.settings, topic, self._followed[policy], 0, y)
        rows = self._picks(run, size, random_share)
        rows = rows if policy == run.policy else run.control(rows)

        choice = during(self.settings.choice("method", method), str(run))
        fit, earlier = self._fit(run, rows), run.earlier(rows)
        needed = self.rules or evaluation.lookup(choice).needs == "previous"
        previous = self._fit(run, earlier) if needed and earlier is not None else None
        before, truth = fit.posteriors[fit.rest], y[fit.rest]
        after = evaluation.apply(choice, fit, previous, y)[0]

        best = most_likely_prior(before, fit.train_prior)
        priors = np.linspace(0, min(1, 2 * max(best, truth.mean(), 5 / len(truth))), 81)
        curve = log_likelihood(before, fit.train_prior, np.append(priors, best))
        ends = np.arange(self.sizes.start, size + 1, self.sizes.step)
        state = State(y[rows].astype(int), len(y), ends, fit, previous)
        stops = {n: rule.during(str(run))(state, self.target) for n, rule in self.rules.items()}
        shown = (fit, truth, before, after, priors, curve[:-1] - curve[-1], best, stops)
        return View(topic, policy, random_share, method, *shown)

    def _picks(self, run: Run, size: int, random_share: float) -> Ints:
        key = (run.topic, run.policy, random_share)
        if key in self._runs:
            rows, later = self._runs.pop(key)  # a run that fails part-way must start again
        else:
            unit = run.picks(self.sizes[-1], random_share)
            rows, later = learner(rounds, self.settings.corpus.X, *unit.arguments)
        rows = next(grown for grown in chain([rows], later) if len(grown) >= size)
        self._runs[key] = rows, later
        return rows[:size]

    def _fit(self, run: Run, rows: Ints) -> Fit:
        unit = run.fit(rows)
        return as_fit(unit.function(self.settings.corpus.X, *unit.arguments))


def begin(
    corpus: Any, topic: Any, size: Any, rules: Any, target: Any, parameters: dict[str, Any]
) -> tuple[Exploration, View]:
    """An exploration and its first view: the first policy, and the first method but raw."""
    settings = resolve(corpus=corpus, **parameters)
    exploration = Exploration(settings, own_rules(rules), share("target_recall", target))
    topic, size = settings.example(topic, size)
    method = next((name for name in settings.methods if name != "raw"), "raw")
    return exploration, exploration.view(topic, settings.policies[0], size, 0, method)
