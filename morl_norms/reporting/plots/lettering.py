"""Text in plots: users' names kept as text, and labels that keep out of each other's way."""

import re
import warnings
from collections.abc import Sequence
from math import inf
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike

from morl_norms.reporting.plots.colours import BACKGROUND, TEXT

_PART_OF_A_NAME = re.compile(r".+?(?:[_/-]+|(?<=[a-z])(?=[A-Z])|$)")
_AROUND = [(-1, 1), (0, 1), (1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, -1)]


def literal(text: str, width: int = 48, lines: int = 3, *, inches: float = inf, size: float = 9) -> str:
    """Wrapped, shortened in the middle if need be, and with no dollar sign that could start mathematics.

    A line has at most ``width`` letters, and is at most ``inches`` long at ``size`` points.
    """
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    keep, wrapped = min(len(text), width * lines), _wrapped(text, width)
    while len(wrapped) > lines:
        keep -= 2
        wrapped = _wrapped(f"{text[: keep // 2]}…{text[-keep // 2 :]}", width)
    result = "\n".join(wrapped).replace("$", r"\$")
    if inches < inf and width > 4 and width_of(result, size) > inches:
        return literal(text, max(map(len, wrapped)) - 1, lines, inches=inches, size=size)
    return result


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def _wrapped(text: str, width: int) -> list[str]:
    """Lines break between words, or between those of a long_name. A longer word loses its middle."""
    lines: list[str] = []
    for word in text.split():
        parts = _PART_OF_A_NAME.findall(word) if len(word) > width else [word]
        for number, part in enumerate(shortened(part, width) for part in parts):
            joined = part if number else f" {part}"
            if lines and len(lines[-1] + joined) <= width:
                lines[-1] += joined
            else:
                lines.append(part)
    return lines


def width_of(text: str, size: float) -> float:
    """The longest line's length in inches, at ``size`` points."""
    font = FontProperties(size=size)
    with warnings.catch_warnings(action="ignore"):  # a missing letter is reported when it is drawn
        boxes = [text_to_path.get_text_width_height_descent(line, font, False) for line in text.split("\n")]
    return 1.02 * max(box[0] for box in boxes) / 72


class PointLabels(Artist):
    """Labels beside points, placed when drawn, so at any size. One for which there is no room is left out."""

    def __init__(
        self,
        ax: Axes,
        points: ArrayLike,
        labels: Sequence[str],
        *,
        centred: bool = False,
        above: bool = False,
        radii: ArrayLike = 4.5,
        lines: ArrayLike = (),
    ) -> None:
        """Earlier labels get the better places. Points past the last label are only kept clear.

        ``centred`` labels lie on their points, which have no marker. ``radii`` are the markers', in points.
        Labels keep off ``lines``, which are pairs of points, where they can.
        """
        super().__init__()
        self._ax, self._points, self._centred = ax, np.reshape(points, (-1, 2)), centred
        self._radii = np.broadcast_to(np.asarray(radii, float), len(self._points))
        self._directions = [(0, 0)] if centred else [(0, 1)] if above else _AROUND
        ends = np.asarray(lines, float).reshape(-1, 2, 2)
        self._on_lines = np.linspace(ends[:, 0], ends[:, 1], 80).reshape(-1, 2)
        self._texts = [
            Text(
                text=label,
                fontsize=8.5,
                color=TEXT,
                ha="center",
                va="center",
                transform=IdentityTransform(),
                figure=ax.figure,
            )
            for label in labels
        ]
        for text in self._texts if centred else ():
            text.set_bbox(
                {"boxstyle": "round,pad=0.15", "facecolor": BACKGROUND, "linewidth": 0, "alpha": 0.85}
            )
        self.set(zorder=6, in_layout=False)
        ax.add_artist(self)

    def get_children(self) -> list[Artist]:
        return list(self._texts)

    def draw(self, renderer: RendererBase) -> None:
        places = self._ax.transData.transform(self._points)
        point: Any = renderer.points_to_pixels(1.0)
        radii = self._radii * point
        centres = places[len(self._texts) * self._centred :]
        halves = 0.75 * np.column_stack([radii, radii])[len(places) - len(centres) :]
        on_lines, frame = self._ax.transData.transform(self._on_lines), self._ax.bbox
        for place, radius, text in zip(places, radii, self._texts, strict=False):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + np.multiply(point, (1.5, 0.5))
            free = []
            for direction in np.array(self._directions):
                centre = place + direction * (half + radius * (0.8 if direction.all() else 1.1))
                inside = (centre - half >= frame.min).all() and (centre + half <= frame.max).all()
                # A label that is nearer to another labelled point would be read as that one's.
                nearest = np.hypot(*(places[: len(self._texts)] - centre).T).min()
                own = np.hypot(*(place - centre)) <= nearest + point
                if inside and own and not (np.abs(centres - centre) < halves + half).all(axis=1).any():
                    free.append(((np.abs(on_lines - centre) < half).all(axis=1).any(), centre))
            text.set_visible(bool(free))
            if free:
                _, centre = min(free, key=itemgetter(0))
                centres, halves = np.vstack([centres, centre]), np.vstack([halves, half])
                text.set_position(tuple(centre))
                text.draw(renderer)


class ScaledText(Text):
    """Text whose height is in the data's units, so that a diagram fits axes of any size."""

    def __init__(
        self, ax: Axes, x: float, y: float, text: str, height: float, least: float = 1.0, **style: Any
    ) -> None:
        """It is never set smaller than ``least`` points."""
        super().__init__(
            x,
            y,
            text,
            **{"ha": "center", "va": "center", "color": TEXT, "zorder": 6, "in_layout": False, **style},
        )
        self._ax, self._height, self._least = ax, height, least
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self._ax.transData.transform([(0, 0), (self._height, 0)])
        point: Any = renderer.points_to_pixels(1.0)
        self.set_fontsize(max((right - left) / point, self._least))
        super().draw(renderer)
