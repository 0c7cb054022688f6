"""Figures on sampling bias and its repair: notebooks 05 and 06."""

from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from scipy.stats import beta

from sldal.display.plots.base import COLOURS, NAMES, TRUTH, heading, legend_below, panels, size_axis
from sldal.errors import Floats, Ints
from sldal.methods.classifier import Fit


def toy(points: Floats, y: Ints, fits: dict[str, Fit]) -> Figure:
    """A pool in the plane, with each policy's labelled documents marked."""
    figure, [axes] = panels(1, len(fits), (3.6, 3.6), sharex=True, sharey=True)
    for ax, (policy, fit) in zip(axes, fits.items(), strict=True):
        for label, marker, colour, name in (
            (0, "o", "#444444", "negative"),
            (1, "^", COLOURS["labelled"], "positive"),
        ):
            style = {"marker": marker, "color": colour, "linewidths": 0}
            ax.scatter(*points[y == label].T, s=7, alpha=0.15, **style)
            ax.scatter(
                *points[fit.rows[fit.labels == label]].T, s=14, label=f"labelled {name}", **style
            )
        ax.set(title=policy, xlabel="feature 1")
    axes[0].set_ylabel("feature 2")
    legend_below(figure, axes[0], 2)
    return figure


def class_scores(fits: dict[str, Fit], y: Ints, title: str) -> Figure:
    """Each class's scores, labelled (held out) against unlabelled. SLD needs the two to match."""
    figure, axes = panels(2, len(fits), (3.6, 2.4), sharex="col")
    for (column, (policy, fit)), label in product(enumerate(fits.items()), (0, 1)):
        ax, bins = (
            axes[label, column],
            np.histogram_bin_edges(np.append(fit.scores, fit.held_out), 40),
        )
        parts = {
            "unlabelled": fit.scores[fit.rest][y[fit.rest] == label],
            "labelled": fit.held_out[fit.labels == label],
        }
        for name, scores in parts.items():
            shares = np.ones(len(scores)) / max(len(scores), 1)
            ax.hist(scores, bins, weights=shares, color=COLOURS[name], alpha=0.65, label=name)
        ax.set_title(f"{policy}: {('negatives', 'positives')[label]}")
    figure.supxlabel("classifier score", fontsize="medium")
    figure.supylabel("share of the set", fontsize="medium")
    axes[0, 0].legend(frameon=False)
    heading(figure, title)
    return figure


def reliability(bins: pd.DataFrame) -> Figure:
    """Observed against predicted rates on log axes, from `bias.reliability`'s table."""
    policies, floor = bins["policy"].unique(), 1e-6
    figure, [axes] = panels(1, len(policies), (3.9, 3.7), sharex=True, sharey=True)
    for ax, policy in zip(axes, policies, strict=True):
        ax.plot([floor, 1], [floor, 1], **TRUTH)
        for method, own in bins[bins["policy"] == policy].groupby("method", sort=False):
            hits, misses = own["positives"], own["documents"] - own["positives"]
            low, high = (beta.ppf(q, hits + 0.5, misses + 0.5) for q in (0.025, 0.975))
            x, colour = own["predicted"].clip(floor), COLOURS[method]
            rate = (hits / own["documents"]).where(hits > 0)
            ax.plot(
                x, rate, marker="o", markersize=4, color=colour, label=NAMES.get(method, method)
            )
            ax.vlines(x, np.where(hits > 0, low, floor / 2), high, color=colour, alpha=0.5)
        ax.set(title=policy, xscale="log", yscale="log", xlabel="mean posterior in the bin")
    axes[0].set(ylabel="share that is positive", xlim=(floor / 2, 1.3), ylim=(floor / 2, 1.3))
    axes[0].legend(frameon=False, loc="lower right")
    return figure


