"""Telling whether a step of an environment draws a random number. One that draws none needs no repeats.

The generators that the environment holds are compared before and after the step. Any other source of chance
cannot be put down to one step, so once one is noticed, every step counts as drawing. Those sources are the
``random`` and ``np.random`` modules, and a generator that is seeded from the system on the spot.
"""

import os
import random
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from morl_norms.environment.making import Env, layers
from morl_norms.environment.streams import Generator

_DEEPEST, _WIDEST = 6, 100
_TRACED = 2_000
"""Tracing calls is slow, so only this many steps are searched for a generator that is made on the spot."""


def generator_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        state = generator.bit_generator.state
        return state if state["bit_generator"] == "PCG64" else _comparable(state)
    if isinstance(generator, np.random.RandomState):
        return _comparable(generator.get_state(legacy=False))
    if isinstance(generator, random.SystemRandom):
        return object()
    return generator.getstate() if isinstance(generator, random.Random) else None


def _comparable(state: Any) -> Any:
    if isinstance(state, dict):
        return [_comparable(part) for part in state.values()]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def shared_state() -> Any:
    """That of the generators behind the ``random`` and ``np.random`` modules. It is slow to read."""
    return random.getstate(), _comparable(np.random.get_state(legacy=False))


def _places(env: Env) -> list[tuple[Any, Any]]:
    """Each container and key under which the environment, its classes or their modules keep a generator."""
    _ = env.unwrapped.np_random  # which is made on first use
    kinds = {kind for layer in layers(env) for kind in type(layer).__mro__}
    scopes: list[Any] = [vars(kind) for kind in kinds]
    scopes += [getattr(scope.get("step"), "__globals__", {}) for scope in scopes]
    places: list[tuple[Any, Any]] = [
        (scope, key) for scope in scopes for key in scope if isinstance(scope[key], Generator)
    ]
    frontier: list[Any] = list(layers(env))
    seen = set(map(id, frontier))
    for _ in range(_DEEPEST):
        holders, frontier = frontier, []
        for holder in holders:
            parts = holder if isinstance(holder, dict | list | tuple) else getattr(holder, "__dict__", {})
            if parts is holder and len(parts) > _WIDEST:
                continue
            for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
                if isinstance(part, Generator):
                    places.append((parts, key))
                elif id(part) not in seen and not isinstance(part, type | ModuleType | int | float | str):
                    seen.add(id(part))
                    frontier.append(part)
    return places


class Draws:
    """Watches an environment that has been reset with a seed."""

    def __init__(self, env: Env) -> None:
        self._places, self._traced = _places(env), 0
        self.unwatched = False
        """Whether chance has been noticed that no watched generator accounts for."""

    def _state(self) -> list[Any]:
        try:
            return [generator_state(holder[key]) for holder, key in self._places]
        except LookupError:  # the environment has moved a generator
            self.unwatched = True
            return []

    def during[T](self, step: Callable[..., T], *arguments: Any) -> tuple[T, bool]:
        """Take a step, and return its result and whether it drew from a watched generator."""
        before, traced = self._state(), self._traced < _TRACED and sys.getprofile() is None
        if traced:
            self._traced += 1
            sys.setprofile(self._trace)
        try:
            result = step(*arguments)
        finally:
            if traced:
                sys.setprofile(None)
        return result, self._state() != before

    def _trace(self, frame: Any, event: str, called: Any) -> None:
        if event == "c_call" and (called is os.urandom or called.__qualname__ == "Random.seed"):
            self.unwatched = True
