"""Run all eight notebooks with their defaults, and keep the outputs in notebooks/.

Also copies the README's figure. `make notebooks` runs this.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    for path in sorted(ROOT.glob("notebooks/0*.ipynb")):
        print(path.name, flush=True)
        notebook = nbformat.read(path, as_version=4)
        NotebookClient(notebook, record_timing=False).execute()
        notebook.metadata.language_info = {"name": "python"}
        for cell in notebook.cells:
            if cell.cell_type == "code":  # progress bars differ on every run
                cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
        nbformat.write(notebook, path)
    shutil.copy("results/figures/finding.png", ROOT / "docs")
