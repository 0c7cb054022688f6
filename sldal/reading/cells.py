"""What the cells of an export mean: decisions, and the screening order."""

import re
import warnings
from collections.abc import Iterable
from urllib.parse import unquote

import pandas as pd

from sldal.errors import InputError

# NA, NaN and NaT are how R and pandas write a blank.
BLANKS = {"", "undecided", "not_seen", "na", "n/a", "nan", "nat"}
_WORDS = (
    dict.fromkeys(["yes", "y", "true", "included", "include", "relevant"], 1)
    | dict.fromkeys(["no", "n", "false", "excluded", "exclude", "irrelevant", "not relevant"], 0)
    | dict.fromkeys(["maybe", "conflict", *BLANKS])
)
_ASREVIEW = re.compile(r"ASReview_(relevant|irrelevant|not_seen)", re.IGNORECASE)
_RAYYAN = re.compile(r"RAYYAN-INCLUSION:\s*\{(.*?)\}", re.IGNORECASE | re.DOTALL)
_VOTE = re.compile(r'(?:=>|":)\s*"+([^"]*)"')
_TAG = re.compile(r"(?:^|[;|\n])\s*((?:in|ex)cluded?|(?:ir)?relevant|maybe)\s*(?=$|[;|\n])", re.I)
TIME_IN_NOTE = r'(?i)asreview_time:\s*"?([^";<\n]+)'
_DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b"


def decision(votes: Iterable[str], where: str) -> int | None:
    """1 or 0 if all the non-blank `votes` say so, else None."""
    seen: set[int | None] = set()
    for vote in filter(None, votes):
        word = vote.strip().casefold()
        if re.fullmatch(r"1([.,]0*)?(e\+?0+)?|0([.,]0*)?(e[+-]?\d+)?", word):
            seen.add(int(word[0]))
        elif word in _WORDS:
            seen.add(_WORDS[word])
        else:
            raise InputError(
                f"{where} has the decision {vote[:40]!r}. Use 1 or 0, yes or no, included or "
                "excluded, or a blank if undecided; or name another column as label_column."
            )
    return seen.pop() if len(seen) == 1 else None


def votes_in_note(note: str) -> list[str]:
    """The decisions in a note or a list of tags. ASReview's marks outrank an earlier import's."""
    rayyan = [vote for block in _RAYYAN.findall(note) for vote in _VOTE.findall(block)]
    return _ASREVIEW.findall(note) or rayyan or _TAG.findall(note)


def doi(cell: str) -> str:
    """The DOI (digital object identifier) in a cell, bare and in lower case, or ""."""
    found = re.search(r"\b10\.\d{4,9}/\S+", unquote(cell).lower())
    return found[0].rstrip(".,;/") if found else ""


def screening_order(cells: pd.Series, day_first: bool | None) -> pd.Series:
    """Ranks from 1 for numbers or times; equal values share a rank, and blanks have none.

    The index of `cells` says where each one stands in the file.
    """
    given = cells[~cells.str.casefold().isin(BLANKS)]
    if given.str.fullmatch(r"\d{1,3}([.,\s']\d{3})*").all():
        numbers = pd.to_numeric(given.str.replace(r"\D", "", regex=True))
    else:
        numbers = pd.to_numeric(given.str.replace(",", "."), errors="coerce")
    values = numbers if numbers.notna().mean() > 0.5 or given.empty else _times(given, day_first)
    if values.isna().any():
        where = values.isna().idxmax()
        raise InputError(
            f"{where} has the screening order {given[where][:40]!r}. Use numbers throughout, or "
            "times such as 2025-04-23 18:24:19; or name another column as order_column."
        )
    return values.rank(method="min").reindex(cells.index).astype("Int64")


def _times(cells: pd.Series, day_first: bool | None) -> pd.Series:
    """Read 03/04/2025 both ways, and refuse to guess if that changes the order."""
    parts = cells.str.extract(_DAY_AND_MONTH)[[0, 1]].astype(float)
    possible = [first for first in (True, False) if not (parts[int(first)] > 12).any()]
    readings = []
    for first in possible if day_first is None else [day_first]:
        spelt = cells.str.replace(_DAY_AND_MONTH, lambda m, f=first: _iso(m, f), regex=True)
        with warnings.catch_warnings(action="ignore"):
            readings.append(pd.to_datetime(spelt, format="mixed", utc=True, errors="coerce"))
    if not readings or not readings[0].rank().equals(readings[-1].rank()):
        where = (parts[0].notna() & (parts[0] != parts[1])).idxmax()
        raise InputError(
            f"{where} has the ambiguous date {cells[where]!r}: the screening order depends on "
            "whether day or month comes first. Set day_first, or write dates as 2025-04-23."
        )
    return readings[0]


def _iso(date: re.Match[str], day_first: bool) -> str:
    month, day = (date[2], date[1]) if day_first else (date[1], date[2])
    return f"{date[3] if len(date[3]) == 4 else '20' + date[3]}-{month:0>2}-{day:0>2}"
