"""Run notebook 03 over a grid with papermill, and gather the metrics into one table.

    python scripts/sweep.py [OUT_DIR]

Edit GRID and FIXED to make it yours. Running it again resumes.
"""

import sys
from itertools import product
from pathlib import Path

import papermill

import sldal
from sldal.files import spreadsheet, write

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "03_sld_analysis.ipynb"
GRID = {"classifier": ["svm", "logistic"], "batch_size": [50, 100], "seed": [1, 2]}
FIXED = {"topics": "crude,ship,corn,sugar,coffee", "sizes": "200,400"}

out = Path(sys.argv[1] if sys.argv[1:] else "sweep")
folders = []
for values in product(*GRID.values()):
    point = dict(zip(GRID, values, strict=True))
    folder = out / "_".join(map(str, values))
    folder.mkdir(parents=True, exist_ok=True)  # papermill does not make it
    parameters = FIXED | point | {"out_dir": str(folder)}
    papermill.execute_notebook(NOTEBOOK, folder / NOTEBOOK.name, parameters)
    folders.append(folder)

table = sldal.load_results(folders)
write(out / "sweep.csv", spreadsheet(table))
print(table.pivot_table("brier", ["classifier", "batch_size", "policy"], "method"))
