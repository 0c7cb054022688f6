"""The figure of a user's review: notebook 08."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sldal.display.plots.base import COLOURS, NAMES, panels
from sldal.screening.review import Review


def progress(review: Review, ax: Any = None) -> Figure:
    """What was found, what reading on should find, and what each method says remains."""
    summary, records = review.summary, review.records
    found, remaining = summary["relevant"], summary["remaining"]
    read, green = summary["records"] - summary["unlabelled"], COLOURS["repaired"]
    figure, [[left, right]] = panels(1, 2, (5, 3.8), ax, width_ratios=[3, 2])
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
