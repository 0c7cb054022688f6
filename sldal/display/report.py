"""A review's output folder: the summary, the records, the audit sample and the HTML report."""

import base64
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from sldal.errors import InputError
from sldal.files import spreadsheet, write, write_json
from sldal.reading.records import read_records
from sldal.screening.advice import percent
from sldal.screening.review import Review

_OUTPUTS = ["summary.json", "records.csv", "methods.txt", "progress.png", "report.html"]


def methods_paragraph(summary: dict[str, Any]) -> str:
    """What was done and found, in words that can go into a paper."""
    remaining, recall, tests, audit = (
        summary[k] for k in ("remaining", "recall", "stopping", "audit")
    )
    level, target = percent(summary["confidence"]), percent(summary["target_recall"])
    model = (
        "a linear SVM on tf-idf features of titles and abstracts, recalibrated for the bias of "
        "prioritised screening"
        if summary["other_estimates"]
        else "the share of relevant records so far, as no classifier could be trained"
    )
    text = (
        f"We screened {summary['relevant'] + summary['irrelevant']:,} of {summary['records']:,} "
        f"records and judged {summary['relevant']:,} relevant. With sldal "
        f"{summary['sldal_version']}, from {model}, we estimated that {remaining['estimate']:,.1f} "
        f"relevant records remained among the other {summary['unlabelled']:,} (approximate {level} "
        f"interval {remaining['low']:,} to {remaining['high']:,}), a recall of "
        f"{percent(recall['estimate'])} ({percent(recall['low'])} to {percent(recall['high'])})."
    )
    if tests:
        text += (
            f" Against the hypothesis of a recall below {target}, the test of Callaghan and "
            f"Müller-Hansen (2020) gave p = {tests['cmh_p']:.3g}. sldal's earned-odds variant, "
            "which is calibrated by simulation and not peer reviewed, gave "
            f"p = {tests['earned_odds_p']:.3g} at odds of {tests['odds']:.1f}."
        )
    if audit["recall_low"] is not None:
        text += (
            f" The screened records include a random audit sample of {audit['size']:,} of those "
            f"then unread, which held {audit['relevant']} relevant. By the exact hypergeometric "
            f"bound, at most {audit['remaining_high']:,} remained and recall was at least "
            f"{percent(audit['recall_low'])} (one-sided, {level} confidence)."
        )
    elif not tests:
        text += " No stopping test was made, as there was neither a screening order nor an audit."
    return text


def likeliest(review: Review, count: int = 20) -> pd.DataFrame:
    """The unread records that are most likely relevant."""
    unread = review.records[review.records["label"].isna()]
    top = unread.nlargest(count, "probability")
    title = top["title"].where(top["title"] != "", top["abstract"].str[:150])
    return top[["record", "probability"]].assign(title=title)


def write_report(review: Review, folder: Path, inputs: list[Path]) -> None:
    """Write the output files, none of which may be one of the `inputs`."""
    from sldal.display.plots import base  # matplotlib is slow to import
    from sldal.display.plots import review as plots

    for path in (folder / name for name in _OUTPUTS):
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError(f"The output {path} is your input file. Choose another out_dir.")
    summary = review.summary
    if summary["audit"]["recall_low"] is None:
        names = (folder / f"audit_sample{f'_{n}' if n > 1 else ''}.csv" for n in count(1))
        sample = next(path for path in names if not _holds_work(path))
        write(sample, "\ufeff" + spreadsheet(review.audit_sample))
        summary["audit"]["file"] = sample.name
    picture = base.render(plots.progress(review), "png")
    page = Environment(loader=PackageLoader("sldal", "data"), autoescape=True)
    page.filters["percent"] = percent
    html = page.get_template("report.html").render(
        summary, picture=base64.b64encode(picture).decode(), likeliest=likeliest(review)
    )
    # The byte-order mark is what tells Excel that a CSV is UTF-8.
    write(folder / "records.csv", "\ufeff" + spreadsheet(review.records))
    write(folder / "methods.txt", summary["methods"] + "\n")
    write(folder / "progress.png", picture)
    write(folder / "report.html", html)
    write_json(folder / "summary.json", summary)


def _holds_work(path: Path) -> bool:
    """Whether someone has begun to label the sample at `path`."""
    try:
        return path.exists() and bool(read_records(path)["label"].notna().any())
    except InputError:
        return True
