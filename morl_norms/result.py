"""A result is data. Its words, tables and plots are in ``reporting``."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar


@dataclass(frozen=True)
class Diagnosis:
    """Something that a result has found out or warns of. ``str(diagnosis)`` says it in words."""

    code: str
    """A short name, such as ``gives_up``, for programs to go by."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The names and numbers that its words mention."""

    def __str__(self) -> str:
        return str(reporting("diagnoses").in_words(self))


def diagnosis(code: str, **facts: Any) -> Diagnosis:
    return Diagnosis(code, facts)


class Data:
    """A dataclass that can be JSON. Its fields with ``repr=False`` are left out."""

    derived: ClassVar[tuple[str, ...]] = ()
    """The properties that are put in."""

    def to_dict(self) -> dict[str, Any]:
        """The answer for programs, unrounded: what ``--json`` prints."""
        return _entries(self, self.derived)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Data):
    """The answer of a command. It prints as text, or as HTML in a notebook.

    Subclasses are frozen dataclasses with ``repr=False``.
    """

    diagnoses: tuple[Diagnosis, ...] = ()
    """What the command found out or warns of, besides the answer."""

    @property
    def ok(self) -> bool:
        """Whether the answer is yes, which is exit status 0."""
        return True

    @property
    def codes(self) -> tuple[str, ...]:
        """The code of each diagnosis."""
        return tuple(each.code for each in self.diagnoses)

    @property
    def notes(self) -> tuple[str, ...]:
        """The diagnoses in words."""
        return tuple(map(str, self.diagnoses))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"notes": list(self.notes)}

    def summary(self) -> list[Any]:
        """The answer for people, as paragraphs and tables."""
        return list(reporting("summaries").summary(self))

    def __repr__(self) -> str:
        return str(reporting("layout").as_text(self.summary()))

    def _repr_html_(self) -> str:
        return str(reporting("layout").as_html(self.summary()))


def reporting(module: str) -> ModuleType:
    """The one way up the layers, which is there so that results, norms and monitors can print themselves."""
    return import_module(f"morl_norms.reporting.{module}")


def _entries(data: Any, derived: tuple[str, ...] = ()) -> dict[str, Any]:
    names = [*(each.name for each in fields(data) if each.repr), *derived]
    return {name: plain(getattr(data, name)) for name in names}


def plain(value: Any) -> Any:
    """``value`` as strict JSON can hold it: arrays and sets become lists, and infinities ``None``."""
    if isinstance(value, Data):
        return value.to_dict()
    if is_dataclass(value):
        return _entries(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def by_name(names: Any, numbers: Any) -> dict[str, float]:
    """An array's entries as plain numbers, each under its name."""
    return dict(zip(names, (numbers + 0.0).tolist(), strict=True))
