"""Text in plots: users' names kept as text, and labels that keep out of each other's way."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform
from numpy.typing import ArrayLike

_AROUND = [(1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (1, 0), (-1, 0), (0, -1)]


def literal(text: str, width: int = 48, lines: int = 3) -> str:
    """Wrapped, shortened in the middle if need be, and with no dollar sign that could start mathematics."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    keep, wrapped = min(len(text), width * lines), _wrapped(text, width)
    while len(wrapped) > lines:
        keep -= 2
        wrapped = _wrapped(f"{text[: keep // 2]}…{text[-keep // 2 :]}", width)
    return "\n".join(wrapped).replace("$", r"\$")


def _wrapped(text: str, width: int) -> list[str]:
    """A word that is too long for a line breaks after an underscore, if it has one."""
    words = (word.replace("_", "_\0 ") if len(word) > width else word for word in text.split())
    return [line.replace("\0 ", "").replace("\0", "") for line in textwrap.wrap(" ".join(words), width)]


class PointLabels(Artist):
    """Labels beside points, placed when drawn, so at any size. One for which there is no room is left out."""

    def __init__(self, ax: Axes, points: ArrayLike, labels: Sequence[str], *, centred: bool = False) -> None:
        """Earlier labels get the better places. Points past the last label are only kept clear.

        ``centred`` labels lie on their points, which have no marker.
        """
        super().__init__()
        self._ax, self._points, self._centred = ax, np.reshape(points, (-1, 2)), centred
        self._texts = [
            Text(
                text=label,
                fontsize=8.5,
                ha="center",
                va="center",
                transform=IdentityTransform(),
                figure=ax.figure,
            )
            for label in labels
        ]
        for text in self._texts if centred else ():
            text.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85})
        self.set(zorder=6, in_layout=False)
        ax.add_artist(self)

    def get_children(self) -> list[Artist]:
        return list(self._texts)

    def draw(self, renderer: RendererBase) -> None:
        places = self._ax.transData.transform(self._points)
        radius: Any = renderer.points_to_pixels(5.0)
        centres = places[len(self._texts) * self._centred :]
        halves = np.full(centres.shape, 0.9 * radius)
        frame = self._ax.bbox
        for place, text in zip(places, self._texts, strict=False):
            text.set_visible(True)
            half = np.array(text.get_window_extent(renderer).size) / 2 + np.multiply(radius, (0.4, 0.1))
            for direction in [(0, 0)] if self._centred else _AROUND:
                centre = place + np.multiply(direction, half + radius)
                inside = (centre - half >= frame.min).all() and (centre + half <= frame.max).all()
                if inside and not (np.abs(centres - centre) < halves + half).all(axis=1).any():
                    centres, halves = np.vstack([centres, centre]), np.vstack([halves, half])
                    text.set_position(tuple(centre))
                    text.draw(renderer)
                    break
            else:
                text.set_visible(False)


class ScaledText(Text):
    """Text whose height is in the data's units, so that a diagram fits axes of any size."""

    def __init__(self, ax: Axes, x: float, y: float, text: str, height: float, **style: Any) -> None:
        super().__init__(
            x, y, text, **{"ha": "center", "va": "center", "zorder": 6, "in_layout": False, **style}
        )
        self._ax, self._height = ax, height
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self._ax.transData.transform([(0, 0), (self._height, 0)])
        point: Any = renderer.points_to_pixels(1.0)
        self.set_fontsize(max((right - left) / point, 1.0))
        super().draw(renderer)
