"""Logged observations, actions, rewards and infos, as the environment gave them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from gymnasium import spaces

from morl_norms.environment.observations import typed
from morl_norms.environment.observing import OWN
from morl_norms.errors import InputError, unknown
from morl_norms.logs.columns import Cells, Column, Parts
from morl_norms.logs.keys import Keys
from morl_norms.logs.places import Places
from morl_norms.logs.standalone import NoEnvironment
from morl_norms.problem import Problem
from morl_norms.result import plain

_NOT_TYPED = (TypeError, ValueError, OverflowError, LookupError, InputError)


class Unlogged:
    """Stands in for a value that the log lacks, and refuses any use of it."""

    def __init__(self, what: str, why: str = "the log lacks") -> None:
        self.what = f"{what}, which {why}"

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(f"it reads {self.what}")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __float__ = __getitem__ = _refuse

    def __repr__(self) -> str:
        return f"<{self.what}>"


class PartOfInfo(dict[str, Any]):
    """The entries of ``info`` that the log has, where it may have left others out."""

    def __init__(self, entries: Mapping[str, Any], field: str) -> None:
        super().__init__(
            (key, PartOfInfo(entry, f"{field}.{key}") if isinstance(entry, dict) else entry)
            for key, entry in entries.items()
        )
        self.field = field

    def __contains__(self, key: Any) -> bool:
        if not super().__contains__(key) and key not in ("action", "labels", "events"):
            self.__missing__(key)
        return super().__contains__(key)

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(
            f"it reads {self.field}[{key!r}], which the log lacks here; if another key holds it, "
            f"give --columns {self.field}.{key}=KEY"
        )

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key) if key in self else default


def or_unlogged(what: str, value: Any) -> Any:
    return Unlogged(what) if value is None else value


def info(keys: Keys, given: Any, field: str) -> Mapping[str, Any]:
    """One row's ``info`` or ``reset_info``."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"{field} must be a dictionary, got {given!r:.80}")
    entries = {"labels": (), **(given or {})}
    is_whole = given is not None and None in keys.fields.get("info", {None: None}).values()
    return entries if is_whole else PartOfInfo(entries, field)


def own(problem: Problem, obs: Column) -> Column:
    """Observations without the attributes that ``observe`` added."""
    return (obs.entry(OWN) or obs) if problem.observer.widened else obs


def observations(problem: Problem, column: Column, places: Places) -> Column:
    """Those of the product will do."""
    space = problem.env.observation_space

    def one(written: Any) -> Any:
        try:
            return _in_space(space, written)
        except _NOT_TYPED:
            try:
                return problem.layout.split(_in_space(problem.layout.space, written))[0]
            except _NOT_TYPED:
                raise InputError(f"{plain(written)!r:.80} is no observation of {space}") from None

    return _typed(space, column, places, one)


def actions(problem: Problem, keys: Keys, column: Column, places: Places) -> Column:
    observer, space = problem.observer, problem.env.action_space
    names = observer.action_names

    def one(written: Any) -> Any:
        if isinstance(written, str) and names:
            if (name := keys.declared(written)) not in names:
                raise InputError(unknown("action", written, names))
            return names.index(name) + observer.first_action
        try:
            action = _in_space(space, written)
        except _NOT_TYPED:
            raise InputError(f"{plain(written)!r:.80} is no action of {space}") from None
        if (text := str(action)) in names and names.index(text) + observer.first_action != action:
            raise InputError(f"the action {text} is ambiguous: it is one action's name, and another's number")
        return action

    return places.mapped(one, column) if observer.n_actions else _typed(space, column, places, one)


def rewards(problem: Problem, column: Column, places: Places) -> Column:
    size = None if isinstance(problem.env, NoEnvironment) else len(problem.base.reward_names)

    def one(written: Any) -> Any:
        if isinstance(written, Real):
            return written
        with suppress(ValueError):
            parts = np.asarray(written)
            if parts.dtype.kind in "biuf" and size in (None, parts.size):
                return parts
        return Unlogged("reward", f"is {written!r:.80}; write each of its numbers plainly, such as -1234.5")

    array = column.array()
    if array is None or (array.ndim > 1 and size not in (None, array[0].size)):
        return places.mapped(one, column)
    return column if array.ndim == 1 else Cells.of(array).only(column.filled)


def _typed(space: spaces.Space[Any], column: Column, places: Places, one: Callable[[Any], Any]) -> Column:
    return _at_once(space, column) or places.mapped(one, column)


def _at_once(space: spaces.Space[Any], column: Column) -> Column | None:
    """What ``_in_space`` gives for each row, if it is plain that every one is in the space."""
    filled = column.filled
    if not filled.any() or type(space) is spaces.Space:
        return column
    if isinstance(space, spaces.Dict):
        if not isinstance(column, Parts) or column.parts.keys() != space.spaces.keys():
            return None
        parts = {name: _at_once(part, column.parts[name]) for name, part in space.spaces.items()}
        whole = {name: part for name, part in parts.items() if part and (part.filled == filled).all()}
        return Parts(whole) if len(whole) == len(parts) else None
    if not isinstance(space, spaces.Box | spaces.Discrete) or (written := column.array()) is None:
        return None
    if written[0].size != np.prod(space.shape or ()):
        return None
    written = written.reshape(len(written), *space.shape or ())
    with np.errstate(all="ignore"):
        values = written.astype(space.dtype)
    fits = values == (values if values.dtype.kind == "f" else written)
    if isinstance(space, spaces.Discrete):
        fits &= (values >= space.start) & (values < space.start + space.n)
    return Cells.of(values).only(filled) if fits[filled].all() else None


def _in_space(space: spaces.Space[Any], written: Any) -> Any:
    """Real numbers may lie outside their bounds, as they do in many environments."""
    with np.errstate(all="ignore"):
        value = typed(space, written)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) and not space.contains(value):
        raise ValueError(written)
    if isinstance(space, spaces.Box) and np.isnan(value).any():  # which is what an empty entry becomes
        raise ValueError(written)
    return value
