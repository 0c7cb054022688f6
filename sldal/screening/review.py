"""How much is left in a half-finished review."""

from dataclasses import dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from sldal.errors import InputError, Ints, share, whole
from sldal.files import FORMAT_VERSION
from sldal.methods.classifier import cross_score, fit
from sldal.methods.evaluation import adjust
from sldal.methods.recalibration import RepairResult, repair
from sldal.methods.sampling import generator
from sldal.reading.corpus import vectorise
from sldal.reading.records import read_export
from sldal.screening import advice, audit

_WHOLE_POOL = (
    "Export the whole pool, screened and unscreened records together: in ASReview tick relevant, "
    "irrelevant and not seen; in Rayyan clear the filters and include the decisions."
)


@dataclass(frozen=True, repr=False)
class Review:
    """What `assess_review` returns."""

    summary: dict[str, Any]  # as in summary.json
    records: pd.DataFrame  # every input row, with its probability
    labels_in_order: Ints | None  # the decisions in screening order, if it is known
    audit_sample: pd.DataFrame  # the random sample to label

    def __repr__(self) -> str:
        return f"<Review: {self.summary['advice']}. {self.summary['reason']}>"


def assess(
    path: str | PathLike[str],
    target_recall: float,
    confidence: float,
    audit_file: str | PathLike[str] | None,
    seed: int,
    named: dict[str, str | None],
    encoding: str | None,
    day_first: bool | None,
) -> Review:
    """Estimate what remains in the export at `path`, and advise whether to stop."""
    target, confidence = share("target_recall", target_recall), share("confidence", confidence)
    seed = whole("seed", seed, 0)
    records, others = read_export(path, named, encoding, day_first)
    file, attrs = Path(str(path)).expanduser(), records.attrs
    if records["label"].isna().all():
        raise InputError(f"{file.name} holds no decisions. {_WHOLE_POOL} Or set label_column.")
    if records["label"].notna().all():
        raise InputError(f"{file.name} holds no unread records. {_WHOLE_POOL}")

    in_order, order_warnings = advice.labels_in_order(records)
    drawn, found = audit.draw(records, seed), int(records["label"].sum())
    size = audit.sample_size(len(drawn), found, target, confidence)
    outcome: dict[str, Any] = {
        "size": size,
        "relevant": None,
        "remaining_high": None,
        "recall_low": None,
    }
    if audit_file:
        labels = audit.read_labels(Path(str(audit_file)).expanduser(), drawn, size)
        records.loc[labels.index, "label"] = labels
        size, hits = len(labels), int(labels.sum())
        most = audit.upper_bound(len(drawn), size, hits, confidence)
        outcome = {"size": size, "relevant": hits, "remaining_high": most - hits}
        found += hits
        outcome["recall_low"] = _recall(found, most - hits)

    unread = records["label"].isna().to_numpy()
    result, claims = _estimate(records, confidence, seed)
    summary: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "records": len(records),
        "relevant": found,
        "irrelevant": int((~unread).sum()) - found,
        "unlabelled": int(unread.sum()),
        "remaining": {"estimate": result.remaining, "low": result.low, "high": result.high},
        "recall": {
            "estimate": _recall(found, result.remaining),
            "low": _recall(found, result.high),
            "high": _recall(found, result.low),
        },
        "target_recall": target,
        "confidence": confidence,
        "stopping": None
        if in_order is None
        else advice.stopping_tests(in_order, len(records), target),
        "audit": outcome,
        "other_estimates": claims,
        "warnings": attrs["warnings"] + order_warnings + advice.data_warnings(records),
        "file": file.name,
        "columns": attrs["columns"],
        "encoding": attrs["encoding"],
        "seed": seed,
        "sldal_version": version("sldal"),
    }
    summary["advice"], summary["reason"] = advice.advise(summary)

    records.insert(0, "record", np.arange(1, len(records) + 1))
    records["probability"] = records["label"].to_numpy(float, na_value=np.nan)
    records.loc[unread, "probability"] = result.posteriors
    sample = records.loc[drawn[:size], ["record", "label", "title", "abstract"]]
    return Review(summary, _joined(records, others), in_order, sample)


def _recall(found: int, remaining: float) -> float:
    return found / (found + remaining) if remaining else 1.0


def _estimate(
    records: pd.DataFrame, confidence: float, seed: int
) -> tuple[RepairResult, dict[str, float]]:
    """The repaired estimate for the unread records, and what raw and SLD would have claimed."""
    label = records["label"].fillna(-1).to_numpy(int)
    found, rejected, unread = (int(np.sum(label == value)) for value in (1, 0, -1))
    # What may remain if the reading so far was no better than random.
    blind = betabinom(unread, found + 1, rejected + 1)
    ceiling = int(np.searchsorted(np.cumsum(blind.pmf(np.arange(unread))), (1 + confidence) / 2))
    if min(found, rejected) < 2 or not unread:  # no classifier can be cross-validated
        rate = (found + 1) / (found + rejected + 2)
        high = max(ceiling, int(np.ceil(rate * unread)))
        return RepairResult(np.full(unread, rate), rate * unread, 0, high), {}

    # Folds follow row order, and exports come sorted by decision or by rank. So shuffle, from an
    # order that depends on the content alone.
    by_content = records.sort_values(["title", "abstract", "label"]).index.to_numpy()
    shuffled = generator(seed).permutation(by_content)
    X, label = vectorise(records.loc[shuffled]), label[shuffled]
    rows, rest = np.flatnonzero(label >= 0), np.flatnonzero(label < 0)
    scores = cross_score(X, rows, label[rows])
    result = repair(scores[rows], label[rows], scores[rest], confidence, seed)
    low, high = result.low, result.high
    if min(found, rejected) < advice.FEW_RELEVANT:  # too few to show that the ranking works
        low, high = 0, max(high, ceiling)
    plain = fit(X, rows, label[rows])
    claims = {method: float(adjust(method, plain).sum()) for method in ("raw", "sld")}
    posteriors = result.posteriors[np.argsort(shuffled[rest])]
    return RepairResult(posteriors, result.remaining, low, high), claims


def _joined(records: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Our columns, then the file's other ones, under names that clash with none before them."""
    names = list(records.columns)
    for name in others.columns:
        while not name or name.lower() in map(str.lower, names):
            name = f"input_{name}"
        names.append(name)
    return pd.concat([records, others], axis=1).set_axis(names, axis=1)
