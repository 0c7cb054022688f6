"""Measure the repair, the stopping rules and `assess_review`, as docs/results.md reports them.

python benchmarks/quality.py {repair,stopping,review} DATA [--out DIR]

DATA holds rcv1-sample/ and reviews/*.csv.gz. Tables are printed, and saved under DIR/tables.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import sldal
from sldal.display import tables
from sldal.methods import stopping
from sldal.methods.evaluation import METHODS
from sldal.methods.sampling import CONTROLS, generator
from sldal.study import summaries
from sldal.study.simulation import half_finished, naive_bayes_order

TUNED_ON = ("Appenzeller", "Bannach", "Kitchenham")
ORDERS = {"naive Bayes": 5, "naive Bayes, unbalanced": 2, "random": 2}  # and their seeds


def corpora(data: Path, repeats: int) -> list[tuple[str, dict]]:
    """Each corpus's group and parameters."""
    found = [("Reuters", {}), ("RCV1 sample", {"corpus": data / "rcv1-sample"})]
    for path in sorted(data.glob("reviews/*.csv.gz")):
        corpus = sldal.load_corpus(path)
        parameters = {"corpus": corpus, "batch_size": len(corpus.Y) // 40, "repeats": repeats}
        found.append((screening_group(path), parameters))
    return found


def screening_group(path: Path) -> str:
    """Whether the methods' constants were chosen on this set."""
    return "screening, tuned on" if path.name.startswith(TUNED_ON) else "screening, held out"


def groups(parts: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The rows of each group, and of the screening sets pooled."""
    rows = pd.concat(parts, ignore_index=True)
    pooled = rows[rows["group"].str.startswith("screening")]
    return dict(list(rows.groupby("group", sort=False))) | {"screening, all": pooled}


def repair(data: Path, out: Path) -> dict[str, pd.DataFrame]:
    """Every method on both policies, for topics with 20 or more positives."""
    metrics, intervals = [], []
    for group, parameters in corpora(data, repeats=10):
        experiment = sldal.run_experiment(**parameters, methods=METHODS, out_dir=out)
        for kept, table in ((metrics, experiment.metrics), (intervals, experiment.intervals)):
            kept.append(table[table["policy"].isin(CONTROLS)].assign(group=group))
    big = {g: summaries.with_recall_error(t) for g, t in groups(intervals).items()}
    rare = pd.concat(intervals).query("found + remaining < 20")
    return {
        "repair": pd.concat(
            {
                g: summaries.compare_methods(summaries.with_recall_error(t))
                for g, t in groups(metrics).items()
            }
        ),
        "intervals": pd.concat({g: summaries.coverage(t) for g, t in big.items()}),
        "intervals_rare_topics": summaries.coverage(rare, "group"),
    }


def stop(data: Path, out: Path) -> dict[str, pd.DataFrame]:
    """Every rule on ALvRS reviews that run to the end."""
    stops = [
        sldal.run_reviews(**parameters, n_topics=10, out_dir=out).stops().assign(group=group)
        for group, parameters in corpora(data, repeats=5)
    ]
    return {
        "stopping": pd.concat({g: summaries.compare_rules(t) for g, t in groups(stops).items()})
    }


def one_review(path: Path, kind: str, seed: int) -> tuple[list[dict], list[dict]]:
    """Order a set as another tool would, and assess its exports along the way."""
    records, corpus = sldal.read_records(path), sldal.load_corpus(path)
    y, size = corpus.labels("relevant"), len(records)
    if kind == "random":
        order = generator(seed, "order").permutation(size)
    else:
        order = naive_bayes_order(corpus.X, y, size, seed, balance=kind == "naive Bayes")
    key = {"group": screening_group(path), "order": kind}

    def assess(read: int, target: float) -> dict:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(folder) / "export.csv"
            export.write_text(half_finished(records, y, order[:read]), "utf-8")
            return sldal.assess_review(export, target).summary

    cuts, stops = [], []
    for cut in (0.1, 0.2, 0.4):
        summary = assess(round(cut * size), 0.95)
        found, estimates = summary["relevant"], summary["other_estimates"]
        errors = {
            name: abs(found / (found + value) - found / y.sum()) if found else 0.0
            for name, value in (estimates | {"repaired": summary["remaining"]["estimate"]}).items()
        }
        cuts.append(
            key | summary["remaining"] | errors | {"found": found, "remaining": y.sum() - found}
        )
    ends = [*range(size // 40, size, size // 40), size]
    for target, rule in product((0.8, 0.95), ("CMH", "assess_review")):
        test = stopping.cmh_p_value if rule == "CMH" else stopping.earned_odds_p_value
        for read in ends:
            # The advice cannot be stop while the rule's p-value is high, so skip those exports.
            passed = read == size or test(y[order[:read]], size, target) < 0.05
            if passed and (
                rule == "CMH" or read == size or assess(read, target)["advice"] == "stop"
            ):
                break
        recall = y[order[:read]].sum() / y.sum()
        stops.append(key | {"target": target, "rule": rule, "read": read / size, "recall": recall})
    return cuts, stops


def review(data: Path, out: Path) -> dict[str, pd.DataFrame]:
    """`assess_review` on the screening sets, in orders that are not ours."""
    paths = sorted(data.glob("reviews/*.csv.gz"))
    jobs = [(path, kind, seed) for path in paths for kind, n in ORDERS.items() for seed in range(n)]
    results = Parallel(-1)(delayed(one_review)(*job) for job in jobs)
    cuts, stops = ([pd.DataFrame(result[i]) for result in results] for i in (0, 1))
    estimates, advice = {}, {}
    for group, table in groups(cuts).items():
        errors = table.groupby("order")[["raw", "sld", "repaired"]].mean().add_prefix("error, ")
        estimates[group] = errors.join(summaries.coverage(table, "order"))
    for group, table in groups(stops).items():
        runs = table.assign(reached=table["recall"] >= table["target"]).groupby(
            ["order", "rule", "target"]
        )
        advice[group] = runs.agg(
            runs=("read", "size"),
            read=("read", "mean"),
            most=("read", "max"),
            reached=("reached", "mean"),
        )
    return {"review_estimates": pd.concat(estimates), "review_stops": pd.concat(advice)}


if __name__ == "__main__":
    parts = {"repair": repair, "stopping": stop, "review": review}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results/quality"))
    arguments = parser.parse_args()
    for name, result in parts[arguments.part](arguments.data, arguments.out).items():
        tables.save(
            result.rename_axis([n or "corpus" for n in result.index.names]), arguments.out, name
        )
        print(name, np.round(result, 3).to_string(), sep="\n", end="\n\n")
