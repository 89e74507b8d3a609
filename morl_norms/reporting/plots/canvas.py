"""What all plots share: colours, sizes, axes, legends, and writing files.

Everything neutral in a figure has one of the colours in ``DARK``: ``TEXT``, ``GREY``, ``GRID`` or
``BACKGROUND``. Every tint is see-through. So an SVG from ``rendered`` suits a dark page once each key of
``DARK`` in its ``fill:`` and ``stroke:`` styles is replaced with its value, or with a CSS variable.
"""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from morl_norms.files import PathLike, replacing
from morl_norms.reporting.formats import picture_format
from morl_norms.reporting.plots.colours import BACKGROUND, BLUE, GREEN, ORANGE, PURPLE, SKY, TEXT, VERMILION
from morl_norms.reporting.plots.lettering import literal, width_of

ESTIMATED = "estimated from samples"
NARROW_WIDTH = 3.6
"""In inches."""
SMALLEST = 8.0
"""The size in points of the smallest text under ``narrow``."""

Drawing = Axes | Figure

_narrow = ContextVar("narrow", default=False)


@contextmanager
def narrow() -> Iterator[None]:
    """Draw for a phone, or for one column of a paper.

    New figures are 3.6 inches wide, with panels stacked, legends beneath, and no text below 8 points. It is
    the call that draws which must be inside the block, not the one that saves::

        with plots.narrow():
            ax = plots.plot_front(front)
        plots.save(ax, "front.svg")
    """
    token = _narrow.set(True)
    try:
        yield
    finally:
        _narrow.reset(token)


def is_narrow() -> bool:
    return _narrow.get()


def line_style(number: int) -> dict[str, Any]:
    """The style of one of several lines. The first 30 differ."""
    colours, dashes = (
        (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY),
        ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))),
    )
    return {"color": colours[number % 6], "linestyle": dashes[number % 5], "linewidth": 1.8}


class _OwnFigure(Figure):
    """A figure made here, which may grow to make room. One that the caller made keeps its size."""

    def _repr_png_(self) -> bytes:
        """A notebook knows how to show figures only once pyplot has been used."""
        return rendered(self, "png")


def new_figure(width: float, height: float) -> Figure:
    """A figure that needs no display and that pyplot does not hold on to."""
    return _OwnFigure((NARROW_WIDTH if is_narrow() else width, height), layout="constrained")


def grow(ax: Axes, inches: float) -> None:
    """Make the figure taller, unless it is the caller's."""
    if isinstance(figure := figure_of(ax), _OwnFigure):
        figure.set_figheight(figure.get_figheight() + inches)


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.6) -> Axes:
    ax = new_figure(width, height).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(TEXT)
    ax.tick_params(which="both", colors=TEXT, labelsize=SMALLEST + 0.5 if is_narrow() else None)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_color(TEXT)
        if is_narrow():
            axis.label.set_fontsize(9)
    return ax


def by_width[T](wide: T, narrow: T) -> T:
    """One of two settings, by whether the figure is drawn under ``narrow``."""
    return narrow if is_narrow() else wide


def axis_title(text: str) -> str:
    return literal(text, by_width(48, 36), by_width(3, 4))


def heading(ax: Axes, text: str, inches: float) -> None:
    """The title of one of several panels."""
    size = by_width(11, 10)
    ax.set_title(literal(text, 70, inches=inches, size=size), loc="left", fontsize=size, color=TEXT)


def swatch(**style: Any) -> Line2D:
    """A marker for a legend."""
    return Line2D([], [], **{"linestyle": "none", **style})


class _LegendBeneath(Legend):
    """It hangs below the axes' own labels, however much room those take."""

    def get_bbox_to_anchor(self) -> Bbox:
        ax: Any = self.axes
        labels = [axis.get_tightbbox() for axis in (ax.xaxis, ax.yaxis) if ax.axison]
        taken = Bbox.union([ax.bbox, *filter(None, labels)])
        return Bbox.from_bounds(taken.x0, taken.y0 - 0.06 * ax.figure.dpi, 0, 0)


def key(
    ax: Axes,
    entries: Mapping[str, Artist],
    remark: str | None = None,
    columns: int | None = None,
    *,
    beneath: bool = False,
    width: float | None = None,
) -> None:
    """A legend outside the axes, where it hides nothing: above them, or beneath in a narrow figure.

    ``width`` is the room that it has, in inches.
    """
    size = by_width(9, SMALLEST + 0.5)
    width = by_width(width or ax.get_position().width * figure_of(ax).get_figwidth(), NARROW_WIDTH - 0.2)
    labels = [literal(label, 60, 4, inches=width - 0.45, size=size) for label in entries]
    widths = sorted((0.45 + width_of(label, size) for label in labels), reverse=True)
    style: dict[str, Any] = {
        "title": remark
        and "\n".join(literal(line, 120, 8, inches=width, size=size) for line in remark.splitlines()),
        "title_fontproperties": {"size": size, "style": "italic"},
        "alignment": "left",
        "borderaxespad": 0,
        "borderpad": 0,
        "ncols": columns or max(1, sum(taken <= width for taken in accumulate(widths))),
        "frameon": False,
        "fontsize": size,
        "labelcolor": TEXT,
        "labelspacing": 0.35,
        "handlelength": 1.7,
        "handletextpad": 0.6,
        "columnspacing": 1.2,
    }
    content = list(entries.values()) or [swatch()], labels or [""]
    legend: Legend
    if beneath or is_narrow():
        legend = ax.legend_ = _LegendBeneath(ax, *content, loc="upper left", **style)
        grow(ax, legend.get_window_extent().height / ax.figure.dpi + 0.06)
    else:
        legend = ax.legend(*content, loc="lower left", bbox_to_anchor=(0, 1.02), **style)
    legend.get_title().set_color(TEXT)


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
            buffer, format=kind, dpi=160, metadata=undated, bbox_inches=box, facecolor=BACKGROUND
        )
    return buffer.getvalue()


def save(drawing: Drawing, path: PathLike) -> None:
    """Write a figure, or the one that some axes are in, as PNG, SVG or PDF by the file's ending."""
    content = rendered(drawing, picture_format(path))
    with replacing(path) as draft:
        draft.write_bytes(content)
