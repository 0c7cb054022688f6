"""What every notebook needs: its parameters checked, and results shown as plain text."""

import ast
import textwrap
from contextlib import suppress
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from sldal.display.tables import rounded
from sldal.errors import unknown
from sldal.study.settings import DEFAULTS


def check_names(namespace: dict[str, Any]) -> None:
    """Refuse a parameter that the notebook does not declare, where papermill only warns.

    `namespace` is the notebook's `globals()`, whose `In` lists the cells run so far.
    """
    declared: list[str] = []
    for cell in namespace.get("In", []):
        names = assigned(cell)
        if cell.startswith("# Parameters\n") and declared:  # the cell that papermill injects
            for name in set(names) - set(declared):
                raise unknown("parameter", name, declared)
        declared += names


def parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """The experiment's parameters out of a notebook's `globals()`, after `check_names`."""
    check_names(namespace)
    return {name: namespace[name] for name in DEFAULTS}


def assigned(source: str) -> list[str]:
    """The names that a cell assigns to."""
    with suppress(SyntaxError):
        lines = [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]
        return [name.id for line in lines for name in line.targets if isinstance(name, ast.Name)]
    return []


def show(table: pd.DataFrame, digits: int = 3) -> None:
    """Display a whole table. HTML and $ in its cells stay text."""
    with pd.option_context("display.max_colwidth", 150):
        html = rounded(table, digits).to_html(
            index=table.index.names != [None],
            classes="tex2jax_ignore mathjax_ignore",
            border=0,
        )
    display(HTML(html))


def say(*paragraphs: str) -> None:
    """Print wrapped prose. It is not Markdown, since it may hold a user's text."""
    wrapped = (textwrap.fill(text, 100, break_on_hyphens=False) for text in paragraphs)
    print("\n\n".join(wrapped), flush=True)
