"""From a file to rows of text cells: CSV and TSV, xlsx, RIS and MEDLINE, gzipped or not."""

import csv
import gzip
import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import charset_normalizer
import openpyxl
import rispy
from Bio import Medline

from sldal.errors import InputError

MAX_BYTES = 400_000_000
MAX_RECORDS = 250_000
MAX_CELLS = 20_000_000
_HEADER_WITHIN = 50
_TOO_BIG = (
    f"it is past the limit of {MAX_BYTES // 10**6} MB unpacked, {MAX_RECORDS:,} records or "
    f"{MAX_CELLS:,} cells. Export fewer records, or only titles, abstracts and decisions."
)

Row = tuple[int, list[str]]  # the number a person would look for, and the cells
HeaderScore = Callable[[list[str]], int]  # how well cells serve as the header; 0 is not at all


@dataclass
class Table:
    """A header and the non-empty rows below it. `unit` is what the rows' numbers count."""

    header: list[str]
    rows: list[Row]
    unit: str
    encoding: str | None = None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.header) * len(self.rows) > MAX_CELLS:
            raise InputError(_TOO_BIG)


def read_table(path: Path, score: HeaderScore, encoding: str | None = None) -> Table:
    """Read a file by its content, since tools name their exports freely."""
    data = _unpack(path)
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, score)
    if not encoding:
        guess = charset_normalizer.from_bytes(data).best()
        if guess is None:
            raise InputError("it is not text or xlsx. Save it as CSV, xlsx, RIS or MEDLINE.")
        encoding = guess.encoding

    def lines() -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
        return (line.lstrip("\ufeff") for line in text)

    try:
        opening = list(islice(lines(), _HEADER_WITHIN))
    except (LookupError, UnicodeError):
        raise InputError(f"{encoding!r} is not its encoding. Try utf-8 or cp1252.") from None
    if any(line.startswith("TY  -") for line in opening):
        table = _ris(lines)
    elif any(line.startswith("PMID-") for line in opening):
        table = _medline(lines)
    else:
        table = _delimited(lines, score)
    table.encoding = encoding
    return table


def _unpack(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(_TOO_BIG)
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            data = source.read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("the gzip file is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a file you can read.") from None
    if len(data) > MAX_BYTES:
        raise InputError(_TOO_BIG)
    return data


def _filled(rows: Iterable[Row]) -> list[Row]:
    """The rows that hold anything, within the limits."""
    kept, size = [], 0
    for number, cells in rows:
        size += len(cells) or 1
        if any(cells := [cell.strip() for cell in cells]):
            kept.append((number, cells))
        if size > MAX_CELLS or len(kept) > MAX_RECORDS + 1:
            raise InputError(_TOO_BIG)
    return kept


def _best_header(rows: Iterable[Row], score: HeaderScore) -> tuple[int, int, int]:
    """(score, filled cells, -number) of the opening row that looks most like a header."""
    opening = islice(rows, _HEADER_WITHIN)
    return max(((score(c), sum(map(bool, c)), -n) for n, c in opening), default=(0, 0, 0))


def _no_header(cells: list[str]) -> InputError:
    return InputError(
        f"no title, abstract or text column was found (it starts {' | '.join(cells)[:120]!r}). "
        "Head a column 'title' or 'abstract', or name yours as title_column or abstract_column."
    )


def _delimited(lines: Callable[[], Iterator[str]], score: HeaderScore) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    opening = list(enumerate(islice(lines(), _HEADER_WITHIN), 1))
    (points, _, number), separator = max(
        (_best_header(((n, _split(line, s)) for n, line in opening), score), s) for s in ",;\t"
    )
    if not points:
        raise _no_header([line.strip() for _, line in opening[:1]])
    (_, header), *rows = _filled(_csv_rows(lines(), separator, -number))
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"line {number} has {len(cells)} cells, but the header has {len(header)}. "
                f"Put quotes around text that holds {separator!r}, or head the extra column."
            )
    return Table(header, rows, "line")


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _csv_rows(lines: Iterator[str], separator: str, first: int) -> Iterator[Row]:
    latest, width = "", 0
    remembered = (latest := line for line in islice(lines, first - 1, None))
    reader = csv.reader(remembered, delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        number = first + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Some tools quote nothing, so a title may read: "Nudging" doctors.
            cells = latest.split(separator)
            one_line = first + reader.line_num == number + 1
            if not one_line or len(cells) != width or any(c.count('"') % 2 for c in cells):
                raise InputError(
                    f"the row that starts on line {number} has an unclosed quote, which would "
                    'swallow what follows. Close it, and write a quote inside text as "".'
                ) from None
        width = width or len(cells)
        yield number, cells


def _workbook(data: bytes, score: HeaderScore) -> Table:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise InputError(_TOO_BIG)
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            names = [sheet.title for sheet in _open(data, True).worksheets]
            headers = {name: _best_header(_sheet_rows(data, name), score) for name in names}
            name = max(names, key=lambda name: headers[name][0])
            rows = _filled(_sheet_rows(data, name))
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError("it is no readable xlsx file. Export it again as xlsx or CSV.") from None
    points, _, number = headers[name]
    if not points:
        raise _no_header(rows[0][1] if rows else [])
    (_, header), *rows = [row for row in rows if row[0] >= -number]
    header += [""] * (max((len(cells) for _, cells in rows), default=0) - len(header))
    table = Table(header, rows, "row")
    if others := [other for other in names if other != name and headers[other][0]]:
        table.warnings.append(
            f"Only the sheet {name!r} was read, not {', '.join(map(repr, others))}. "
            "The whole pool must be on one sheet."
        )
    return table


def _open(data: bytes, values: bool) -> openpyxl.Workbook:
    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)


