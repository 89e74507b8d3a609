"""Giving each copy of an environment random streams of its own."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from morl_norms.environment.making import copy_env

Generator = np.random.Generator | np.random.RandomState | random.Random
UNSEEDED = "_morl_norms_generators"
"""The attribute in which a copy lists its generators, until it is seeded."""


def _reseed(generators: Sequence[Generator], seed: int | None) -> None:
    seeds = np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(len(generators)).tolist()
    for generator, own in zip(generators, seeds, strict=True):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        else:
            generator.seed(own)


def independent_copy(env: Any, copy: Callable[[Any, dict[int, Any]], Any] = copy_env) -> Any:
    """A copy in which every generator, however deeply it is held, starts afresh. What was drawn stays."""
    memo: dict[int, Any] = {}
    twin = copy(env, memo)
    generators = [each for each in memo.values() if isinstance(each, Generator)]
    _reseed(generators, None)
    setattr(twin.unwrapped, UNSEEDED, generators)
    return twin


def seed_copy(env: Any, seed: int | None) -> None:
    """Call it before ``reset(seed=seed)``, which may not reach all of a copy's generators. It acts once."""
    if seed is not None and (generators := vars(env.unwrapped).pop(UNSEEDED, None)):
        _reseed(generators, seed)
