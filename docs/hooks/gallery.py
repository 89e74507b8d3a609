"""Draw the gallery's pictures. Each takes the place of a comment, ``<!-- picture: EXAMPLE KIND -->``."""

import io
import re
from collections.abc import Callable
from functools import cache, partial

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
_CAPTIONS = {
    "episodes": "The agent under the minimal weights, and the agent without norms.",
    "front": "The best trade-offs between the task and the norm.",
    "weights": "Which weights are safe.",
    "orders": "Which norm gives way under each order of priority.",
    "monitors": "The automaton that counts each norm's violations.",
}


def _drawer(name: str, kind: str) -> Callable[[], Drawing]:
    if kind == "monitors":
        return partial(plots.plot_monitors, morl_norms.monitor(name).monitors)
    problem = morl_norms.load(name)
    space = plots.WeightSpace(problem, morl_norms.weights(problem))
    if kind == "weights":
        return partial(plots.plot_weights, space)
    return Findings(space, morl_norms.conflicts(problem)).figures()[kind]


@cache
def _pictures(name: str, kind: str) -> dict[str, bytes]:
    """The picture for a desktop and the one for a phone, by address."""
    draw = _drawer(name, kind)
    with plots.narrow():
        narrow = draw()
    return {
        f"gallery/{name}-{kind}.png": rendered(draw(), "png"),
        f"gallery/{name}-{kind}-narrow.png": rendered(narrow, "png"),
    }


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name, kind in _PICTURE.findall(files.src_uris[_PAGE].content_string):
        for address, content in _pictures(name, kind).items():
            files.append(File.generated(config, address, content=content))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    return _PICTURE.sub(_figure, markdown) if page.file.src_uri == _PAGE else markdown


def _sized(address: str, png: bytes) -> str:
    """With its size given, the page does not jump as a picture loads. Three pixels make two on the page."""
    width, height = (2 * pixels // 3 for pixels in Image.open(io.BytesIO(png)).size)
    return f'"{address}" width="{width}" height="{height}"'


def _figure(match: re.Match[str]) -> str:
    name, kind = match.groups()
    wide, narrow = _pictures(name, kind).items()
    return (
        f'<figure><a href="{wide[0]}"><picture><source media="(max-width: 40em)" srcset={_sized(*narrow)}>'
        f'<img src={_sized(*wide)} loading="lazy" alt="{name}: {_CAPTIONS[kind]}"></picture></a>'
        f"<figcaption>{_CAPTIONS[kind]}</figcaption></figure>"
    )
