"""The `sldal` command: the notebooks, run through papermill."""

import argparse
import hashlib
import io
import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sldal.display.batch import check_declared, execute, notebooks
from sldal.errors import InputError, whole
from sldal.files import write, write_json
from sldal.study.experiment import describe
from sldal.study.replay import recall_targets
from sldal.study.settings import DEFAULTS, resolve

_SHOWN = ("notebooks", "tables", "figures")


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
    check_declared(given, chosen)
    # Everything that any notebook would refuse is refused now.
    settings = resolve(**{name: given[name] for name in DEFAULTS.keys() & given.keys()})
    settings.example(given.get("plot_topic"), given.get("plot_size"))
    recall_targets(given.get("targets", 0.95))
    whole("n_topics", given.get("n_topics", 1), 1)
    folder, record = settings.out_dir, describe(settings) | {"given": given}
    inputs = repr([record, settings.corpus.topics]).encode() + settings.corpus.Y.tobytes()
    del settings  # the notebooks load their own corpus
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / "run.json").read_bytes())["stamp"] == _stamp(inputs, folder):
            print(f"{folder} is up to date. Delete its run.json to run the notebooks anyway.")
            return
    for source in chosen:
        print(f"Running {source.stem}", flush=True)
        execute(source, given)
    # The folder may also hold tables and figures of an earlier run with other parameters.
    made = (path for kind in _SHOWN for path in folder.glob(f"{kind}/*"))
    fresh = sorted(p.relative_to(folder).as_posix() for p in made if p.stat().st_mtime >= started)
    write_json(folder / "run.json", record | {"files": fresh, "stamp": _stamp(inputs, folder)})
    print(f"Done in {time.time() - started:.0f} s. See {', '.join(_SHOWN)} in {folder}.")


def _stamp(inputs: bytes, folder: Path) -> str:
    """A hash that changes with the inputs, the code, the notebooks or any output file."""
    digest = hashlib.sha256(inputs)
    for source in [*notebooks(), *sorted(Path(__file__).parent.rglob("*.py"))]:
        digest.update(source.read_bytes())
    for pattern in ("metrics.csv", "store/*/*", *(f"{kind}/*" for kind in _SHOWN)):
        for path in sorted(folder.glob(pattern)):
            status = path.stat()
            digest.update(ascii((path.name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def _review(given: dict[str, Any]) -> None:
    source = notebooks()[7]
    check_declared(given, [source])
    if not given["file"]:
        raise InputError("FILE is empty. Give the path of your export.")
    for cell in execute(source, given).cells:
        if "verdict" in cell.metadata.get("tags", []):
            for output in cell.outputs:
                if text := output.get("data", {}).get("text/plain"):
                    print(text, end="\n\n")
    print(f"The report is {Path(given['out_dir']) / 'report.html'}.")
