"""Small made-up reviews, which the tests of screening and of the benchmark share."""

import numpy as np
import pandas as pd

_WORDS = np.array(
    [a + b + c for a in "bdfklmprst" for b in "aeiou" for c in ("nk", "lp", "rt", "sk")]
)


def pool(size=400, relevant=40, seed=0):
    """Records with their `truth`. Relevant ones favour ten words, and some others do a little."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(size) < relevant).astype(int)
    pull = np.where(truth, rng.uniform(0.15, 0.5, size), rng.exponential(0.03, size))

    def text(count, share):
        picks = np.where(
            rng.random(count) < share, rng.integers(0, 10, count), rng.integers(10, 200, count)
        )
        return " of the ".join(map(" ".join, _WORDS[picks].reshape(-1, 4)))

    titles, abstracts = [text(8, p) for p in pull], [text(28, p) for p in pull]
    table = pd.DataFrame({"title": titles, "abstract": abstracts, "truth": truth})
    return table.assign(rank=pd.Series(-pull - rng.normal(0, 0.03, size)).rank().astype(int))


def export(records, read, ordered=True):
    """As a tool would export `records` once the first `read` of the ranking are screened."""
    done = records["rank"] <= read
    table = records.drop(columns=["truth", "rank"]).assign(label=records["truth"].where(done))
    return table.assign(screening_order=records["rank"].where(done)) if ordered else table
