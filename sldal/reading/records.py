"""The records of a review: which columns hold their text, decisions and screening order."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

from sldal.errors import InputError, unknown
from sldal.reading.cells import BLANKS, TIME_IN_NOTE, decision, doi, screening_order, votes_in_note
from sldal.reading.formats import Table, read_table

# Best first. asreview_ranking is left out on purpose: it is not the screening order.
_NAMES = {
    "title": "title primary_title document_title article_title item_title record_title ti t1",
    "abstract": "abstract abstract_note notes_abstract abstract_text ab n2 text",
    "label": "asreview_label final_included included label_included included_label included_final "
    "included_flag include label decision screening_decision final_decision relevant relevance "
    "inclusion label_abstract_screening",
    "order": "asreview_time screening_order screen_order review_order labeling_time screened_at "
    "screening_time screening_date date_screened decision_time decision_date order",
}
_NOTES = "notes note research_notes n1 tags tag manual_tags labels keywords".split()


def read_records(
    path: str | PathLike[str],
    *,
    title_column: str | None = None,
    abstract_column: str | None = None,
    label_column: str | None = None,
    order_column: str | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, RIS or MEDLINE export, one row per record.

    The columns are `title`, `abstract`, `label` (1, 0 or NA) and `order` (the rank in screening
    order, or NA). `attrs` says which `columns` and `encoding` were used, and holds `warnings`.
    Name a column to override the choice. `day_first` settles dates such as 03/04/2025.
    """
    named = (title_column, abstract_column, label_column, order_column)
    records, _ = read_export(path, dict(zip(_NAMES, named, strict=True)), encoding, day_first)
    return records[list(_NAMES)]


def read_export(
    path: str | PathLike[str],
    named: dict[str, str | None],
    encoding: str | None = None,
    day_first: bool | str | None = None,
    relevant_values: object = None,
    irrelevant_values: object = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records as `read_records` gives them, and the file's other columns as text."""
    chosen = {role: str(name) for role, name in named.items() if name not in (None, "")}
    wanted = {role: names.split() for role, names in _NAMES.items()}
    wanted |= {role: [_plain(name)] for role, name in chosen.items()}
    flags = {"none": None, "true": True, "false": False}
    if str(day_first).lower() not in flags:
        raise unknown("day_first", day_first, ["true", "false"])

    def score(cells: list[str]) -> int:
        plain = {_plain(cell) for cell in cells if len(cell) < 200}
        has = {role for role in _NAMES if plain & {*wanted[role], *_NAMES[role].split()}}
        return len(has) if has & {"title", "abstract"} else 0

    file = Path(str(path)).expanduser()
    try:
        table = read_table(file, score, encoding)
        records, others = _interpret(table, wanted, chosen, flags[str(day_first).lower()])
        records.attrs |= {"tool": None, "name": file.name, "files": [str(file)]}
        return records, others
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name.strip()


def _interpret(
    table: Table, wanted: dict[str, list[str]], chosen: dict[str, str], day_first: bool | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    header, warnings = table.header, table.warnings
    rows = [row for row in table.rows if row[1] != header]
    if len(rows) < len(table.rows):
        warnings.append(f"Skipped {len(table.rows) - len(rows)} repeats of the header row.")
    if not rows:
        raise InputError("there are no records below the header. Export the whole pool.")
    cells = pd.DataFrame(
        [(row + [""] * len(header))[: len(header)] for _, row in rows],
        index=[f"{table.unit} {number}" for number, _ in rows],
        dtype=object,
    )

    found = {role: _matching(header, names) for role, names in wanted.items()}
    for role, name in chosen.items():
        if not found[role]:
            raise unknown(f"{role}_column", name, filter(None, header))
    used = {role: header[at[0]] if at else None for role, at in found.items()}
    blank = pd.Series("", index=cells.index, dtype=object)
    first = {role: cells[at[0]] if at else blank for role, at in found.items()}
    notes = _matching(header, _NOTES)
    labels, unsettled, used["label"] = _decisions(
        table, cells, found["label"], [] if "label" in chosen else notes
    )
    for i in found["order"][:1] or notes:
        times = cells[i].str.extract(TIME_IN_NOTE)[0]
        if times.notna().any():
            used["order"], first["order"] = header[i], times.fillna("").str.strip()

    def column(names: str) -> pd.Series:
        return next((cells[i] for i in _matching(header, names.split())), blank)

    records = pd.DataFrame(
        {
            "title": first["title"].astype(str),
            "abstract": first["abstract"].astype(str),
            "label": pd.array(labels, dtype="Int64"),
            "order": screening_order(first["order"], day_first),
            "doi": column("doi do").map(doi).astype(str),
            "id": column("record_id id").astype(str),
            "group": column("asreview_group_id").astype(str),
            "prior": column("asreview_prior").isin(["1", "1.0"]),
            "unsettled": unsettled,
        }
    ).reset_index(drop=True)
    records.attrs = {"columns": used, "encoding": table.encoding, "warnings": warnings}
    others = cells.drop(columns=found["title"][:1] + found["abstract"][:1])
    return records, others.rename(columns=dict(enumerate(header))).reset_index(drop=True)


def _matching(header: list[str], names: list[str]) -> list[int]:
    return [i for name in names for i, own in enumerate(header) if _plain(own) == name]


def _decisions(
    table: Table, cells: pd.DataFrame, candidates: list[int], notes: list[int]
) -> tuple[list[int | None], list[bool], str | None]:
    """Each record's label, and its source: the best candidate column or, if blank, the notes."""
    header = table.header
    source = header[candidates[0]] if candidates else None
    # Columns of one name are two reviewers' decisions; another name is another stage's.
    deciding = _matching(header, [_plain(source)]) if source else []
    if passed := [header[i] for i in candidates if i not in deciding]:
        table.warnings.append(
            f"Decisions were read from {source!r}, not {', '.join(map(repr, passed))}. "
            "If that is wrong, set label_column."
        )
    is_note = _plain(source or "") in _NOTES
    votes = [
        [vote for cell in row for vote in _votes(cell, is_note)]
        for row in cells[deciding].to_numpy()
    ]
    if not any(map(any, votes)):
        if marked := [i for i in notes if any(map(votes_in_note, cells[i]))]:
            source = ", ".join(header[i] for i in marked)
            votes = [votes_in_note("\n".join(row)) for row in cells[marked].to_numpy()]
    labels = [decision(row, where) for where, row in zip(cells.index, votes, strict=True)]
    unsettled = [
        label is None and any(vote.casefold() not in BLANKS for vote in row)
        for label, row in zip(labels, votes, strict=True)
    ]
    if any(unsettled):
        table.warnings.append(
            f"{sum(unsettled)} records are marked maybe or have disagreeing decisions, and count "
            "as unread. They are likelier to be relevant than the rest: settle them before you "
            "stop."
        )
    return labels, unsettled, source


def _votes(cell: str, is_note: bool) -> list[str]:
    """In a column of notes, other text is just a note. Elsewhere it has to be a decision."""
    bare = not is_note or re.fullmatch(r"(?i)[01]([.,]0)?|yes|no|true|false", cell)
    return votes_in_note(cell) or ([cell] if bare else [])
