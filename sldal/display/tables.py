"""Tables as text, CSV and LaTeX."""

from pathlib import Path

import pandas as pd

from sldal.files import slug, spreadsheet, write
from sldal.methods.sampling import CONTROLS

# LaTeX's default fonts lack the first two, and print the others as other signs.
_SIGNS = str.maketrans({"τ": r"$\tau$", "±": r"$\pm$", "<": "$<$", ">": "$>$", "|": "$|$"})


def rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Floats as text with `digits` decimals; p-values with two significant figures.

    A column named "<other> sd" joins that other, after a ±.
    """
    table = table.copy()
    floats = table.select_dtypes("float").columns
    for name in floats:
        form = "{:.2g}" if name == "p" else f"{{:z.{digits}f}}"
        table[name] = table[name].map(form.format).astype(object).replace("nan", "n/a")
    for name in floats:
        if f"{name} sd" in floats:
            table[name] += (" ± " + table.pop(f"{name} sd")).replace(" ± n/a", "")
    return table


def by_measure(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    """`summaries.paper_table` as text, turned to fit a screen: a column for each measure."""
    text = rounded(table, digits)
    sizes = {size: text.xs(size).T for size in text.index.unique("size")}
    return pd.concat(sizes, names=["size", "posteriors"]).rename_axis(columns=None)


def paper_name(policy: str) -> str:
    """The name of a policy's table: its number if the paper has one."""
    return f"table{[*CONTROLS].index(policy) + 1}" if policy in CONTROLS else f"table_{policy}"


def save(table: pd.DataFrame, out_dir: str | Path, name: str) -> pd.DataFrame:
    """Write `name` as CSV and LaTeX (for booktabs) under `out_dir`/tables, and pass it on."""
    flat = table if table.index.names == [None] else table.reset_index()
    style = rounded(flat, 4).style.hide().format(escape="latex")
    latex = style.format_index(escape="latex", axis=1).to_latex(hrules=True)
    folder = Path(out_dir).expanduser() / "tables"
    write(folder / f"{slug(name)}.csv", spreadsheet(flat))
    write(folder / f"{slug(name)}.tex", latex.translate(_SIGNS))
    return table