def collapse(diagnostics: pd.DataFrame) -> Figure:
    """Where SLD's prior ended, against the mean likelihood ratio that predicts it."""
    figure, [[ax]] = panels(1, 1, (7.5, 4))
    points = diagnostics.assign(
        x=diagnostics["mean_ratio"].clip(1e-2, 1e3), y=diagnostics["sld_prior"].clip(1e-8)
    )
    sns.scatterplot(
        points,
        x="x",
        y="y",
        hue="policy",
        style="policy",
        palette=COLOURS,
        s=18,
        linewidth=0,
        ax=ax,
    )
    ax.axvline(1, **TRUTH)
    ax.set(
        xscale="log",
        yscale="log",
        xlabel="mean(L), clipped to 0.01 and 1000",
        ylabel="SLD's final prior",
    )
    ax.legend(frameon=False, loc="lower right")
    return figure


def dial(outcomes: pd.DataFrame) -> Figure:
    """Collapses and SLD's effect as random picks replace active ones, with 95% intervals."""
    figure, [axes] = panels(1, 2, (5, 3.4))
    data = outcomes.assign(change=1000 * (outcomes["post"] - outcomes["pre"]))
    style = {"x": "random_share", "hue": "policy", "palette": COLOURS, "marker": "o", "seed": 0}
    sns.lineplot(data, y="collapses", ax=axes[0], **style)
    sns.lineplot(data, y="change", ax=axes[1], legend=False, **style)
    legend_below(figure, axes[0], 2)
    axes[0].get_legend().remove()
    axes[1].axhline(0, **TRUTH)
    axes[0].set(ylabel="share of runs where SLD collapses", ylim=(-0.03, 1.03))
    axes[1].set(ylabel="mean Brier x 1000, post minus pre")
    for ax in axes:
        ax.set_xlabel("share of each batch picked at random")
    return figure


def methods(metrics: pd.DataFrame) -> Figure:
    """Mean Brier score and recall error by size, for each method, with 95% intervals."""
    policies = metrics["policy"].unique()
    figure, axes = panels(2, len(policies), (5, 3), sharex=True, sharey="row")
    measures = {"brier": "Brier score (log scale)", "recall_error": "recall error"}
    for (row, measure), (column, policy) in product(enumerate(measures), enumerate(policies)):
        ax = axes[row, column]
        for method, own in metrics[metrics["policy"] == policy].groupby("method", sort=False):
            style = TRUTH if method == "oracle" else {"color": COLOURS[method], "marker": "o"}
            band = {"seed": 0, "err_kws": {"alpha": 0.08, "linewidth": 0}, "legend": False}
            sns.lineplot(
                own, x="size", y=measure, label=NAMES.get(method, method), ax=ax, **style, **band
            )
        ax.set(title=policy, ylabel=measures[measure])
    size_axis(axes, metrics["size"])
    axes[0, 0].set_yscale("log")  # last, or seaborn would average the logarithms
    legend_below(figure, axes[0, 0], 6)
    return figure


def intervals(table: pd.DataFrame) -> Figure:
    """Each interval for the number remaining, against the true number."""
    figure, [[ax]] = panels(1, 1, (7, 4.4))
    held = table["remaining"].between(table["low"], table["high"])
    for own, colour, label in (
        (table[held], "repaired", "holds the truth"),
        (table[~held], "sld", "misses it"),
    ):
        ax.vlines(own["remaining"], own["low"], own["high"], color=COLOURS[colour], alpha=0.35)
        ax.plot(
            own["remaining"], own["estimated_remaining"], ".", color=COLOURS[colour], label=label
        )
    line = np.linspace(0, table["remaining"].max(), 2)
    ax.plot(line, line, **TRUTH)
    ax.set(xscale="symlog", yscale="symlog", xlim=(-0.2, None), ylim=(-0.2, None))
    ax.set(xlabel="true number remaining", ylabel="estimate and 95% interval")
    ax.legend(frameon=False, loc="lower right")
    return figure
