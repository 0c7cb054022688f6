import json
from math import comb

import numpy as np
import pandas as pd
import pytest
from buscarpy import calculate_h0

import sldal
from sldal.screening import audit
from sldal.study.simulation import simulate_review


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """A review read well past its last find."""
    path = tmp_path_factory.mktemp("review") / "export.csv"
    simulate_review(path, "crude", size=1000, read=600)
    return pd.read_csv(path)


@pytest.fixture
def assess(tmp_path):
    def assess(table, **options):
        table.to_csv(tmp_path / "export.csv", index=False)
        return sldal.assess_review(tmp_path / "export.csv", **options)

    return assess


def cut(export, read):
    early = export["screening_order"] <= read
    return export.assign(
        label=export["label"].where(early), screening_order=export["screening_order"].where(early)
    )


def test_estimate_and_advice_with_the_order(assess, export):
    early = assess(cut(export, 50)).summary
    left = export["label"].sum() - early["relevant"]
    assert early["advice"] == "continue" and left > 5
    assert early["remaining"]["low"] <= left <= early["remaining"]["high"]
    review = assess(export, target_recall=0.8)
    labels = export.dropna(subset="label").sort_values("screening_order")["label"].to_numpy(int)
    assert review.summary["advice"] == "stop"
    assert review.summary["stopping"]["cmh_p"] == pytest.approx(calculate_h0(labels, 1000, 0.8))
    records = review.records
    assert records["title"].equals(export["title"]) and records["probability"].between(0, 1).all()
    total = review.summary["relevant"] + review.summary["remaining"]["estimate"]
    assert records["probability"].sum() == pytest.approx(total)


def test_file_order_changes_nothing_and_never_gives_a_stop(assess, export):
    table = cut(export, 300).drop(columns="screening_order")
    as_sorted = table.iloc[np.argsort(-table["label"].fillna(0.5).to_numpy(), kind="stable")]
    reviews = [assess(own, target_recall=0.8) for own in (table, as_sorted)]
    assert [review.summary["advice"] for review in reviews] == ["unknown", "unknown"]
    assert (
        "screening order" in reviews[0].summary["reason"]
        and "audit" in reviews[0].summary["reason"]
    )
    assert reviews[0].summary["remaining"] == reviews[1].summary["remaining"]
    first, second = (review.records.groupby("abstract")["probability"].sum() for review in reviews)
    pd.testing.assert_series_equal(first, second)


@pytest.mark.parametrize("unread_at", [0.5, -1])
def test_a_row_number_is_not_a_screening_order(assess, export, unread_at):
    table = export.iloc[np.argsort(-export["label"].fillna(unread_at).to_numpy(), kind="stable")]
    summary = assess(table.assign(screening_order=range(1000)), target_recall=0.8).summary
    assert summary["advice"] != "stop" and summary["stopping"] is None
    assert "not taken for the screening order" in summary["warnings"][0]


def test_an_open_order_is_read_in_the_least_favourable_way(assess, export):
    table = export.sort_values("label", ascending=False)
    same_day = table["screening_order"] * 0
    untimed = table["screening_order"].where(table["label"] == 0)
    for order in (same_day, untimed):
        assert (
            assess(table.assign(screening_order=order), target_recall=0.8).summary["advice"]
            == "continue"
        )


def test_likely_unread_records_veto_a_stop(assess, export):
    lookalikes = pd.concat([export.query("label == 1")[["title", "abstract"]]] * 2)
    summary = assess(pd.concat([export, lookalikes]), target_recall=0.8).summary
    assert summary["stopping"]["earned_odds_p"] < 0.05 and summary["advice"] == "continue"


def test_audit_arithmetic_against_counting():
    def tail(hits, relevant, size):
        return sum(
            comb(relevant, k) * comb(60 - relevant, size - k) for k in range(hits + 1)
        ) / comb(60, size)

    for size, hits in [(1, 0), (10, 0), (10, 3), (25, 1), (10, 10), (60, 4)]:
        expected = max(r for r in range(61) if tail(hits, r, size) > 0.05)
        assert audit.upper_bound(60, size, hits, 0.95) == expected
    # With 20 found, 6 more would put recall under 0.8.
    assert audit.sample_size(60, 20, 0.8, 0.95) == next(
        n for n in range(61) if tail(0, 6, n) <= 0.05
    )


