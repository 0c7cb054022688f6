"""The paper's experiment: every topic under every policy and its control, scored."""

import platform
from collections.abc import Iterable
from functools import cached_property
from importlib.metadata import version
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from sldal.engine.runner import Runner
from sldal.engine.store import Unit
from sldal.errors import Floats, InputError, Ints, unknown
from sldal.files import spreadsheet, write, write_json
from sldal.methods.classifier import Fit
from sldal.methods.evaluation import COUNTS, MEASURES, METHODS
from sldal.methods.sampling import CONTROLS, generator, matched_control
from sldal.study.settings import DEFAULTS, Settings, choices, resolve
from sldal.study.units import DIAGNOSTICS, Run, as_fit, posteriors

KEYS = ["topic", "policy", "size", "repeat"]
LabelledSets = dict[tuple[Any, ...], Ints]
_LIBRARIES = ["sldal", "numpy", "scipy", "scikit-learn", "pandas", "matplotlib", "papermill"]


def run_experiment(corpus: Any = "reuters", **parameters: Any) -> "Experiment":
    """Run the experiment, reusing what is stored under `out_dir`, and write metrics.csv there.

    The parameters are topics, pool_size, seed_size, batch_size, sizes, policies, classifier,
    methods, seed, repeats, n_jobs, scheduler and out_dir: see docs/usage.md.
    """
    return Experiment(resolve(corpus=corpus, **parameters))


def describe(settings: Settings) -> dict[str, Any]:
    """The record of a run: its parameters, its corpus's hash and the library versions."""
    return {
        "parameters": {name: getattr(settings, name) for name in DEFAULTS}
        | {"corpus": settings.corpus.name},
        "corpus_sha256": settings.corpus.fingerprint,
        "skipped": settings.skipped,
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
    }


def start_runs(settings: Settings, topics: Iterable[str], policies: Iterable[str]) -> list[Run]:
    """A run for each topic, policy and repeat."""
    labels = {topic: settings.corpus.labels(topic) for topic in topics}
    combinations = product(labels, policies, range(settings.repeats))
    return [Run(settings, t, policy, repeat, labels[t]) for t, policy, repeat in combinations]


def score_sets(
    runner: Runner, sets: dict[Run, LabelledSets], keys: list[str], methods: list[str]
) -> pd.DataFrame:
    """Train on each labelled set and score it: one row per set and method.

    A set's key holds its values for the columns `keys`, and its rows are in the order picked.
    """
    fits = {run: [run.fit(rows) for rows in own.values()] for run, own in sets.items()}
    before = {
        (run, method): [_previous(run, rows, method) for rows in own.values()]
        for (run, own), method in product(sets.items(), methods)
    }
    scores = {
        (run, method): run.scores(method, fits[run], before[run, method]) for run, method in before
    }
    needed = chain(*fits.values(), *before.values())
    runner.run(filter(None, needed), "training")
    runner.run(scores.values(), "scoring")
    extra_columns = {"sld": DIAGNOSTICS, "repaired": ["low", "high"]}
    rows = []
    for run, own in sets.items():
        results = {method: runner.get(scores[run, method]) for method in methods}
        for (i, key), method in product(enumerate(own), methods):
            row = dict(zip([*keys, "method"], [*key, method], strict=True))
            row |= zip(MEASURES + COUNTS, results[method]["measures"][i], strict=True)
            if method in extra_columns:
                row |= zip(extra_columns[method], results[method]["extras"][i], strict=True)
            rows.append(row)
    return pd.DataFrame(rows).astype({"found": int, "remaining": int})


def _previous(run: Run, rows: Ints, method: str) -> Unit | None:
    """The fit one batch earlier, which SALτ needs, if there is one."""
    earlier = rows[: -run.settings.batch_size]
    trainable = (
        len(earlier) >= run.settings.seed_size
        and np.bincount(run.y[earlier], minlength=2).min() >= 2
    )
    return run.fit(earlier) if method == "saltau" and trainable else None


