"""The bundled example problems: the TOML files in this folder, each described by its first line."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent

GROUPS = {
    "Start here": ("pacifist", "cliff"),
    "Kinds of norm": ("green", "early", "late", "boat-race", "boat-race-machine"),
    "Chance and budgets": ("pacifist-risky", "lake", "lake-stalls", "lake-deadline", "shop"),
    "Conflicts": ("dilemma", "pacman-conflict"),
    "Simulators and other libraries' environments": (
        "pacman",
        "pacman-orange",
        "pacman-still",
        "taxi",
        "resource-gathering",
        "deep-sea-treasure",
    ),
    "Reward machines as tasks": ("office", "office-mail", "office-both", "office-patrol"),
    "Deep learners and many agents": ("minigrid", "pacman-large", "highway", "railway"),
}
"""Every example under one title, in the order in which to read them."""


def paths() -> dict[str, Path]:
    """Each example's problem file, by name, in alphabetical order."""
    return dict(sorted((path.stem, path) for path in _FOLDER.glob("*.toml")))


def description(name: str) -> str:
    return _text(name).partition("\n")[0].lstrip("# ")


def companions(name: str) -> list[Path]:
    """The other files that an example names, which a copy of it needs beside it."""
    # A function is named as "file.py:function".
    named = {text.partition(":")[0] for text in _strings(tomllib.loads(_text(name)))}
    return sorted(path for path in _FOLDER.iterdir() if path.name in named)


def _text(name: str) -> str:
    known = paths()
    if name not in known:
        raise ValueError(f"there is no example {name!r}; the examples are {', '.join(known)}")
    return known[name].read_text(encoding="utf-8")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