def test_audit_round_trip(assess, export, tmp_path):
    table, options = (
        export.drop(columns="screening_order"),
        {"out_dir": tmp_path / "out", "target_recall": 0.9},
    )
    first = assess(table, **options).summary
    path = tmp_path / "out" / "audit_sample.csv"
    sample = pd.read_csv(path)
    assert len(sample) == first["audit"]["size"] and sample["label"].isna().all()
    assert export["label"][sample["record"] - 1].isna().all()

    def audited(sample):
        sample.to_csv(path, index=False, sep=";")
        return assess(table, audit_file=path, **options).summary

    passed = audited(sample.assign(label="no").sort_values("title"))
    assert passed["advice"] == "stop" and passed["audit"]["recall_low"] >= 0.9
    assert passed["unlabelled"] == 400 - len(sample)
    failed = audited(sample.assign(label=(sample.index < 3).astype(int)))
    assert failed["advice"] == "continue" and failed["relevant"] == first["relevant"] + 3
    for bad, message in [
        (sample, "have no decision"),
        (sample.assign(label=0)[1:], "is not the sample"),
        (sample.assign(label=0, record=sample["record"] + 1), "is not the sample"),
    ]:
        with pytest.raises(sldal.InputError, match=message):
            audited(bad)
    labelled = path.read_bytes()
    assert assess(table, **options).summary["audit"]["file"] == "audit_sample_2.csv"
    assert path.read_bytes() == labelled


def test_warnings(assess, export):
    table = cut(export, 8)
    twin = table.query("label == 1").head(1).assign(label=0, screening_order=9)
    table = pd.concat(
        [table.assign(abstract=table["abstract"].where(table["label"].notna())), twin]
    )
    warnings = " ".join(assess(table).summary["warnings"])
    assert all(text in warnings for text in ("Too few relevant", "conflicting", "no abstract"))
    assert assess(export).summary["warnings"] == []


@pytest.mark.parametrize("labels", [[0, 0, 0], [1, 0, 0], [1, 1, 1]])
def test_too_few_to_train_on(assess, export, tmp_path, labels):
    table = export[["title"]].assign(label=pd.Series(labels))
    summary = assess(table, out_dir=tmp_path / "out").summary
    assert summary["advice"] == "continue" and summary["remaining"]["high"] > 500
    assert "Too few" in summary["warnings"][0]


def test_refusals(assess, export):
    for table, options, message in [
        (export.dropna(subset="label"), {}, "no unread records. Export the whole pool"),
        (export.assign(label=None), {}, "no decisions. Export the whole pool"),
        (export, {"target_recall": 95}, "target_recall must be"),
    ]:
        with pytest.raises(sldal.InputError, match=message):
            assess(table, **options)


def test_outputs_keep_text_as_text(assess, export, tmp_path):
    nasty = '=HYPERLINK("x") <script>alert(1)</script> $\\frac$ {{ 1 + 1 }}'
    table = export.assign(
        title=export["title"].where(export["label"].notna(), nasty), probability="@x"
    )
    review, out = assess(table, out_dir=tmp_path / "out"), tmp_path / "out"
    assert json.loads((out / "summary.json").read_text("utf-8")) == review.summary
    written = pd.read_csv(out / "records.csv")
    assert len(written) == 1000 and (written["title"] == f"'{nasty}").sum() == 400
    assert set(written["input_probability"]) == {"'@x"}
    assert set(pd.read_csv(out / "audit_sample.csv")["title"]) == {f"'{nasty}"}
    html = (out / "report.html").read_text("utf-8")
    assert (
        "<script" not in html
        and "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{ 1 + 1 }}" in html
    )
    assert "600 of 1,000 records" in (out / "methods.txt").read_text("utf-8")


def test_the_input_is_never_written_to(export, tmp_path):
    for name in ("records.csv", "audit_sample.csv"):
        export.to_csv(tmp_path / name)
    before = (tmp_path / "records.csv").read_bytes()
    with pytest.raises(sldal.InputError, match="is your input file"):
        sldal.assess_review(tmp_path / "records.csv", out_dir=tmp_path)
    assert (tmp_path / "records.csv").read_bytes() == before
    sldal.assess_review(tmp_path / "audit_sample.csv", out_dir=tmp_path)
    assert (tmp_path / "audit_sample.csv").read_bytes() == before


def test_rising_finds_veto_a_stop(assess, export):
    """The same decisions, with the finds moved to just past the middle of the screening."""
    order = export["screening_order"] + 310 * export["label"]
    summary = assess(export.assign(screening_order=order), target_recall=0.8).summary
    assert summary["stopping"]["cmh_p"] < 0.05 and summary["advice"] == "continue"
    assert "worse than random" in summary["reason"]


def test_sampling_the_unread_records_barely_moves_the_estimate(assess, export, monkeypatch):
    whole = assess(cut(export, 50)).summary["remaining"]["estimate"]
    monkeypatch.setattr("sldal.methods.classifier._UNREAD_SAMPLE", 300)
    sampled = assess(cut(export, 50)).summary["remaining"]["estimate"]
    assert sampled != whole and sampled == pytest.approx(whole, rel=0.35)
