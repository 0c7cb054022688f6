"""Figures on stopping: notebooks 07 and 08."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter
from scipy.stats import binomtest

from sldal.display.plots.base import COLOURS, NAMES, TRUTH, legend_below, panels
from sldal.errors import Ints
from sldal.screening.review import Review

_RULES = {
    "ideal": ("*", "oracle"),
    "Quant (raw)": ("o", "raw"),
    "Quant (SLD)": ("o", "sld"),
    "Quant (repaired)": ("o", "repaired"),
    "QuantCI": ("s", "raw"),
    "SALτ": ("o", "saltau"),
    "SALτ^R": ("s", "saltau"),
    "Knee": ("^", "zero"),
    "Budget": ("v", "zero"),
    "50 in a row": ("X", "zero"),
    "CMH": ("D", "oracle"),
    "Earned odds (ours)": ("D", "repaired"),
}


def gain_curves(labels: dict[tuple[str, int], Ints]) -> Figure:
    """Recall against the share of the pool read, for each review."""
    figure, [[ax]] = panels(1, 1, (7, 3.4))
    for (topic, repeat), y in labels.items():
        name = f"{topic} ({y.sum():,} relevant)".replace("$", r"\$") if repeat == 0 else None
        ax.plot(np.arange(1, len(y) + 1) / len(y), np.cumsum(y) / y.sum(), label=name)
    ax.set(
        xscale="log", xlim=(0.005, 1), xlabel="share of the pool read (log scale)", ylabel="recall"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if len(labels) <= 12:
        ax.legend(frameon=False, fontsize="small", loc="lower right")
    return figure


def trade_off(stops: pd.DataFrame) -> Figure:
    """Cost against reliability for each rule. Bars are 95% intervals for the share of runs."""
    figure, [axes] = panels(1, stops["target"].nunique(), (5.4, 4.6), sharey=True)
    for ax, (target, runs) in zip(axes, stops.groupby("target"), strict=True):
        spare = cycle("P<>ph")
        for rule, own in runs.groupby("rule", sort=False):
            marker, colour = _RULES.get(rule) or (next(spare), "labelled")
            read, reached = own["read"].mean(), own["reached"]
            if rule != "ideal":
                span = binomtest(int(reached.sum()), len(own)).proportion_ci(method="wilson")
                ax.vlines(read, *span, color=COLOURS[colour], alpha=0.25)
            size, label = 18 if rule == "ideal" else 8, rule.replace("$", r"\$")
            ax.plot(
                read,
                reached.mean(),
                marker,
                color=COLOURS[colour],
                markersize=size,
                markeredgecolor="white",
                alpha=0.85,
                label=label,
            )
        ax.axhline(0.95, zorder=0, **TRUTH)
        ax.set(
            title=f"target recall {target:g}",
            xlabel="share of the pool read (log scale)",
            xscale="log",
            xlim=(0.8 * stops.groupby(["target", "rule"])["read"].mean().min(), 1.1),
            ylim=(-0.05, 1.06),
        )
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        ax.xaxis.set_minor_formatter("")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].set_ylabel("share of runs that reached the target")
    legend_below(figure, axes[0], 3 * len(axes) - 1)
    return figure


def progress(review: Review) -> Figure:
    """What was found, what reading on should find, and what each method says remains."""
    summary, records = review.summary, review.records
    found, remaining = summary["relevant"], summary["remaining"]
    read, green = summary["records"] - summary["unlabelled"], COLOURS["repaired"]
    figure, [[left, right]] = panels(1, 2, (5, 3.8), width_ratios=[3, 2])
    if review.labels_in_order is not None:
        left.plot(np.cumsum(np.append(0, review.labels_in_order)), color="black")
    label = "found so far" + (" (order unknown)" if review.labels_in_order is None else "")
    left.plot(read, found, "o", color="black", label=label)
    ahead = np.append(0, np.sort(records["probability"][records["label"].isna()])[::-1])
    left.plot(
        read + np.arange(len(ahead)),
        found + ahead.cumsum(),
        color=green,
        label="expected, reading the likeliest first",
    )
    band = f"{100 * summary['confidence']:g}% interval for all relevant"
    left.axhspan(
        found + remaining["low"], found + remaining["high"], color=green, alpha=0.15, label=band
    )
    left.set(
        xlabel="records read",
        ylabel="relevant records",
        xlim=(0, summary["records"]),
        ylim=(0, None),
    )
    left.legend(frameon=False, loc="lower right")

    claims = {"repaired": remaining["estimate"]} | summary["other_estimates"]
    names = [f"{NAMES.get(method, method)}\n{value:,.1f}" for method, value in claims.items()]
    right.axhspan(remaining["low"], remaining["high"], color=green, alpha=0.15)
    right.bar(names, list(claims.values()), 0.6, color=[COLOURS[method] for method in claims])
    right.set_ylabel("relevant records still unread")
    return figure
