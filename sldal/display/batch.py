"""Finding the notebooks, and running one through papermill."""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from sldal.display.kernel import assigned
from sldal.errors import InputError, unknown
from sldal.files import check_writable, write


def notebooks() -> list[Path]:
    """The eight notebooks: inside an installed package, or beside it in a clone."""
    package = Path(__file__).parents[1]
    return sorted(package.glob("notebooks/0*.ipynb")) or sorted(
        package.parent.glob("notebooks/0*.ipynb")
    )


def _declared(source: Path) -> list[str]:
    cells = nbformat.read(source, as_version=4).cells
    return assigned(next(c.source for c in cells if "parameters" in c.metadata.get("tags", [])))


def check_declared(given: dict[str, Any], sources: list[Path]) -> None:
    known = dict.fromkeys(name for source in sources for name in _declared(source))
    for name in given.keys() - known.keys():
        raise unknown("parameter", name, known)


class _OwnKernel(AsyncKernelManager):
    """Starts this very Python, even where the user has another kernel named python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        # Newer kernels warn on the terminal unless their local connection is encrypted.
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"


def execute(source: Path, given: dict[str, Any]) -> nbformat.NotebookNode:
    """Run one notebook with those of the parameters that it declares, and keep the result."""
    folder = Path(given["out_dir"]).expanduser() / "notebooks"
    check_writable(folder)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # After Ctrl-C, asyncio would log the abandoned cell's traceback.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    # papermill saves as it goes, and reads braces in a path as a template, so not in `folder`.
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / source.name
        try:
            notebook = papermill.execute_notebook(
                str(source).replace("{", "{{").replace("}", "}}"),
                str(draft),
                {name: given[name] for name in _declared(source) if name in given},
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=sys.stderr,  # progress
                stderr_file=sys.stderr,
                kernel_manager_class=_OwnKernel,
                # Or the kernel may log its own orderly shutdown as a KeyboardInterrupt.
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "InputError":
                raise InputError(error.evalue) from None
            raise
    write(folder / source.name, nbformat.writes(notebook))
    return notebook
