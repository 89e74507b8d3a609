"""Draw the gallery's pictures. Each takes the place of a comment, ``<!-- picture: EXAMPLE KIND -->``."""

import io
import re
from collections.abc import Callable
from functools import cache, partial
from itertools import chain

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from PIL import Image

import morl_norms
from morl_norms.reporting import plots
from morl_norms.reporting.plots.canvas import Drawing, rendered
from morl_norms.reporting.report import Findings

_PAGE = "gallery.md"
_PICTURE = re.compile(r"<!-- picture: (\S+) (\S+) -->")
_SCALE = 0.6
"""It shows a picture of 160 dots an inch at its own size, on a page of 96."""
_CAPTIONS = {
    "episodes": "The agent under the minimal weights, and the agent without norms.",
    "front": "The best trade-offs between the task and the norm.",
    "weights": "Which weights are safe. In each numbered region, one policy is optimal.",
    "orders": "Which norm gives way under each order of priority.",
    "monitors": "The automaton that counts each norm's violations.",
}


type _Png = tuple[str, bytes]
"""A picture's address in the site, and its content."""


def _drawers(name: str, kind: str) -> list[Callable[[], Drawing]]:
    if kind == "monitors":
        return [partial(plots.plot_monitors, morl_norms.monitor(name).monitors)]
    problem = morl_norms.load(name)
    space = plots.WeightSpace(problem, morl_norms.weights(problem))
    findings = Findings(space, morl_norms.conflicts(problem))
    if kind == "episodes":  # side by side, their text would be too small for the page's column
        return [partial(plots.plot_episodes, dict([each]), problem.env) for each in findings.episodes.items()]
    return [findings.figures()[kind]]


@cache
def _pictures(name: str, kind: str) -> list[tuple[_Png, _Png]]:
    """Each picture for a desktop, with the same for a phone."""
    pictures = []
    for number, draw in enumerate(_drawers(name, kind), 1):
        stem, wide = f"gallery/{name}-{kind}-{number}", draw()
        with plots.narrow():
            narrow = draw()
        pictures.append(
            ((f"{stem}.png", rendered(wide, "png")), (f"{stem}-narrow.png", rendered(narrow, "png")))
        )
    return pictures


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name, kind in _PICTURE.findall(files.src_uris[_PAGE].content_string):
        for address, content in chain.from_iterable(_pictures(name, kind)):
            files.append(File.generated(config, address, content=content))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    return _PICTURE.sub(_figure, markdown) if page.file.src_uri == _PAGE else markdown


def _sized(address: str, content: bytes) -> str:
    """With its size given, the page does not jump as a picture loads."""
    width, height = (round(_SCALE * pixels) for pixels in Image.open(io.BytesIO(content)).size)
    return f'"{address}" width="{width}" height="{height}"'


def _figure(match: re.Match[str]) -> str:
    name, kind = match.groups()
    pictures = "".join(
        f'<picture><source media="(max-width: 40em)" srcset={_sized(*narrow)}>'
        f'<img src={_sized(*wide)} loading="lazy" alt="{name}: {_CAPTIONS[kind]}"></picture>'
        for wide, narrow in _pictures(name, kind)
    )
    return f"<figure>{pictures}<figcaption>{_CAPTIONS[kind]}</figcaption></figure>"
