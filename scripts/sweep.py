"""Run notebook 03 over a grid with papermill, and gather the metrics into one table.

    python scripts/sweep.py [OUT_DIR]

Edit GRID and FIXED to make it yours. Running it again resumes.
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
import papermill

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "03_sld_analysis.ipynb"
GRID = {"classifier": ["svm", "logistic"], "batch_size": [50, 100], "seed": [1, 2]}
FIXED = {"topics": "crude,ship,corn,sugar,coffee", "sizes": "200,400"}

out = Path(sys.argv[1] if sys.argv[1:] else "sweep")
parts = []
for values in product(*GRID.values()):
    point = dict(zip(GRID, values, strict=True))
    folder = out / "_".join(map(str, values))
    folder.mkdir(parents=True, exist_ok=True)  # papermill does not make it
    parameters = FIXED | point | {"out_dir": str(folder)}
    papermill.execute_notebook(NOTEBOOK, folder / NOTEBOOK.name, parameters)
    parts.append(pd.read_csv(folder / "metrics.csv").assign(**point))

table = pd.concat(parts, ignore_index=True)
table.to_csv(out / "sweep.csv", index=False)
print(table.pivot_table("brier", ["classifier", "batch_size", "policy"], "method"))
