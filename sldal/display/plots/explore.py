"""The explorer's figure, and the comparison of quantifiers: notebook 10."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from sldal.display.plots.base import COLOURS, TRUTH, heading, label, panels
from sldal.study.exploration import View

_FLOOR = -6  # posteriors under 10 ** _FLOOR share the first bin
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small"}


def view(seen: View, ax: Any = None) -> Figure:
    """One labelled set, on (2, 3) axes: the bias, the posteriors, and what is left."""
    figure, axes = panels(2, 3, (3.6, 2.7), ax)
    for row, kind in enumerate(("negatives", "positives")):
        _class_scores(axes[row, 0], seen, row, kind)
    _posteriors(axes[0, 1], seen, seen.before, "raw", "Posteriors before")
    _posteriors(axes[1, 1], seen, seen.after, seen.method, f"After {label(seen.method)}")
    _likelihood(axes[0, 2], seen)
    _left(axes[1, 2], seen)
    heading(figure, caption(seen))
    return figure


def caption(seen: View) -> str:
    """Which labelled set this is."""
    return (
        f"Topic {seen.topic}, {seen.policy}, {seen.random_share:.0%} of each batch random: "
        f"{len(seen.fit.rows):,} labelled, {seen.fit.labels.sum():,} of them positive"
    )


def _class_scores(ax: Any, seen: View, value: int, kind: str) -> None:
    fit = seen.fit
    edges = np.histogram_bin_edges(np.append(fit.scores, fit.held_out), 40)
    parts = {
        "unlabelled": fit.scores[fit.rest][seen.truth == value],
        "labelled": fit.held_out[fit.labels == value],
    }
    for name, scores in parts.items():
        shares = np.histogram(scores, edges)[0] / max(len(scores), 1)
        style = {"color": COLOURS[name], "alpha": 0.65, "label": f"{name} ({len(scores):,})"}
        ax.stairs(shares, edges, fill=True, **style)
    ax.set(title=f"Scores of the {kind}", xlabel="classifier score", ylabel="share of the set")
    ax.set_ylim(0, 1.4 * ax.get_ylim()[1])
    ax.locator_params(nbins=4)
    ax.legend(loc="upper right", **_LEGEND)


def _posteriors(ax: Any, seen: View, posteriors: Any, method: str, title: str) -> None:
    edges, powers = np.linspace(_FLOOR, 0, 37), np.log10(posteriors.clip(10.0**_FLOOR))
    counts, positives = (np.histogram(p, edges)[0] for p in (powers, powers[seen.truth == 1]))
    filled = {"color": COLOURS[method], "alpha": 0.4 if method == "oracle" else 1}
    ax.stairs(counts, edges, fill=True, label="all unlabelled", **filled)
    ax.stairs(positives, edges, color="black", label="truly positive")
    ax.set(title=title, xlabel="posterior (log scale)", ylabel="documents (log scale)")
    ax.set(yscale="log", ylim=(0.6, 12 * len(posteriors)))
    ax.set_xticks([_FLOOR, -4, -2, 0], ["≤0.000001", "0.0001", "0.01", "1"])
    ax.set_yticks(100 ** np.arange(np.log(len(posteriors)) // np.log(100) + 1))
    ax.yaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    ax.legend(loc="upper right", **_LEGEND)


def _likelihood(ax: Any, seen: View) -> None:
    best = f"maximum, at {seen.best_prior:.2%}" if seen.best_prior else "maximum, at 0"
    ax.plot(seen.priors, seen.likelihood, color=COLOURS["sld"])
    ax.plot(seen.best_prior, 0, "o", color=COLOURS["sld"], label=best)
    ax.axvline(seen.truth.mean(), ymax=0.76, label="true prior", **TRUTH)
    ax.set(title="SLD's likelihood", xlabel="prior of the rest", ylabel="log, less its maximum")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.36 * (high - low))
    ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=PercentFormatter(1))
    ax.locator_params("y", nbins=4)
    ax.legend(loc="upper right", **_LEGEND)


def _left(ax: Any, seen: View) -> None:
    sums = {"raw": seen.before.sum(), seen.method: seen.after.sum()}
    truth, places = seen.truth.sum(), range(len(sums) + 1)
    colours = ["black", *(COLOURS[method] for method in sums)]
    bars = ax.bar(places, [truth, *sums.values()], 0.6, color=colours)
    ax.bar_label(bars, [f"{truth:,}", *(f"{total:,.1f}" for total in sums.values())])
    ax.set_xticks(places, ["true", *map(label, sums)])
    ax.set(
        title="Positives left", ylabel="documents", ylim=(0, 1.2 * max(1, truth, *sums.values()))
    )
    ax.locator_params("y", nbins=4)


def estimates(metrics: pd.DataFrame, ax: Any = None) -> Figure:
    """Estimated against true number left: a column for each method, and a row for each policy."""
    policies, methods = metrics["policy"].unique(), metrics["method"].unique()
    figure, axes = panels(len(policies), len(methods), (1.7, 1.8), ax, sharex=True, sharey=True)
    top = np.log10(1 + metrics[["remaining", "estimated_remaining"]].to_numpy().max())
    ticks = np.array([0, *10 ** np.arange(1, int(top) + 1, 1 + (top >= 4))])
    for row, policy in zip(axes, policies, strict=True):
        for one, method in zip(row, methods, strict=True):
            own = metrics[(metrics["policy"] == policy) & (metrics["method"] == method)]
            x, y = (np.log10(1 + own[name]) for name in ("remaining", "estimated_remaining"))
            one.plot([0, top], [0, top], **TRUTH)
            one.plot(x, y, ".", color=COLOURS[method], markersize=4, alpha=0.5, markeredgewidth=0)
        row[0].set_ylabel(f"{label(policy)}\nestimated left")
    for above, below, method in zip(axes[0], axes[-1], methods, strict=True):
        above.set_title(label(method))
        below.set_xlabel("truly left")
    for axis in (axes[0, 0].xaxis, axes[0, 0].yaxis):
        axis.set_ticks(np.log10(1 + ticks), [f"{tick:,}" for tick in ticks])
    return figure
