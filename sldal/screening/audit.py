"""The audit: a random sample of the unread records, and the exact bound that it gives."""

from bisect import bisect_left
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from sldal.errors import InputError, Ints
from sldal.methods.sampling import generator
from sldal.methods.stopping import too_many_missing
from sldal.reading.records import read_export


def sample_size(unread: int, found: int, target: float, confidence: float) -> int:
    """The smallest sample that shows recall to be on target if it holds no relevant record."""
    missing = min(too_many_missing(found, target), unread)
    return bisect_left(
        range(unread), True, key=lambda n: hypergeom.pmf(0, unread, missing, n) <= 1 - confidence
    )


def upper_bound(unread: int, size: int, hits: int, confidence: float) -> int:
    """The most relevant records that `unread` can hold, given `hits` in a sample of `size`.

    It includes the hits. Any greater number makes so few hits rarer than 1 - `confidence`.
    """
    counts = range(hits, unread - (size - hits) + 1)
    rejected = bisect_left(
        counts, True, key=lambda k: hypergeom.cdf(hits, unread, k, size) <= 1 - confidence
    )
    return counts[rejected - 1]


def draw(records: pd.DataFrame, seed: int) -> Ints:
    """The unread records' positions in random order. A sample is the first so many.

    The order depends on their titles too, so a sample from another export will not match.
    """
    unread = records[records["label"].isna()]
    return generator(seed, *unread["title"]).permutation(unread.index.to_numpy())


def read_labels(path: str | PathLike[str], drawn: Ints, size: int) -> pd.Series:
    """The audit's labels by record position, if the file is the whole sample that was drawn."""
    sample, others = read_export(path, {})
    name = Path(path).name
    cells = others.loc[:, others.columns.str.lower() == "record"]
    if cells.shape[1] != 1:
        raise InputError(f"{name} has no 'record' column. Fill in the audit sample, and give that.")
    digits = cells.iloc[:, 0].str.replace(r"[.,]0{1,2}$|[.,\s']", "", regex=True)
    positions = pd.to_numeric(digits, errors="coerce").to_numpy() - 1
    if len(sample) < size or not np.array_equal(np.sort(positions), np.sort(drawn[: len(sample)])):
        raise InputError(
            f"{name} is not the sample of {size} records that this export, target and seed give. "
            "Keep all its rows, and use the export and the settings that it was drawn with."
        )
    blank = sample["label"].isna().to_numpy()
    if blank.any():
        raise InputError(
            f"{name}: {blank.sum()} records have no decision, such as record "
            f"{positions[blank][0] + 1:.0f}. The bound needs a 1 or a 0 for every one."
        )
    return sample["label"].set_axis(positions.astype(int))
