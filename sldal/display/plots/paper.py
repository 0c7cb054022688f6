"""Figures for the reproduction: notebooks 01 to 04."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from sldal.display.plots.base import COLOURS, TRUTH, heading, legend_below, panels, size_axis
from sldal.errors import Floats
from sldal.methods.sampling import CONTROLS
from sldal.study.experiment import Experiment


def prevalence(shares: pd.Series) -> Figure:
    """Each topic's share of the pool, commonest first."""
    shares = shares.sort_values(ascending=False)
    figure, [[ax]] = panels(1, 1, (min(11, 4 + len(shares) / 8), 3.8))
    ax.bar(range(len(shares)), shares, color=COLOURS["raw"], log=True)
    size = 7 if len(shares) > 30 else 10
    ax.set_xticks(range(len(shares)), shares.index, rotation=90, fontsize=size, parse_math=False)
    ax.set(ylabel="prevalence (log scale)", xlabel="topic", xlim=(-1, len(shares)))
    return figure


def picks(experiment: Experiment, topic: str) -> Figure:
    """Where each policy's second saved set lies on the first saved model's scale of scores."""
    settings = experiment.settings
    first, then = settings.sizes[0], settings.sizes[:2][-1]
    figure, [axes] = panels(1, len(settings.policies), (5, 3.2), sharey=True)
    for ax, policy in zip(axes, settings.policies, strict=True):
        fit = experiment.fit(topic, policy, first)
        picked = np.setdiff1d(experiment.labelled_rows(topic, policy, then), fit.rows)
        bins = np.linspace(0, 1, 26)
        for rows, label, colour in (
            (fit.rest, "unlabelled", "unlabelled"),
            (picked, "picked next", policy),
        ):
            ax.hist(fit.posteriors[rows], bins, color=COLOURS[colour], label=label, log=True)
        ax.set(title=policy, xlabel=f"posterior, with {first:,} labelled")
        ax.legend(frameon=False)
    axes[0].set_ylabel("documents (log scale)")
    heading(figure, f"Topic {topic}: the next {then - first:,} picks")
    return figure


def shift(diagnostics: pd.DataFrame) -> Figure:
    """The median share of positives in the labelled set and in the rest, with quartiles."""
    policies = [policy for policy in CONTROLS if policy in set(diagnostics["policy"])]
    figure, [axes] = panels(1, len(policies), (5, 3.2), sharey=True)
    for ax, policy in zip(axes, policies, strict=True):
        own = diagnostics[diagnostics["policy"] == policy]
        for column, label in (("train_prior", "labelled"), ("rest_prior", "unlabelled")):
            style = {"color": COLOURS[label], "label": label, "marker": "o", "ax": ax}
            sns.lineplot(own, x="size", y=column, estimator="median", errorbar=("pi", 50), **style)
        ax.set(title=f"{policy}, and so {CONTROLS[policy]}", ylabel="share of positives")
    size_axis(axes, diagnostics["size"])
    axes[0].set_yscale("symlog", linthresh=1e-4, linscale=0.3)
    axes[0].set_ylim(0, 1)
    return figure


def trace(priors: Floats, truth: float) -> Figure:
    """SLD's prior at each iteration, against the true one."""
    figure, [[ax]] = panels(1, 1, (5.5, 3))
    ax.plot(priors, marker=".", color=COLOURS["sld"], label="SLD's prior")
    ax.axhline(truth, label="true share of positives", **TRUTH)
    ax.set(xlabel="iteration (0 is the training prior)", ylabel="prior", ylim=(0, None))
    ax.legend(frameon=False)
    return figure


def finding(pairs: pd.DataFrame, corpus: str) -> Figure:
    """The mean Brier score before and after SLD, and without the runaways, for each policy."""
    policies = pairs["policy"].unique()
    figure, [axes] = panels(1, len(policies), (2.8, 3.5), sharey=True)
    for ax, policy in zip(axes, policies, strict=True):
        own = pairs[pairs["policy"] == policy]
        for column, method in (("pre", "raw"), ("post", "sld")):
            topics = own.groupby(["size", "topic"], as_index=False)[column].mean()
            style = {"color": COLOURS[method], "ax": ax, "legend": False}
            sns.lineplot(
                topics, x="size", y=column, marker="o", seed=0, label=f"{column}-SLD", **style
            )
        tame = own[~own["runaway"]].groupby("size")["post"].mean()
        ax.plot(tame, ":", color=COLOURS["sld"], label="post-SLD, without runaways")
        ax.set(title=policy, ylabel="Brier score (lower is better)")
    size_axis(axes, pairs["size"])
    axes[0].set_yscale("log")  # last, or seaborn would average the logarithms
    legend_below(figure, axes[0], 3)
    heading(figure, f"{corpus}: mean over topics, with 95% intervals")
    return figure


def histograms(
    experiment: Experiment, topic: str, policy: str, size: int, upto: float = 0.3
) -> Figure:
    """The paper's figure: unlabelled posteriors before and after SLD, beside the control's."""
    figure, axes = panels(2, 2, (4.5, 2.3), sharex=True, sharey=True)
    for column, name in enumerate((policy, CONTROLS[policy])):
        for ax, method, stage in zip(axes[:, column], ("raw", "sld"), ("pre", "post"), strict=True):
            p = experiment.posteriors(topic, name, size, method)
            ax.hist(p, np.linspace(0, upto, 61), color=COLOURS[method])
            note = f"sum {p.sum():,.1f}\n{np.sum(p > upto):,} above {upto:g}"
            ax.text(0.98, 0.95, note, ha="right", va="top", transform=ax.transAxes)
            ax.set(title=f"{name}, {stage}-SLD", ylim=(0.6, 2 * len(p)), yscale="log")
    truth = np.delete(
        experiment.corpus.labels(topic), experiment.labelled_rows(topic, policy, size)
    )
    figure.supxlabel("posterior", fontsize="medium")
    figure.supylabel("documents (log scale)", fontsize="medium")
    heading(
        figure,
        f"Topic {topic}: training size {size:,}, "
        f"test prevalence {truth.mean():.3%} ({truth.sum():,} positives)",
    )
    return figure