def _sheet_rows(data: bytes, name: str) -> Iterator[Row]:
    """A formula gives its saved value. Without one it is most likely text that starts with =."""
    sheets = [_open(data, values)[name] for values in (True, False)]
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers understate them, which would drop rows
    for number, pairs in enumerate(zip(sheets[0].rows, sheets[1].values, strict=True), 1):
        cells = [
            typed if cell.value is None and cell.data_type != "str" else cell.value
            for cell, typed in zip(*pairs, strict=True)
        ]
        while cells and cells[-1] is None:  # formatting alone can reach far to the right
            cells.pop()
        yield number, ["" if value is None else str(value) for value in cells]


def _ris(lines: Callable[[], Iterator[str]]) -> Table:
    # LB is free text, and must not be taken for a decision column by its name.
    names = rispy.TAG_KEY_MAPPING | {"LB": "tags"}
    starts, ends = _count(lines(), "TY  -"), _count(lines(), "ER  -")
    parser = rispy.RisParser(mapping=names, list_tags=list(names), delimiter_tags_mapping={})
    entries = parser.parse_lines(lines())
    if not starts == ends == len(entries):
        raise InputError(
            f"{starts} RIS records start (TY) but {ends} end (ER), so it is damaged or cut short. "
            "Export it again."
        )
    for entry in entries:
        entry.update(entry.pop("unknown_tag", {}))
    return _tagged(entries, ("title", "primary_title"), ("abstract", "notes_abstract"))


def _medline(lines: Callable[[], Iterator[str]]) -> Table:
    starts = _count(lines(), "PMID-")
    try:
        entries = [entry for entry in Medline.parse(lines()) if "PMID" in entry]
    except KeyError:
        entries = []
    if starts != len(entries):
        raise InputError(f"its {starts} MEDLINE records run together. Export it again.")
    return _tagged(entries, ("TI", "BTI"), ("AB", "OAB"))


def _count(lines: Iterator[str], tag: str) -> int:
    count = sum(line.startswith(tag) for line in lines)
    if count > MAX_RECORDS:
        raise InputError(_TOO_BIG)
    return count


def _tagged(entries: list[dict], titles: tuple[str, ...], abstracts: tuple[str, ...]) -> Table:
    """One column per tag. A merged export may hold its titles under different tags."""

    def text(value: str | list[str], joint: str) -> str:
        return value if isinstance(value, str) else joint.join(filter(None, value))

    records = []
    for entry in entries:
        record = {}
        for name, tags in (("title", titles), ("abstract", abstracts)):
            tag = next((tag for tag in tags if any(entry.get(tag, ""))), tags[0])
            record[name] = text(entry.pop(tag, ""), " ")
        records.append({tag: text(value, "; ") for tag, value in entry.items()} | record)
    header = list(dict.fromkeys(tag for record in records for tag in record))
    rows = [(n, [record.get(tag, "") for tag in header]) for n, record in enumerate(records, 1)]
    return Table(header, rows, "record")
