"""Scenes as RGB pictures. Every kind of cell has its own shape or letter, so colour is never the only cue."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from morl_norms_envs.scene import AGENT, Scene

CELL = 40
"""A cell's side in pixels."""
_CAPTION_WIDTH, _CAPTION_HEIGHT = 220, 40
_OVERSAMPLING = 4

_WALL, _FLOOR, _LINE = "#3d4350", "#f4f0e6", "#ddd7c8"
_BLUE, _GREEN, _ORANGE, _RED, _PINK, _GREY = "#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#7d828c"
_SKY, _YELLOW = "#56b4e9", "#f0e442"

# Outlines in tenths of a cell, as x, y, x, y, …
_SQUARE = (1.5, 1.5, 8.5, 1.5, 8.5, 8.5, 1.5, 8.5)
_HOUSE = (5, 0.8, 9.2, 4.2, 8.2, 4.2, 8.2, 8.8, 1.8, 8.8, 1.8, 4.2, 0.8, 4.2)
_TREE = (5, 1, 8.5, 7.3, 5.8, 7.3, 5.8, 9, 4.2, 9, 4.2, 7.3, 1.5, 7.3)
_ROCK = (1.2, 8, 2.2, 4.5, 4.5, 2.6, 7.4, 3.6, 8.8, 8)
_DIAMOND = (5, 0.6, 9.4, 5, 5, 9.4, 0.6, 5)
_ARROW = (5, 1, 8.5, 5, 6.2, 5, 6.2, 9, 3.8, 9, 3.8, 5, 1.5, 5)
_GHOST = (1.5, 9, 1.5, 4, 2.2, 2.2, 3.8, 1, 6.2, 1, 7.8, 2.2, 8.5, 4, 8.5, 9, 6.8, 7.8, 5, 9, 3.2, 7.8)
_GHOSTS = {"blue ghost": (_SKY, "B"), "orange ghost": (_ORANGE, "O")}
_DOTS = {":": (0.1, _WALL), "+": (0.24, _PINK)}
"""Pellets and capsules: the radius in cells, and the colour."""
_QUARTER_TURNS = {"^": 0, "<": 1, "v": 2, ">": 3}
_MARKS: dict[str, tuple[tuple[float, ...], str, str]] = {
    "H": (_HOUSE, _PINK, "H"),
    "M": (_SQUARE, _ORANGE, "M"),
    "T": (_TREE, _GREEN, ""),
    "R": (_ROCK, _GREY, ""),
    "D": (_DIAMOND, _RED, "!"),
    "*": (_TREE, _GREEN, ""),
    "O": (_HOUSE, _PINK, "O"),
    "C": (_DIAMOND, _RED, "C"),
    **{letter: (_SQUARE, _GREY, letter) for letter in "abcd"},
    **dict.fromkeys(_QUARTER_TURNS, (_ARROW, _ORANGE, "")),
}


def picture(scene: Scene) -> NDArray[np.uint8]:
    """An array of shape (height, width, 3), the same for every scene of one environment."""
    width, height = len(scene.grid[0]) * CELL, len(scene.grid) * CELL
    size = (max(width, _CAPTION_WIDTH), height + _CAPTION_HEIGHT) if scene.caption else (width, height)
    image = Image.new("RGB", size, _WALL)
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(scene.grid):
        for column, kind in enumerate(line):
            if kind != "X":
                x, y = column * CELL, row * CELL
                draw.rectangle((x, y, x + CELL - 1, y + CELL - 1), _FLOOR, _LINE)
                image.paste(_sprite(kind), (x, y), _sprite(kind))
    for (row, column), look in [(scene.agent, scene.look), *((one.cell, one.look) for one in scene.others)]:
        image.paste(_sprite(look), (column * CELL, row * CELL), _sprite(look))
    for (row, column), (next_row, next_column) in scene.partitions:
        corners = (next_column * CELL - 2, next_row * CELL - 2, (column + 1) * CELL + 1, (row + 1) * CELL + 1)
        draw.rectangle(corners, _WALL)
    draw.text((8, height + 2), scene.caption, "white", ImageFont.load_default(14))
    return np.array(image)


@cache
def _sprite(kind: str) -> Image.Image:
    side = CELL * _OVERSAMPLING
    image = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(image)
    if kind == AGENT:
        draw.ellipse((0.24 * side, 0.24 * side, 0.76 * side, 0.76 * side), _BLUE, "white", side // 20)
    elif kind == "pacman":
        draw.pieslice(
            (0.12 * side, 0.12 * side, 0.88 * side, 0.88 * side), 35, 325, _YELLOW, _WALL, side // 30
        )
    elif kind in _DOTS:
        radius, colour = _DOTS[kind]
        draw.ellipse([(0.5 - radius) * side] * 2 + [(0.5 + radius) * side] * 2, colour)
    elif (ghost := kind.removeprefix("scared ")) in _GHOSTS:
        colour, letter = _GHOSTS[ghost]
        # A scared ghost is hollow.
        fill = colour if ghost == kind else "white"
        draw.polygon([tenths * side / 10 for tenths in _GHOST], fill, colour, side // 14)
        draw.text((side / 2, side * 0.47), letter, "black", ImageFont.load_default(side * 0.4), anchor="mm")
    elif kind in _MARKS:
        outline, colour, letter = _MARKS[kind]
        draw.polygon([tenths * side / 10 for tenths in outline], colour)
        draw.text((side / 2, side * 0.52), letter, "black", ImageFont.load_default(side // 2), anchor="mm")
    return image.rotate(90 * _QUARTER_TURNS.get(kind, 0)).resize((CELL, CELL), Image.Resampling.LANCZOS)
