"""Observations of the product as the inputs of a network.

An observation is first laid out as a row of numbers. Each number is then scaled to about [-1, 1], and whole
numbers with few values, which usually name things, also get one input for each value.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.checks import action_flags
from morl_norms.environment.making import declared
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.learning.saved import archive
from morl_norms.planning.model import Indices
from morl_norms.portable.network import encoded
from morl_norms.problem import Problem

Row = NDArray[np.float32]

_MOST_NAMES = 4096
_MOST_LEVELS = 64
_MOST_SEEN = 16
_LONGEST_SIDE = 24
_NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def _leaves(space: spaces.Space[Any], path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _edges(size: int) -> NDArray[Any]:
    blocks = min(size, _LONGEST_SIDE)
    return np.arange(blocks) * size // blocks


def block_means(size: int) -> Row:
    """The matrix that shrinks one axis of a picture."""
    sums = np.add.reduceat(np.eye(size, dtype=np.float32), _edges(size), axis=1)
    return sums / sums.sum(axis=0)


def _shrunk(array: Any) -> Any:
    """A picture as the means of blocks of its pixels."""
    for axis, size in enumerate(array.shape):
        if size > _LONGEST_SIDE:
            edges = _edges(size)
            sums = np.add.reduceat(array, edges, axis, np.float32).swapaxes(axis, -1)
            array = (sums / np.diff(edges, append=size)).swapaxes(axis, -1)
    return array


def _is_picture(space: Any) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8:
        return False
    return sum(size > _LONGEST_SIDE for size in space.shape) >= 2


class Rows:
    """Lays out the numbers of an observation, and after them the action mask if the environment has one."""

    def __init__(self, problem: Problem) -> None:
        leaves = list(_leaves(problem.layout.space))
        self.parts = [
            (path, space, _is_picture(space)) for path, space in leaves if isinstance(space, _NUMERIC)
        ]
        self.left_out = [
            ".".join(map(str, path)) for path, space in leaves if not isinstance(space, _NUMERIC)
        ]
        """The parts of an observation that are no numbers, such as text."""
        if not any(isinstance(space, _NUMERIC) for _, space in _leaves(problem.env.observation_space)):
            raise InputError(
                f"a deep learner needs numbers, but the observations are {problem.env.observation_space}; "
                "wrap the environment so that it gives arrays"
            )
        self.n_masked = 0 if declared(problem.env, "action_masks") is None else problem.observer.n_actions
        parts = [space for _, space in leaves if isinstance(space, _NUMERIC)]
        parts += [spaces.Box(0, 1, (self.n_masked,))] if self.n_masked else []
        self.low, self.high, self.most_levels = map(np.concatenate, zip(*map(_ranges, parts), strict=True))

    def __call__(self, observation: Any, mask: Any) -> Row:
        numbers = []
        for path, _, is_picture in self.parts:
            part = observation
            for key in path:
                part = part[key]
            numbers.append(np.ravel(_shrunk(part) if is_picture else part))
        if self.n_masked:
            numbers.append(action_flags(mask, self.n_masked))
        row = np.concatenate(numbers, dtype=np.float32)
        if np.isnan(row).any():  # on which a network would always choose the first action
            raise InputError(f"a deep learner cannot act on NaN, as in {in_words(observation)}")
        return row


def _ranges(space: Any) -> tuple[Any, Any, Any]:
    """Each number's bounds, and the most values for which it gets an input each."""
    if isinstance(space, spaces.Box):
        low, high = (_shrunk(end) if _is_picture(space) else end for end in (space.low, space.high))
        most = 0 if space.low.dtype.kind == "f" or _is_picture(space) else _MOST_LEVELS
    elif isinstance(space, spaces.MultiBinary):
        low, high, most = np.zeros(space.shape), np.ones(space.shape), 0
    else:
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low, high, most = space.start, space.start + sizes - 1, _MOST_NAMES
    return np.ravel(low).astype(float), np.ravel(high).astype(float), np.full(np.size(low), most)


@dataclass(frozen=True, eq=False)
class Encoding:
    centre: Row
    scale: Row
    entry: Indices
    value: Row
    """The k-th further input is 1 where the number ``entry[k]`` of the row equals ``value[k]``."""

    @classmethod
    def fitted(cls, rows: Rows, seen: Row) -> Encoding:
        """By the declared bounds, or by the rows ``seen`` where those are far wider than what occurs."""
        least, most = seen.min(axis=0).astype(float), seen.max(axis=0).astype(float)
        with np.errstate(over="ignore", invalid="ignore"):
            span = rows.high - rows.low
        listed = span < rows.most_levels
        trusted = listed | (span <= np.where(most > least, 20 * (most - least), 1000))
        low, high = np.where(trusted, rows.low, least), np.where(trusted, rows.high, most)
        half = np.where(high > low, (high - low) / 2, np.maximum(np.abs(high), 1))
        # Inputs that are rarely near 0 slow learning down. A mask's sign must go on telling what it allows.
        centre = seen.mean(axis=0, dtype=float)
        centre[len(centre) - rows.n_masked :] = 0.5
        pairs = []
        for entry in np.flatnonzero(rows.most_levels):
            values = np.arange(low[entry], high[entry] + 1) if listed[entry] else np.unique(seen[:, entry])
            if len(values) > 2 and (listed[entry] or len(values) <= _MOST_SEEN):
                pairs += [(entry, value) for value in values]
                half[entry] *= 2
        entries, values = np.reshape(pairs, (len(pairs), 2)).T
        centre, scale, values = (each.astype(np.float32) for each in (centre, 1 / half, values))
        return cls(centre, scale, entries.astype(np.int32), values)

    @cached_property
    def width(self) -> int:
        return len(self.entry) + len(self.centre)

    def __call__(self, rows: Row) -> Row:
        return encoded(rows, self.centre, self.scale, self.entry, self.value)

    def packed(self) -> dict[str, NDArray[Any]]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]], rows: Rows) -> Encoding:
        n, extra = len(rows.low), (len(arrays["entry"]),)
        return cls(
            archive.checked(arrays["centre"], np.float32, (n,)),
            archive.checked(arrays["scale"], np.float32, (n,)),
            archive.checked(arrays["entry"], np.int32, extra, n),
            archive.checked(arrays["value"], np.float32, extra),
        )
