"""From the tidy tables to the ones a reader wants, and those as CSV and LaTeX."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from sldal.files import slug, spreadsheet, write
from sldal.methods.evaluation import MEASURES
from sldal.methods.sampling import CONTROLS
from sldal.study.experiment import KEYS, Experiment

_HEADINGS = dict(zip(MEASURES, ["Accuracy", "Precision", "Recall", "F1", "1 - Brier"], strict=True))


def with_runaways(experiment: Experiment) -> pd.DataFrame:
    """The raw and SLD metrics, with each labelled set marked as a `runaway` or not."""
    return experiment.score("raw,sld").merge(experiment.diagnostics[[*KEYS, "runaway"]])


def paper_table(metrics: pd.DataFrame, policy: str) -> pd.DataFrame:
    """Table 1 (ALvRS) or 2 (ALvUS): the five measures, averaged over topics, then over sizes."""
    metrics = metrics.assign(brier=1 - metrics["brier"]).rename(columns=_HEADINGS)
    index = pd.Index(sorted(metrics["size"].unique()), name="size")
    columns = {}
    for name in (policy, CONTROLS[policy]):
        for method, stage in (("raw", "pre-SLD"), ("sld", "post-SLD")):
            own = metrics[(metrics["policy"] == name) & (metrics["method"] == method)]
            means = own.groupby("size")[list(_HEADINGS.values())].mean().reindex(index)
            means.loc["mean"] = means.mean()
            columns[f"{name} {stage}"] = means.rename_axis(columns="measure").stack(
                future_stack=True
            )
    return pd.DataFrame(columns)


def brier_pairs(metrics: pd.DataFrame) -> pd.DataFrame:
    """One row per labelled set, with its Brier score `pre` and `post` SLD."""
    pairs = metrics.pivot_table("brier", [*KEYS, "runaway"], "method", sort=False)
    return (
        pairs.rename(columns={"raw": "pre", "sld": "post"}).rename_axis(columns=None).reset_index()
    )


def paired_changes(pairs: pd.DataFrame) -> pd.DataFrame:
    """What SLD does to the Brier score x 1000, by policy and size. Negative changes are gains.

    The topic is the unit, so repeats are averaged first. The interval is a 95% percentile
    bootstrap of the mean change, and p is Wilcoxon's two-sided signed-rank test.
    """
    rows = {}
    for key, own in pairs.groupby(["policy", "size"], sort=False):
        topics = 1000 * own.groupby("topic")[["pre", "post"]].mean()
        change = (topics["post"] - topics["pre"]).to_numpy()
        means = np.random.default_rng(0).choice(change, (5000, len(change))).mean(axis=1)
        enough = np.count_nonzero(change) >= 5  # a bootstrap of fewer is far too narrow
        low, high = np.quantile(means, [0.025, 0.975]) if enough else (np.nan, np.nan)
        rows[key] = {
            "topics": len(change),
            **topics.mean(),
            "mean change": change.mean(),
            "95% low": low,
            "95% high": high,
            "median change": np.median(change),
            "helped": np.mean(change < 0),
            "p": wilcoxon(change).pvalue if enough else np.nan,
        }
    return pd.DataFrame(
        list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["policy", "size"])
    )


def claims(pairs: pd.DataFrame) -> pd.DataFrame:
    """Whether each of the paper's claims holds at each size, judged on the mean Brier score.

    1: SLD is worse after every policy. 2: it is better after every control. 3: both.
    """
    change = (
        (pairs["post"] - pairs["pre"]).groupby([pairs["size"], pairs["policy"]]).mean().unstack()
    )
    active = change.columns.isin(CONTROLS)
    first, second = (
        (change.loc[:, active] > 0).all(axis=1),
        (change.loc[:, ~active] < 0).all(axis=1),
    )
    return pd.DataFrame({"claim 1": first, "claim 2": second, "claim 3": first & second})


def with_recall_error(metrics: pd.DataFrame, least: int = 20) -> pd.DataFrame:
    """The rows of topics with `least` or more positives (all, if there is none), plus the gap
    between the recall that the posteriors imply and the true one."""
    found, total = metrics["found"], metrics["found"] + metrics["remaining"]
    error = (found / (found + metrics["estimated_remaining"]) - found / total).abs()
    return metrics.assign(recall_error=error)[(total >= least) | (total.max() < least)]


def compare_methods(metrics: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean Brier score and recall error, and their ratios to raw's, by policy."""
    means = metrics.groupby(["policy", "method"], sort=False)[["brier", "recall_error"]].mean()
    ratios = means.div(means.xs("raw", level="method"), level="policy")
    return pd.DataFrame(
        {
            "Brier x 1000": 1000 * means["brier"],
            "Brier / raw": ratios["brier"],
            "recall error": means["recall_error"],
            "recall error / raw": ratios["recall_error"],
        }
    )


def coverage(intervals: pd.DataFrame, by: str | list[str] = "policy") -> pd.DataFrame:
    """How often the interval holds the true number remaining, and its mean width in recall."""
    found, truth, low, high = (intervals[name] for name in ("found", "remaining", "low", "high"))
    columns = {
        "covered": truth.between(low, high),
        "truth below": truth < low,
        "truth above": truth > high,
        "width in recall": found / (found + low) - found / (found + high),
    }
    groups = intervals.assign(**columns).groupby(by, sort=False)
    return groups[list(columns)].mean().assign(states=groups.size())


def compare_rules(stops: pd.DataFrame) -> pd.DataFrame:
    """Each rule's mean share read, share of runs on target, and lowest recall, by target."""
    groups = stops.groupby(["rule", "target"], sort=False)
    table = groups.agg(read=("read", "mean"), reached=("reached", "mean"), worst=("recall", "min"))
    wide = table.rename(columns={"worst": "lowest recall"}).unstack(sort=False)
    wide = wide[sorted(wide.columns, key=lambda column: column[1])]
    return wide.set_axis([f"{name} at {target:g}" for name, target in wide.columns], axis=1)


def rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Floats as text with `digits` decimals; p-values with two significant figures."""
    table = table.copy()
    for name in table.select_dtypes("float"):
        form = "{:.2g}" if name == "p" else f"{{:z.{digits}f}}"
        table[name] = table[name].map(form.format).replace("nan", "n/a")
    return table


def save(table: pd.DataFrame, out_dir: str | Path, name: str) -> pd.DataFrame:
    """Write `name` as CSV and LaTeX (for booktabs) under `out_dir`/tables, and pass it on."""
    flat = table if table.index.names == [None] else table.reset_index()
    style = rounded(flat, 4).style.hide().format(escape="latex")
    latex = style.format_index(escape="latex", axis=1).to_latex(hrules=True)
    folder = Path(out_dir).expanduser() / "tables"
    write(folder / f"{slug(name)}.csv", spreadsheet(flat))
    write(folder / f"{slug(name)}.tex", latex.replace("τ", r"$\tau$"))
    return table
