"""Whether a half-finished review can stop, and what to be wary of."""

from typing import Any

import numpy as np
import pandas as pd

from sldal.errors import Ints
from sldal.methods.stopping import cmh_p_value, earned_odds, earned_odds_p_value

FEW_RELEVANT = 10


def labels_in_order(records: pd.DataFrame) -> tuple[Ints | None, list[str]]:
    """The decisions in screening order, or None if it is unknown; and warnings about it.

    Where the order is open, relevant records go last, which can only delay a stop.
    """
    read = records[records["label"].notna()]
    labels, order = read["label"].to_numpy(int), read["order"].to_numpy(float, na_value=np.nan)
    if np.isnan(order).all():
        return None, []
    unread = records["order"][records["label"].isna()].to_numpy(float, na_value=np.nan)
    by_decision = order[labels == 1].max(initial=0) < order[labels == 0].min(initial=np.inf)
    if np.mean(unread < np.nanmax(order)) > 0.5 or (by_decision and not np.isnan(unread).any()):
        return None, [
            f"The column {records.attrs['columns']['order']!r} also numbers the unread records, "
            "like a row number or a ranking, so it was not taken for the screening order."
        ]
    warnings = []
    if by_decision:
        warnings.append(
            "Every relevant record comes before every irrelevant one. If the order column was "
            "filled in after sorting by decision, the stopping tests are void."
        )
    if untimed := int(np.isnan(order).sum()):
        warnings.append(
            f"{untimed} decisions have no screening order, so the relevant ones were counted as "
            "the latest finds. Give records that were known beforehand the earliest order."
        )
    order = np.where(np.isnan(order), np.where(labels == 1, np.inf, -np.inf), order)
    return labels[np.lexsort((labels, order))], warnings


def stopping_tests(labels: Ints, size: int, target: float) -> dict[str, float]:
    """Both p-values against "recall is below the target", and what they rest on."""
    return {
        "cmh_p": cmh_p_value(labels, size, target),
        "earned_odds_p": earned_odds_p_value(labels, size, target),
        "odds": earned_odds(labels, size, target),
        "finds_rising": bool(2 * labels[len(labels) // 2 :].sum() > labels.sum()),
    }


def advise(summary: dict[str, Any]) -> tuple[str, str]:
    """The advice and its reason. An audit outranks the order, which outranks the estimate."""
    target, confidence = summary["target_recall"], summary["confidence"]
    audit, tests, recall = summary["audit"], summary["stopping"], summary["recall"]
    goal = f"the target of {percent(target)}"
    if audit["recall_low"] is not None:
        met = audit["recall_low"] >= target
        return "stop" if met else "continue", (
            f"The audit found {audit['relevant']} relevant in {audit['size']:,} random records. "
            f"With {percent(confidence)} confidence at most {audit['remaining_high']:,} remain and "
            f"recall is at least {percent(audit['recall_low'])}, which "
            + (
                f"meets {goal}."
                if met
                else f"falls short of {goal}. Screen on; do not just redraw."
            )
        )
    settle = f"an audit of {audit['size']:,} random unread records"
    if tests is None:
        short = recall["estimate"] < target
        return "continue" if short else "unknown", (
            f"Estimated recall is {percent(recall['estimate'])}, "
            + (f"below {goal}. " if short else f"which meets {goal}, but an estimate is no test. ")
            + f"To stop, you need the screening order (file order is not that), or {settle}."
        )
    level = round(1 - confidence, 12)
    values = (
        f"(p = {tests['earned_odds_p']:.3g}; the published CMH test gives p = {tests['cmh_p']:.3g})"
    )
    if tests["earned_odds_p"] >= level or not summary["relevant"]:
        return "continue", (
            f"The earned-odds rule cannot yet rule out a recall below {goal} {values}. "
            f"It needs p < {level:g}: screen on, or settle it with {settle}."
        )
    # With p = 0, too few are unread to miss the target, whatever they hold.
    if tests["cmh_p"] > 0 and (recall["estimate"] < target or tests["finds_rising"]):
        doubt = (
            "the later half of the screening found more than the earlier half, so the ranking may "
            "be worse than random, which voids both tests"
            if tests["finds_rising"]
            else f"the unread records' text puts recall below {goal}"
        )
        return "continue", (
            f"The screening order passes the earned-odds rule {values}, but {doubt}. "
            f"Screen on, or settle it with {settle}."
        )
    cite = "" if tests["cmh_p"] < level else f" To cite a published test, screen on or do {settle}."
    return "stop", f"The earned-odds rule rejects a recall below {goal} {values}.{cite}"


def data_warnings(records: pd.DataFrame) -> list[str]:
    """What in the records themselves weakens the estimate."""
    warnings, label = [], records["label"]
    found, rejected = int((label == 1).sum()), int((label == 0).sum())
    if min(found, rejected) < FEW_RELEVANT:
        warnings.append(
            f"Too few {'relevant' if found < FEW_RELEVANT else 'irrelevant'} records to estimate "
            f"from ({found} relevant, {rejected} irrelevant; {FEW_RELEVANT} of each are needed). "
            "The estimate is a rough guess, and its interval is widened."
        )
    # A short title, such as "Editorial", does not identify a record by itself.
    text = records["title"].where(
        records["title"].str.len() > 25, records["title"] + records["abstract"]
    )
    key = text.str.casefold().str.replace(r"[\s!-/:-@\[-`{-~]+", "", regex=True)
    conflicts = (key != "") & (label.groupby(key).transform("nunique") > 1)
    if conflicts.any():
        warnings.append(
            f"{key[conflicts].nunique()} sets of duplicates have conflicting decisions, such as "
            f"record {conflicts.argmax() + 1}. Settle them and export again."
        )
    missing = (records["abstract"] == "").mean()
    if missing >= 0.15:
        warnings.append(
            f"{missing:.0%} of the records have no abstract. Relevant ones among them are hard to "
            "rank, so more may remain than estimated. Export the abstracts if you can."
        )
    return warnings


def percent(value: float) -> str:
    """A share to a tenth of a percent, rounded down so that 94.96% never reads as 95%."""
    return f"{np.floor(value * 1000 + 1e-9) / 10:g}%"
