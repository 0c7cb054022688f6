"""The `sldal` command: the notebooks, run through papermill."""

import argparse
import hashlib
import inspect
import io
import sys
import time
from pathlib import Path
from typing import Any

from sldal.api import assess_review
from sldal.display.batch import check_known, execute, glossary, kernel, notebooks
from sldal.errors import InputError, whole
from sldal.files import write, write_json
from sldal.study.outputs import describe, prepare, read_record
from sldal.study.replay import own_rules, recall_targets
from sldal.study.settings import DEFAULTS, resolve

_SHOWN = ("notebooks", "tables", "figures")
_REVIEW = "08_your_review"
_PLOTTED = DEFAULTS | {"plot_topic": None, "plot_size": None}
_OPTIONS = list(inspect.signature(assess_review).parameters.values())[1:]
_OUT = {"out_dir": DEFAULTS["out_dir"]}
# Each notebook's parameters and their documented defaults. A test compares the notebooks with it.
PARAMETERS: dict[str, dict[str, Any]] = {
    "01_data": DEFAULTS,
    "02_active_learning": DEFAULTS | {"plot_topic": None},
    "03_sld_analysis": DEFAULTS,
    "04_posterior_distributions": _PLOTTED,
    "05_sampling_bias": _PLOTTED | {"n_topics": 30},
    "06_repair": _PLOTTED,
    "07_stopping": DEFAULTS | {"n_topics": 5, "targets": "0.8,0.95", "rules": None},
    _REVIEW: {"file": None} | {option.name: option.default for option in _OPTIONS} | _OUT,
    "09_real_reviews": {"folder": None} | _OUT,
    "10_explore": _PLOTTED | {"n_topics": 8},
}


def main(arguments: list[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit the terminal's locale
        sys.stdout.reconfigure(errors="replace")
    try:
        if options.command == "notebooks":
            _copy(Path(options.folder).expanduser())
            return 0
        given = {name: None if value in ("", "None") else value for name, value in options.p}
        given["out_dir"] = options.out or given.get("out_dir") or DEFAULTS["out_dir"]
        given = {name: value for name, value in given.items() if value is not None}
        if options.command == "reproduce":
            _reproduce(given)
        else:
            _review(options.file, given)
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
    reproduce = commands.add_parser("reproduce", help="run every notebook but 08")
    review = commands.add_parser("review", help="run notebook 08 on a half-finished review")
    review.add_argument(
        "file", metavar="FILE", nargs="+", help="an export, several of one review, or their folder"
    )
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
    sources = [*notebooks(), glossary()]
    for source in sources:
        target = folder / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            raise InputError(f"{target} exists and differs. Move it, or choose another folder.")
    for source in sources:
        write(folder / source.name, source.read_bytes())
    print(f"Copied {len(notebooks())} notebooks and their glossary to {folder}.")


def _reproduce(given: dict[str, Any]) -> None:
    started = time.time()
    chosen = {path: PARAMETERS[path.stem] for path in notebooks() if path.stem != _REVIEW}
    check_known(given, (name for defaults in chosen.values() for name in defaults))
    # Everything that any notebook would refuse is refused now.
    settings = resolve(**{name: given[name] for name in DEFAULTS.keys() & given.keys()})
    topic, size = settings.example(given.get("plot_topic"), given.get("plot_size"))
    extras = _extras(given) | {"plot_topic": topic, "plot_size": size}
    folder, record = settings.out_dir, describe(settings) | {"given": given}
    inputs = ascii([record, extras, settings.corpus.topics]).encode() + settings.corpus.Y.tobytes()
    if read_record(folder).get("stamp") == _stamp(inputs, folder):
        print(f"{folder} is up to date. Delete its run.json to run the notebooks anyway.")
        return
    prepare(settings, **extras)
    del settings  # the notebooks load their own corpus
    with kernel(folder) as running:
        for source, defaults in chosen.items():
            print(f"Running {source.stem}", flush=True)
            execute(source, given, defaults, running)
    # The folder may also hold a user's own files, and those of `sldal review`.
    made = (path for kind in _SHOWN for path in folder.glob(f"{kind}/*"))
    fresh = sorted(p.relative_to(folder).as_posix() for p in made if p.stat().st_mtime >= started)
    done = {"files": fresh, "stamp": _stamp(inputs, folder)}
    write_json(folder / "run.json", read_record(folder) | record | done)
    print(f"Done in {time.time() - started:.0f} s. See {', '.join(_SHOWN)} in {folder}.")


def _extras(given: dict[str, Any]) -> dict[str, Any]:
    """Parameters that only some notebooks take: checked, and with code and files as hashes."""
    stopping, reviews = PARAMETERS["07_stopping"] | given, None
    if "folder" in given:
        folder = Path(given["folder"]).expanduser()
        if not folder.is_dir():
            raise InputError(f"folder must be a folder of labelled reviews; got {folder}.")
        files = sorted(path for path in folder.iterdir() if path.is_file())
        reviews = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    return {
        "n_topics": whole("n_topics", given["n_topics"], 1) if "n_topics" in given else None,
        "targets": recall_targets(stopping["targets"]),
        "rules": {name: rule.fingerprint for name, rule in own_rules(stopping["rules"]).items()},
        "folder": reviews,
    }


def _stamp(inputs: bytes, folder: Path) -> str:
    """A hash that changes with the inputs, the package, the notebooks or any output file."""
    digest, package = hashlib.sha256(inputs), Path(__file__).parent
    for source in [*notebooks(), *sorted([*package.rglob("*.py"), *package.glob("data/*.*")])]:
        digest.update(source.read_bytes())
    for pattern in ("metrics.csv", "own_ideas/*.*", "store/*/*", *(f"{kind}/*" for kind in _SHOWN)):
        for path in sorted(folder.glob(pattern)):
            status = path.stat()
            digest.update(ascii((path.name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def _review(files: list[str], given: dict[str, Any]) -> None:
    check_known(given, PARAMETERS[_REVIEW])
    if not all(files):
        raise InputError("FILE is empty. Give the path of your export.")
    [source] = (path for path in notebooks() if path.stem == _REVIEW)
    given = given | {"file": files if len(files) > 1 else files[0]}
    for cell in execute(source, given, PARAMETERS[_REVIEW]).cells:
        if "verdict" in cell.metadata.get("tags", []):
            for output in cell.outputs:
                if text := output.get("data", {}).get("text/plain"):
                    print(text, end="\n\n")
    print(f"The report is {Path(given['out_dir']) / 'report.html'}.")
