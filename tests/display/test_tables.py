import pandas as pd
import pytest

from sldal.display import tables
from sldal.display.plots import base, cause, paper
from sldal.files import slug


def test_paper_table_holds_means_over_topics_then_sizes(small):
    table = tables.paper_table(tables.with_runaways(small), "ALvUS")
    own = small.metrics.query("policy == 'Rand(US)' and method == 'sld'")
    column = table["Rand(US) post-SLD"]
    assert column[80, "1 - Brier"] == pytest.approx(1 - own.query("size == 80")["brier"].mean())
    assert column["mean", "F1"] == pytest.approx(own["f1"].mean())


def pairs(policy, size, changes):
    topics = [f"t{i}" for i in range(len(changes))]
    table = pd.DataFrame({"topic": topics, "pre": 0.01, "post": [0.01 + c for c in changes]})
    return table.assign(policy=policy, size=size)


def test_one_runaway_flips_the_mean_but_not_the_median():
    row = tables.paired_changes(pairs("ALvRS", 10, [-0.001] * 9 + [0.509])).iloc[0]
    assert row[["mean change", "median change", "helped"]].tolist() == pytest.approx([50, -1, 0.9])
    assert row["95% low"] < 0 < row["95% high"]


def test_claims_are_judged_by_size():
    cases = [("ALvRS", 1, 1), ("Rand(RS)", 1, -1), ("ALvRS", 2, 1), ("Rand(RS)", 2, 1)]
    held = tables.claims(pd.concat(pairs(p, size, [c / 1000]) for p, size, c in cases))
    assert held.to_numpy().tolist() == [[True, True, True], [True, False, False]]


def test_users_text_stays_text(tmp_path):
    name = r"=$\bad{_&%/../x$"
    shares = pd.Series([0.5], pd.Index([name], name="topic"))
    tables.save(shares.to_frame("share"), tmp_path, "t")
    assert pd.read_csv(tmp_path / "tables/t.csv")["topic"][0] == f"'{name}"
    assert r"=\$\textbackslash bad\{\_\&\%/../x\$" in (tmp_path / "tables/t.tex").read_text()
    base.save(paper.prevalence(shares), tmp_path, name)
    assert sorted(path.suffix for path in (tmp_path / "figures").iterdir()) == [".pdf", ".png"]
    assert slug("a/b") != slug("a:b")


def test_figures_draw_the_means_of_the_tables(small):
    by_run = tables.brier_pairs(tables.with_runaways(small))
    for ax in paper.finding(by_run, "Reuters").axes:
        means = by_run[by_run["policy"] == ax.get_title()].groupby("size")["post"].mean()
        assert ax.lines[1].get_ydata() == pytest.approx(means.to_numpy())
    metrics = tables.with_recall_error(small.metrics)
    for ax in cause.methods(metrics).axes[:4]:
        own = metrics[(metrics["policy"] == ax.get_title()) & (metrics["method"] == "raw")]
        assert ax.lines[0].get_ydata() == pytest.approx(
            own.groupby("size")["brier"].mean().to_numpy()
        )
