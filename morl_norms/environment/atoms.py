"""The problem's own rules for labels or for events: lists of observations, comparisons and functions."""

import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.checks import flag, name_list
from morl_norms.environment.comparisons import Comparison, MissingEntry
from morl_norms.environment.failures import raised
from morl_norms.environment.observations import in_words, key_of, typed
from morl_norms.errors import InputError, unknown

Names = frozenset[str]
Rules = Mapping[str, Any] | Callable[..., Any] | None

NOTHING: Names = frozenset()
_MEMO_SIZE = 100_000

VARIABLES = {"labels": ("obs", "info"), "events": ("obs", "action", "reward", "next_obs", "info")}


def remember[Value](memo: dict[Any, Value], key: Hashable, value: Value) -> Value:
    """Store and return ``value``. A full memo starts again, so that a long run cannot fill the memory."""
    if len(memo) >= _MEMO_SIZE:
        memo.clear()
    memo[key] = value
    return value


class UserFunction:
    """A function that may leave out its last parameter, ``info``, and whose errors say where it was."""

    def __init__(self, place: str, function: Callable[..., Any], variables: tuple[str, ...]) -> None:
        self.place, self.function, self._count = place, function, len(variables)
        if not callable(function):
            raise InputError(f"{place} must be a function, got {function!r}")
        try:
            signature = inspect.signature(function)
        except ValueError:  # a built-in such as int
            self._count -= 1
            return
        last = list(signature.parameters.values())[len(variables) - 1 : len(variables)]
        if last and last[0].default is not last[0].empty and last[0].name != "info":
            self._count -= 1  # an option of the function's own, such as bins=10
        for count in (self._count, len(variables) - 1):
            try:
                signature.bind(*variables[:count])
            except TypeError:
                continue
            self._count = count
            return
        raise InputError(f"{place} must take ({', '.join(variables)}), but it takes {signature}")

    def __call__(self, *values: Any) -> Any:
        try:
            return self.function(*values[: self._count])
        except Exception as error:
            raise InputError(
                f"{self.place}, at observation {in_words(values[0])}: {raised(error)}"
            ) from error


def as_names(place: str, given: Any, known: Collection[str] | None) -> Names:
    """Names given as one string, a collection, a mapping to booleans or ``None``. All must be ``known``."""
    if given is None or isinstance(given, str):
        given = [given] if given else []
    elif type(given) is not frozenset and isinstance(given, Mapping):
        given = [
            name for name, holds in given.items() if holds is not False and flag(f"{place}: {name!r}", holds)
        ]
    try:
        names = frozenset(given)
    except TypeError:
        raise InputError(f"{place} must give names, such as ['wet'], got {given!r}") from None
    if known is not None and not names.issubset(known):
        stray = min(names.difference(known), key=str)
        if not isinstance(stray, str):
            raise InputError(f"{place} must give names, such as ['wet'], got {given!r}")
        raise InputError(f"{place} gave an undeclared name: {unknown('atom', stray, known)}")
    return names


def _observation_key(place: str, written: Any, space: spaces.Space[Any]) -> Hashable:
    try:
        observation = typed(space, written)
        if not isinstance(written, bool | np.bool_) and space.contains(observation):
            return key_of(observation)
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"{place} lists {written!r}, which is no observation of {space}")


def _observation_keys(place: str, listed: Iterable[Any], space: spaces.Space[Any]) -> list[Hashable]:
    keys = [_observation_key(place, written, space) for written in listed]
    if isinstance(space, spaces.Discrete) and len(keys) == space.n > len(set(keys)) and set(keys) <= {0, 1}:
        raise InputError(f"{place} has a 0 or 1 for each observation; list the observations where it holds")
    return keys


class AtomRules:
    """Called with the ``VARIABLES`` of its kind, it gives the names that hold."""

    def __init__(self, kind: str, rules: Rules, atoms: Names, space: spaces.Space[Any], prefix: str) -> None:
        variables = VARIABLES[kind]
        self.listed: dict[Hashable, Names] = {}
        """The names that hold at each listed observation. For events, on arriving there."""
        self.tests: dict[str, Comparison | UserFunction] = {}
        self.function = UserFunction(prefix + kind, rules, variables) if callable(rules) else None
        self.declared, self._seen_at = atoms, 0 if kind == "labels" else variables.index("next_obs")
        if callable(rules) or rules is None:
            rules = {}
        if not isinstance(rules, Mapping):
            raise InputError(f"{kind} must be a table of names or a function, got {rules!r}")
        self.names = name_list(kind, list(rules))
        for name, rule in zip(self.names, rules.values(), strict=True):
            place = f"{prefix}{kind[:-1]} {name!r}"
            if isinstance(rule, str):
                self.tests[name] = Comparison(place, rule, variables)
            elif callable(rule):
                self.tests[name] = UserFunction(place, rule, variables)
            elif isinstance(rule, Iterable) and not isinstance(rule, Mapping):
                for key in _observation_keys(place, rule, space):
                    self.listed[key] = self.listed.get(key, NOTHING) | {name}
            else:
                raise InputError(f"{place} must be a list of observations or a comparison, got {rule!r}")
        reads = {v for t in self.tests.values() for v in (t.reads if isinstance(t, Comparison) else ["info"])}
        read_at = {self._seen_at, *map(variables.index, reads)}
        self.pure = isinstance(space, spaces.Discrete) and "info" not in reads and not self.function
        """Whether the names follow from discrete observations, the action and the reward alone."""
        self._memo_key = itemgetter(*sorted(read_at)) if self.pure else None
        self._memo: dict[Hashable, Names] = {}

    def __bool__(self) -> bool:
        return bool(self.names or self.function)

    def test(self, name: str, values: tuple[Any, ...], first: bool = False) -> bool:
        """Whether a name with a test of its own holds. On the ``first`` observation ``info`` may be bare."""
        test = self.tests[name]
        try:
            holds = test(*values)
        except MissingEntry:
            if first:
                return False
            raise
        return flag(test.place, holds)

    def __call__(self, values: tuple[Any, ...], first: bool = False) -> Names:
        if self.function:
            return as_names(self.function.place, self.function(*values), self.declared)
        key = self._memo_key(values) if self._memo_key else None
        try:
            return self._memo[key]
        except KeyError:
            keep = self._memo_key is not None
        except TypeError:  # a vector reward or a continuous action
            keep = False
        names = self.listed.get(key_of(values[self._seen_at]), NOTHING) if self.listed else NOTHING
        names = names.union(name for name in self.tests if self.test(name, values, first))
        return remember(self._memo, key, names) if keep else names
