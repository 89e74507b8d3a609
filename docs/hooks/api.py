"""Fail the build if the API reference lacks a public name, or a field of a result."""

import dataclasses
import logging
import re
from collections.abc import Iterator

from mkdocs.structure.pages import Page

import morl_norms
from morl_norms.reporting import plots
from morl_norms.result import Data

log = logging.getLogger("mkdocs.hooks.api")

_NOT_RESULTS = {"Problem", "Policy", "DeepPolicy", "Experience", "WeightSpace"}
"""Their fields are mostly for the library itself."""


def _fields(kind: type) -> Iterator[str]:
    """Those that it has in JSON, without the ones that a public base class shows."""
    bases = [base for base in kind.__mro__[1:] if base.__name__ in morl_norms.__all__]
    shown = {each.name for base in bases for each in dataclasses.fields(base)}
    names = [each.name for each in dataclasses.fields(kind) if each.repr]
    names += kind.derived if issubclass(kind, Data) else ()
    return (name for name in names if name not in shown)


def _required() -> Iterator[str]:
    for module in (morl_norms, plots):
        for name in module.__all__:
            yield (path := f"{module.__name__}.{name}")
            if dataclasses.is_dataclass(thing := getattr(module, name)) and name not in _NOT_RESULTS:
                yield from (f"{path}.{field}" for field in _fields(thing))


def on_page_content(html: str, page: Page, **_: object) -> None:
    if page.file.src_uri == "api.md":
        anchors = set(re.findall(r'<h\d id="([^"]+)"', html))
        for path in _required():
            if path not in anchors:
                log.warning("api.md does not show %s. It needs an entry there, and a docstring.", path)
