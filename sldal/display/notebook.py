"""What every notebook needs: its parameters checked, and its results shown.

A notebook calls `top` under its title, `start` after its parameters cell, and at its end
`answer` and `files`.
"""

import math
import os
import textwrap
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display, update_display

from sldal.display.kernel import INJECTED, Guard, assigned
from sldal.display.tables import rounded
from sldal.errors import unknown
from sldal.files import watchers
from sldal.study.settings import DEFAULTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPERIMENT = tuple(DEFAULTS)
SAVED_IN = "SLDAL_NOTEBOOK_FOLDER"  # where the notebook will be kept, if not where it runs
_TOP = "sldal-answer"
_NO_MATHS = "tex2jax_ignore mathjax_ignore"
_MOST_ROWS = 20
_written: dict[Path, None] = {}


def top() -> None:
    """Keep this place, under the title, for the `answer`."""
    _guard()
    display(_waiting(), raw=True, display_id=_TOP)


def start(namespace: dict[str, Any], *declared: str) -> dict[str, Any]:
    """Begin a run: check the parameters cell against the `declared` names, and return them.

    `namespace` is the notebook's `globals()`. Call this in the cell after the parameters.
    """
    _forget()
    if guard := _guard():
        guard.begin(namespace, list(declared))
    return {name: namespace[name] for name in declared}


def answer(*paragraphs: str, more: Iterable[str] = ()) -> None:
    """Say what the run found, here and at the `top`. The paragraphs in `more` stand only here."""
    conclude(*paragraphs)
    say(*paragraphs, *more)


def conclude(*paragraphs: str) -> None:
    """End the run, and put its answer at the `top`."""
    if guard := _guard():
        guard.end()
    update_display(prose(paragraphs, boxed=True), raw=True, display_id=_TOP)


def files() -> None:
    """List, with links, the files written since `start`."""
    _display(listing())


def listing() -> dict[str, str]:
    """What `files` displays."""
    paths = sorted(filter(os.path.isfile, _written), key=lambda path: (path.parent.parts, path))
    items, lines = [], []
    for folder, group in groupby(paths, lambda path: path.parent):
        own, place = list(group), _relative(folder, Path.cwd())
        items.append(f"<li>{escape(place)}: {', '.join(map(link, own))}</li>")
        lines.append(f"  {place}: {', '.join(path.name for path in own)}")
    head = "Files written:" if paths else "No file was written."
    html = f'<div class="{_NO_MATHS}"><p>{head}</p><ul>{"".join(items)}</ul></div>'
    return {"text/html": html, "text/plain": "\n".join([head, *lines])}


def link(path: Path) -> str:
    """HTML that opens `path` from the notebook."""
    address = _relative(path, Path(os.environ.get(SAVED_IN, ".")))
    return f'<a href="{quote(address, errors="replace")}">{escape(path.name)}</a>'


def say(*paragraphs: str) -> None:
    """Display prose. It is not Markdown, since it may hold a user's text."""
    _display(prose(paragraphs))


def show(table: pd.DataFrame, digits: int = 3, empty: str = "This table has no rows.") -> None:
    """Display a whole table, or say `empty`. HTML and $ in its cells stay text.

    A long table comes in parts, each under its own head.
    """
    if table.empty:
        return say(empty)
    text, index = rounded(table, digits), table.index.names != [None]
    most = _MOST_ROWS if "±" not in text.to_csv() else 12  # a cell with its spread takes two lines
    # Rows that share their first label stay together, if they fit.
    group = len(table) // table.index.get_level_values(0).nunique(dropna=False)
    group = group if group <= most and len(table) % group == 0 else 1
    groups = np.arange(len(table)).reshape(-1, group)
    for rows in np.array_split(groups, math.ceil(len(groups) / (most // group))):
        part = text.iloc[rows.ravel()]
        with pd.option_context("display.max_colwidth", 150):
            html = part.to_html(index=index, classes=_NO_MATHS, border=0)
            _display({"text/html": html, "text/plain": part.to_string(index=index)})


def draw(figure: "Figure", out_dir: str | Path | None = None, name: str = "figure") -> None:
    """Display a figure. With an `out_dir`, also save it as `plots.base.save` does."""
    from sldal.display.plots.base import render, write_figure  # matplotlib is slow to import

    picture = render(figure, "png") if out_dir is None else write_figure(figure, out_dir, name)
    _display({"image/png": b64encode(picture).decode(), "text/plain": f"<Figure {name}>"})


def joined(items: Iterable[object]) -> str:
    """A list in words: "a, b and c"."""
    *first, last = [*map(str, items)] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 topic", "2,000 topics"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_names(namespace: dict[str, Any]) -> None:
    """Refuse a parameter that papermill injects and the notebook does not declare.

    For notebooks that do not call `start`.
    """
    declared: list[str] = []
    for cell in namespace.get("In", []):
        names = assigned(cell)
        if cell.startswith(INJECTED) and declared:
            for name in set(names) - set(declared):
                raise unknown("parameter", name, declared)
        declared += names


def parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """The experiment's parameters out of a notebook's `globals()`, after `check_names`."""
    check_names(namespace)
    return {name: namespace[name] for name in EXPERIMENT if name in namespace}


@cache
def _guard() -> Guard | None:
    watchers.append(_note)
    shell = get_ipython()
    return Guard(shell, _forget) if shell else None


def _display(forms: dict[str, str]) -> None:
    if get_ipython():
        display(forms, raw=True)
    else:
        print(forms["text/plain"], flush=True)


def _note(path: Path) -> None:
    if path.parent.parent.name != "store" and not path.name.startswith("."):
        _written[path.absolute()] = None


def _forget() -> None:
    _written.clear()
    update_display(_waiting(), raw=True, display_id=_TOP)


def _waiting() -> dict[str, str]:
    return prose(["No answer yet: it appears here once all cells have run."], boxed=True)


def prose(paragraphs: Iterable[str], boxed: bool = False) -> dict[str, str]:
    """Paragraphs as HTML and as plain text, for `display`."""
    texts = [text for text in paragraphs if text]
    body = "".join(f"<p>{escape(text, quote=False)}</p>" for text in texts)
    if boxed:
        body = f'<div class="alert alert-info">{body}</div>'
    wrapped = (textwrap.fill(text, 100, break_on_hyphens=False) for text in texts)
    return {
        "text/html": f'<div class="{_NO_MATHS}" style="overflow-wrap: anywhere">{body}</div>',
        "text/plain": "\n\n".join(wrapped),
    }


def _relative(path: Path, folder: Path) -> str:
    if path.absolute().drive != folder.absolute().drive:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()