class Experiment:
    """A finished experiment. `metrics` has a row per topic, policy, size, repeat and method."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.corpus, self.skipped = settings, settings.corpus, settings.skipped
        self._runner = settings.runner()
        runs = start_runs(settings, settings.topics, settings.policies)
        with self._runner as runner:
            picks = {run: run.picks(settings.sizes[-1]) for run in runs}
            runner.run(picks.values(), "active learning")
            self._sets = {run: _labelled_sets(run, runner.get(picks[run])["order"]) for run in runs}
            self._table = score_sets(runner, self._sets, KEYS, settings.methods)
        self.metrics = self.score(settings.methods)
        write(settings.out_dir / "metrics.csv", spreadsheet(self.metrics))
        write_json(settings.out_dir / "run.json", describe(settings))

    def __repr__(self) -> str:
        return f"<Experiment on {self.corpus.name}: {len(self.metrics):,} rows of metrics>"

    def score(self, methods: str | list[str]) -> pd.DataFrame:
        """The metrics table for any `methods`, on the same labelled sets."""
        return self._scored(choices("method", methods, METHODS), MEASURES + COUNTS, ["method"])

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """What SLD did on each labelled set, and whether a collapse was `predicted`.

        A `runaway` is a run whose SLD prior ends above 0.5 though prevalence is under 0.1.
        """
        table = self._scored(["sld"], ["found", "remaining", *DIAGNOSTICS])
        rare = (table["found"] + table["remaining"]) / self.settings.pool_size < 0.1
        table["rest_prior"] = table["remaining"] / (self.settings.pool_size - table["size"])
        table["runaway"] = rare & (table["sld_prior"] > 0.5)
        return table.astype({"predicted": bool, "converged": bool})

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The repaired method's 95% interval, `low` to `high`, for each labelled set."""
        return self._scored(["repaired"], [*COUNTS, "low", "high"]).astype(
            {"low": int, "high": int}
        )

    def labelled_rows(self, topic: str, policy: str, size: int, repeat: int = 0) -> Ints:
        """The labelled set, as row numbers in the corpus, in pool order."""
        return np.sort(self._find(topic, policy, size, repeat)[1])

    def fit(self, topic: str, policy: str, size: int, repeat: int = 0) -> Fit:
        """The scores of the classifier that was trained on that labelled set."""
        run, rows = self._find(topic, policy, size, repeat)
        return as_fit(self._runner.get(run.fit(rows)))

    def posteriors(
        self, topic: str, policy: str, size: int, method: str, repeat: int = 0
    ) -> Floats:
        """The posteriors of the unlabelled rows, in row order."""
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        run, rows = self._find(topic, policy, size, repeat)
        unit = _previous(run, rows, method)
        previous = as_fit(self._runner.get(unit)) if unit else None
        return posteriors(method, self.fit(topic, policy, size, repeat), previous, run.y)

    def _scored(
        self, methods: list[str], values: list[str], keys: Iterable[str] = ()
    ) -> pd.DataFrame:
        table = self._table
        if not set(methods) <= set(self.settings.methods):
            with self._runner as runner:
                table = score_sets(runner, self._sets, KEYS, methods)
        return table.loc[table["method"].isin(methods), [*KEYS, *keys, *values]].reset_index(
            drop=True
        )

    def _find(self, *key: Any) -> tuple[Run, Ints]:
        for run, sets in self._sets.items():
            if key in sets:
                return run, sets[key]
        if key[0] in self.skipped:
            raise InputError(f"Topic {key[0]!r} was skipped: {self.skipped[key[0]]}.")
        known = {name: self.metrics[name].unique().tolist() for name in KEYS}
        name, value = next((n, v) for n, v in zip(KEYS, key, strict=True) if v not in known[n])
        raise unknown(name, value, map(str, known[name]))


def _labelled_sets(run: Run, order: Ints) -> LabelledSets:
    control, sizes = CONTROLS[run.policy], run.settings.sizes
    sets = {(run.topic, run.policy, size, run.repeat): order[:size] for size in sizes}
    for size in sizes:
        rng = generator(*run.stream(control, size))
        sets[run.topic, control, size, run.repeat] = matched_control(run.y, order[:size], rng)
    return sets
