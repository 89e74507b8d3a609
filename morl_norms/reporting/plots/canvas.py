"""What all plots share: colours, axes, legends, and writing files."""

import io
import warnings
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from morl_norms.files import PathLike, replacing
from morl_norms.reporting.formats import picture_format
from morl_norms.reporting.plots.lettering import literal

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes and dashes repeat what they say.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY = "#222222", "#7d828c"
ESTIMATED = "estimated from samples"

Drawing = Axes | Figure


def line_style(number: int) -> dict[str, Any]:
    """The style of one of several lines. The first 30 differ."""
    colours, dashes = (
        (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY),
        ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))),
    )
    return {"color": colours[number % 6], "linestyle": dashes[number % 5], "linewidth": 1.8}


def new_figure(width: float, height: float) -> Figure:
    """A figure that needs no display and that pyplot does not hold on to."""
    return Figure((width, height), layout="constrained")


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.6) -> Axes:
    ax = new_figure(width, height).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def swatch(**style: Any) -> Line2D:
    """A marker for a legend."""
    return Line2D([], [], **{"linestyle": "none", **style})


def key(
    ax: Axes, entries: Mapping[str, Artist], remark: str | None = None, columns: int | None = None
) -> None:
    """A legend above the axes, where it hides nothing."""
    labels = [literal(label, 60) for label in entries]
    widths = sorted(0.6 + 0.07 * max(map(len, label.split("\n"))) for label in labels)[::-1]
    width = ax.get_position().width * figure_of(ax).get_figwidth()
    ax.legend(
        list(entries.values()) or [swatch()],
        labels or [""],
        title=remark,
        title_fontproperties={"size": 9, "style": "italic"},
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        borderaxespad=0,
        borderpad=0,
        ncols=columns or max(1, sum(taken <= width for taken in accumulate(widths))),
        frameon=False,
        fontsize=9,
        columnspacing=1.2,
    )


def figure_of(drawing: Drawing) -> Figure:
    figure: Any = drawing.figure
    return figure.figure  # a subfigure's is the whole


def rendered(drawing: Drawing, kind: str, *, crop: bool = True) -> bytes:
    """The same drawing always gives the same bytes. In SVG and PDF, text stays text."""
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(kind)
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "morl-norms", "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        if kind == "svg":  # its viewer finds a font
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        box = "tight" if crop else None
        figure_of(drawing).savefig(
            buffer, format=kind, dpi=160, metadata=undated, bbox_inches=box, facecolor="white"
        )
    return buffer.getvalue()


def save(drawing: Drawing, path: PathLike) -> None:
    """Write a figure, or the one that some axes are in, as PNG, SVG or PDF by the file's ending."""
    content = rendered(drawing, picture_format(path))
    with replacing(path) as draft:
        draft.write_bytes(content)
