"""Figures in a page. Each is there wide and narrow, and follows the reader's light or dark scheme."""

import re
from base64 import b64encode
from collections.abc import Callable

from matplotlib.axes import Axes

from morl_norms.reporting import plots
from morl_norms.reporting.markup import element, fitted
from morl_norms.reporting.plots.canvas import Drawing, rendered
from morl_norms.reporting.plots.colours import DARK

_LEGIBLE = 10.0
"""The size in pixels below which a wide figure's text may not shrink."""
_PHONE, _REM = 336, 16
"""In pixels, the room on a small phone, and the page's unit."""
_ENLARGED = 1.2
"""How much a narrow figure may grow where there is room."""
_DARK_RULES = "".join(
    f'[style*="{part}: {light}"] {{ {part}: {dark} !important }}'
    for light, dark in DARK.items()
    for part in ("fill", "stroke")
)


def picture(draw: Callable[[], Drawing], description: str) -> str:
    return _both_widths(lambda: rendered(draw(), "svg").decode(), description)


def picture_with_dot(draw: Callable[[], Axes], description: str) -> str:
    """With a ``.dot``, which the style variables ``--x`` and ``--y`` place between 0 and 1 on the axes."""
    frames: list[str] = []

    def drawn() -> str:
        ax = draw()
        svg = rendered(ax, "svg", crop=False).decode()
        sides = zip(("left", "bottom", "width", "height"), ax.get_position().bounds, strict=True)
        style = "; ".join(f"{side}: {share:.3%}" for side, share in sides)
        frames.append(element("span", element("span", class_="dot"), class_="frame", style=style))
        return svg

    return _both_widths(drawn, description, frames.pop)


def _both_widths(drawn: Callable[[], str], description: str, overlay: Callable[[], str] = str) -> str:
    def form(svg: str, kind: str) -> str:
        image = _image(svg, description, _ENLARGED if kind == "narrow" else 1.0)
        return element("div", image, overlay(), class_=f"picture {kind}")

    wide = drawn()
    if (needed := _least_width(wide)) <= _PHONE:
        return form(wide, "only")
    first = form(wide, "wide")
    with plots.narrow():
        return fitted(needed / _REM, first, form(drawn(), "narrow"))


def _size(svg: str) -> tuple[float, float]:
    """In points."""
    found = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert found
    return float(found[1]), float(found[2])


def _least_width(svg: str) -> float:
    """The pixels that a figure needs for its smallest text to be legible, or else its natural width."""
    sizes = re.findall(r'<text style="[^"]*?font[^;"]*? ([\d.]+)px', svg)
    return _size(svg)[0] * min(_LEGIBLE / min(map(float, sizes), default=_LEGIBLE), 4 / 3)


def _image(svg: str, description: str, scale: float) -> str:
    """As an image, an SVG can run no script and shares no names with the page."""
    svg = svg.replace("</style>", f"@media (prefers-color-scheme: dark) {{ {_DARK_RULES} }}</style>", 1)
    width, height = (round(scale * points * 4 / 3) for points in _size(svg))
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return element("img", src=source, alt=description, width=width, height=height)
