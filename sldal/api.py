"""The public calls that join a result to its display."""

from os import PathLike
from pathlib import Path

from sldal.display.report import methods_paragraph, write_report
from sldal.screening.review import Review, assess


def assess_review(
    path: str | PathLike[str],
    target_recall: float = 0.95,
    confidence: float = 0.95,
    out_dir: str | PathLike[str] | None = None,
    *,
    audit_file: str | PathLike[str] | None = None,
    seed: int = 42,
    title_column: str | None = None,
    abstract_column: str | None = None,
    label_column: str | None = None,
    order_column: str | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
) -> Review:
    """Estimate what remains in the export at `path`, and advise whether to stop.

    With an `out_dir`, also writes the report and an audit sample there. `audit_file` is that
    sample with its labels filled in. The other options are those of `read_records`.
    """
    named = {
        "title": title_column,
        "abstract": abstract_column,
        "label": label_column,
        "order": order_column,
    }
    review = assess(path, target_recall, confidence, audit_file, seed, named, encoding, day_first)
    review.summary["methods"] = methods_paragraph(review.summary)
    if out_dir is not None:
        inputs = [Path(str(file)).expanduser() for file in (path, audit_file) if file]
        write_report(review, Path(str(out_dir)).expanduser(), inputs)
    return review
