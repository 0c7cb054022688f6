"""Finding the notebooks, and running them through papermill."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from sldal.display.kernel import assigned
from sldal.display.notebook import SAVED_IN
from sldal.errors import InputError, unknown
from sldal.files import check_writable, write

NAMES = [
    *["01_data", "02_active_learning", "03_sld_analysis", "04_posterior_distributions"],
    *["05_sampling_bias", "06_repair", "07_stopping", "08_your_review", "09_real_reviews"],
    "10_explore",
]


def _folder() -> Path:
    """Where the notebooks are: inside an installed package, or beside it in a clone."""
    inside = Path(__file__).parents[1] / "notebooks"
    return inside if inside.is_dir() else Path(__file__).parents[2] / "notebooks"


def notebooks() -> list[Path]:
    """Our notebooks, in order, without any that a user has put beside them."""
    return [path for name in NAMES if (path := _folder() / f"{name}.ipynb").exists()]


def glossary() -> Path:
    """The page that the notebooks link to, and that must stand beside them."""
    return _folder() / "glossary.md"


def _parameters_cell(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            return cell
    raise InputError('A notebook has lost its cell with the tag "parameters". Restore it.')


def _declared(source: Path) -> list[str]:
    return assigned(_parameters_cell(nbformat.read(source, as_version=4)).source)


def check_declared(given: dict[str, Any], sources: list[Path]) -> None:
    """Refuse a parameter that is in the parameters cell of none of `sources`."""
    check_known(given, [name for source in sources for name in _declared(source)])


def check_known(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a parameter that is not `known`."""
    names = dict.fromkeys(known)
    for name in given:
        if name not in names:
            raise unknown("parameter", name, names)


class _OwnKernel(KernelManager):
    """Starts this very Python, even where the user has another kernel named python3."""

    def __init__(self) -> None:
        super().__init__(client_factory=AsyncKernelClient)
        self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        self._clients: list[Any] = []
        # Newer kernels warn on the terminal unless their local connection is encrypted.
        if self.has_trait("transport_encryption") and zmq.has("curve"):
            self.transport_encryption = "auto"

    def client(self, **options: Any) -> Any:
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def disconnect(self) -> None:
        """papermill leaves its connection open to a kernel that it did not start."""
        while self._clients:
            self._clients.pop().stop_channels()

    def forget(self) -> None:
        """Drop the last notebook's variables and history, and keep its imports and workers."""
        client = self.blocking_client()
        client.start_channels()
        try:
            client.execute("get_ipython().reset()", silent=True, reply=True)
        finally:
            client.stop_channels()


@contextmanager
def kernel(out_dir: str | Path) -> Iterator[_OwnKernel]:
    """A kernel for `execute`. Starting one costs more than some notebooks do, so it is shared."""
    folder, manager = Path(out_dir).expanduser().absolute() / "notebooks", _OwnKernel()
    check_writable(folder)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # After Ctrl-C, asyncio would log the abandoned cell's traceback.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    manager.start_kernel(
        env=os.environ | {SAVED_IN: str(folder)},
        extra_arguments=[
            "--IPKernelApp.log_level=CRITICAL",  # or it may log its own orderly shutdown
            "--HistoryManager.hist_file=:memory:",
        ],
    )
    try:
        yield manager
    finally:
        manager.disconnect()
        manager.shutdown_kernel()


def execute(
    source: Path,
    given: dict[str, Any],
    defaults: dict[str, Any] | None = None,
    running: _OwnKernel | None = None,
) -> nbformat.NotebookNode:
    """Run one notebook with those of the parameters that it declares, and keep the result.

    `defaults` take the place of its parameters cell, whatever was last saved there.
    """
    notebook = nbformat.read(source, as_version=4)
    cell = _parameters_cell(notebook)
    if defaults is not None:
        cell.source = "\n".join(f"{name} = {value!r}" for name, value in defaults.items())
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as own:
        running = running or own.enter_context(kernel(given["out_dir"]))
        draft = Path(scratch) / source.name
        nbformat.write(notebook, draft)
        try:
            notebook = papermill.execute_notebook(
                str(draft),
                None,
                {name: given[name] for name in assigned(cell.source) if name in given},
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=sys.stderr,  # progress
                stderr_file=sys.stderr,
                km=running,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "InputError":
                raise InputError(error.evalue) from None
            raise
        running.disconnect()
        running.forget()
    folder = Path(given["out_dir"]).expanduser() / "notebooks"
    write(folder / source.name, nbformat.writes(notebook))
    write(folder / glossary().name, glossary().read_bytes())
    return notebook
