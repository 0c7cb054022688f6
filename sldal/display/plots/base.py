"""What all figures share: colours, panels and saving."""

import io
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib.figure import Figure

from sldal.files import slug, write

_BLUE, _AMBER, _GREEN, _RED, _PURPLE, _BROWN, _PINK, _GREY, _, _SKY = sns.color_palette(
    "colorblind"
)
COLOURS: dict[str, Any] = {
    "raw": _BLUE,
    "sld": _RED,
    "repaired": _GREEN,
    "zero": _GREY,
    "saltau": _PURPLE,
    "oracle": "black",
    "ALvRS": _AMBER,
    "ALvUS": _SKY,
    "Rand(RS)": _BROWN,
    "Rand(US)": _GREY,
    "labelled": _AMBER,
    "unlabelled": _GREY,
}
NAMES = {"sld": "SLD", "zero": "all zero", "saltau": "SALτ", "oracle": "true-label sigmoid"}
TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}


def panels(
    rows: int, columns: int, size: tuple[float, float] = (4.2, 3.2), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) array of axes, each about `size` inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    sns.despine(figure)
    return figure, axes


def size_axis(axes: Any, sizes: Any) -> None:
    """Put the labelled-set sizes on a doubling x axis, in each of an array of axes."""
    ticks = sorted(set(sizes))
    for ax in axes.flat:
        ax.set_xscale("log", base=2)
        ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
        ax.set_xticks([], minor=True)
        ax.set_xlabel("documents labelled")


def legend_below(figure: Figure, ax: Any, columns: int) -> None:
    """One legend for the whole figure, from what `ax` holds."""
    entries = ax.get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=columns, frameon=False)


def heading(figure: Figure, text: str) -> None:
    """A title that may hold a user's text: a $ in it starts no formula."""
    figure.suptitle(text, parse_math=False)


def render(figure: Figure, kind: str) -> bytes:
    """The figure as "png" or "pdf"."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=130)
    return buffer.getvalue()


def save(figure: Figure, out_dir: Path, name: str) -> Figure:
    """Write `name` as PNG and PDF under `out_dir`/figures, and pass the figure on."""
    for kind in ("png", "pdf"):
        write(out_dir / "figures" / f"{slug(name)}.{kind}", render(figure, kind))
    return figure
