"""The `sldal` command: the notebooks, run through papermill."""

import argparse
import io
import logging
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from sldal.errors import InputError, unknown, whole
from sldal.experiment import describe
from sldal.files import check_writable, write, write_json
from sldal.notebook import assigned
from sldal.replay import recall_targets
from sldal.settings import DEFAULTS, resolve


def notebooks() -> list[Path]:
    """The eight notebooks: inside an installed package, or beside it in a clone."""
    package = Path(__file__).parent
    return sorted(package.glob("notebooks/0*.ipynb")) or sorted(
        package.parent.glob("notebooks/0*.ipynb")
    )


def main(arguments: list[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit the terminal's locale
        sys.stdout.reconfigure(errors="replace")
    try:
        if options.command == "notebooks":
            _copy(Path(options.folder))
            return 0
        given = {name: None if value in ("", "None") else value for name, value in options.p}
        given["out_dir"] = options.out or given.get("out_dir") or DEFAULTS["out_dir"]
        given = {name: value for name, value in given.items() if value is not None}
        if options.command == "reproduce":
            _reproduce(given)
        else:
            _review(given | {"file": options.file})
    except InputError as error:
        print(f"sldal: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished work is kept: run the same command again to resume.",
            file=sys.stderr,
        )
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sldal", description="SLD after active learning.")
    commands = parser.add_subparsers(dest="command", required=True)
    reproduce = commands.add_parser("reproduce", help="run notebooks 01 to 07")
    review = commands.add_parser("review", help="run notebook 08 on a half-finished review")
    review.add_argument("file", metavar="FILE", help="a CSV, TSV, xlsx, RIS or MEDLINE export")
    for command in (reproduce, review):
        command.add_argument("--out", metavar="DIR", help="the output folder (default: results)")
        command.add_argument(
            "-p",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a notebook parameter",
        )
    copy = commands.add_parser("notebooks", help="copy the notebooks to a folder")
    copy.add_argument("folder", metavar="DIR")
    return parser


def _copy(folder: Path) -> None:
    for source in notebooks():
        target = folder / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(f"{target} exists and differs. Move it, or choose another folder.")
    for source in notebooks():
        write(folder / source.name, source.read_bytes())
    print(f"Copied {len(notebooks())} notebooks to {folder}.")


def _reproduce(given: dict[str, Any]) -> None:
    started, chosen = time.time(), notebooks()[:7]
    _check_names(given, chosen)
    # Everything that any notebook would refuse is refused now.
    settings = resolve(**{name: given[name] for name in DEFAULTS.keys() & given.keys()})
    settings.example(given.get("plot_topic"), given.get("plot_size"))
    recall_targets(given.get("targets", 0.95))
    whole("n_topics", given.get("n_topics", 1), 1)
    folder, record = settings.out_dir, describe(settings)
    del settings  # the notebooks load their own corpus
    for source in chosen:
        print(f"Running {source.stem}", flush=True)
        _execute(source, given)
    # The folder may also hold tables and figures of an earlier run with other parameters.
    made = [
        path for kind in ("notebooks", "tables", "figures") for path in folder.glob(f"{kind}/*")
    ]
    fresh = sorted(
        path.relative_to(folder).as_posix() for path in made if path.stat().st_mtime >= started
    )
    write_json(folder / "run.json", record | {"given": given, "files": fresh})
    print(
        f"Done in {time.time() - started:.0f} s. The notebooks, tables and figures are in {folder}."
    )


def _review(given: dict[str, Any]) -> None:
    source = notebooks()[7]
    _check_names(given, [source])
    if not given["file"]:
        raise InputError("FILE is empty. Give the path of your export.")
    for cell in _execute(source, given).cells:
        if "verdict" in cell.metadata.get("tags", []):
            print("".join(output.get("text", "") for output in cell.outputs))
    print(f"The report is {Path(given['out_dir']) / 'report.html'}.")


def _declared(source: Path) -> list[str]:
    cells = nbformat.read(source, as_version=4).cells
    return assigned(next(c.source for c in cells if "parameters" in c.metadata.get("tags", [])))


def _check_names(given: dict[str, Any], sources: list[Path]) -> None:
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


def _execute(source: Path, given: dict[str, Any]) -> nbformat.NotebookNode:
    """Run one notebook with those of the parameters that it declares, and keep the result."""
    folder = Path(given["out_dir"]).expanduser() / "notebooks"
    check_writable(folder)
    logging.getLogger("papermill").setLevel(logging.ERROR)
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
                stderr_file=sys.stderr,
                kernel_manager_class=_OwnKernel,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "InputError":
                raise InputError(error.evalue) from None
            raise
    write(folder / source.name, nbformat.writes(notebook))
    return notebook
