"""Figures in a page. Each is there wide and narrow, and follows the reader's light or dark scheme."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from matplotlib.axes import Axes

from morl_norms.reporting import plots
from morl_norms.reporting.markup import element, fitted
from morl_norms.reporting.plots.canvas import Drawing, is_narrow, rendered
from morl_norms.reporting.plots.colours import DARK

_LEGIBLE = 10.0
"""The size in pixels below which a wide figure's text may not shrink."""
_REM = 16
_ENLARGED = 1.2
"""How much a narrow figure may grow where there is room."""
_DARK_RULES = "".join(
    f'[style*="{part}: {light}"] {{ {part}: {dark} !important }}'
    for light, dark in DARK.items()
    for part in ("fill", "stroke")
)


@dataclass(frozen=True)
class Picture:
    draw: Callable[[], Drawing]
    description: str
    with_dot: bool = False
    """Whether it has a ``.dot``, which the style's ``--x`` and ``--y``, from 0 to 1, place on the axes."""

    def drawn(self, kind: str) -> tuple[str, float]:
        """Its markup, and the pixels that it needs."""
        drawing, overlay = self.draw(), ""
        svg = rendered(drawing, "svg", crop=not self.with_dot).decode()
        if self.with_dot:
            assert isinstance(drawing, Axes)
            sides = zip(("left", "bottom", "width", "height"), drawing.get_position().bounds, strict=True)
            style = "; ".join(f"{side}: {share:.3%}" for side, share in sides)
            overlay = element("span", element("span", class_="dot"), class_="frame", style=style)
        image = _image(svg, self.description, _ENLARGED if is_narrow() else 1.0)
        return element("div", image, overlay, class_=f"picture {kind}"), _least_width(svg)


def pictures(several: Iterable[Picture]) -> list[str]:
    """They all turn narrow at the same width, so that neighbours can be compared."""
    wide = [(each, *each.drawn("wide")) for each in several]
    rem = max((pixels for *_, pixels in wide), default=0) / _REM
    with plots.narrow():
        return [fitted(rem, markup, each.drawn("narrow")[0]) for each, markup, _ in wide]


def picture(draw: Callable[[], Drawing], description: str, *, with_dot: bool = False) -> str:
    return pictures([Picture(draw, description, with_dot)])[0]


def narrow_picture(draw: Callable[[], Drawing], description: str) -> str:
    """The form that suits any screen, alone, for half the time and bytes."""
    with plots.narrow():
        return Picture(draw, description).drawn("only")[0]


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
