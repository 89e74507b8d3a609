"""Which environments have a map: those with a ``scene`` method, and the grids of (MO-)Gymnasium."""

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase
from typing import Any

import gymnasium as gym
import numpy as np

from morl_norms_envs.scene import Scene

Viewer = Callable[[Any], Scene]


def viewer(env: Any, observations: list[Any]) -> Viewer | None:
    """A function from an observation to its scene, if ``env`` has a map that these observations are on."""
    inner = getattr(env, "unwrapped", None)
    if hasattr(inner, "scene"):
        view = env.unwrapped.scene
    else:
        # Classes go by name, since MO-Gymnasium need not be installed.
        kinds = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(inner).__mro__)
        if (grid := next((_GRIDS[kind] for kind in kinds if kind in _GRIDS), None)) is None or _recoded(env):
            return None
        view = partial(grid, inner)
    # A wrapper or a state function may have changed the observations.
    if not callable(view) or not all(_within(env.unwrapped.observation_space, each) for each in observations):
        return None
    return view if isinstance(view(observations[0]), Scene) else None


def _recoded(env: Any) -> bool:
    return isinstance(env, gym.ObservationWrapper) or (isinstance(env, gym.Wrapper) and _recoded(env.env))


def _within(space: gym.Space[Any], observation: Any) -> bool:
    given = np.asarray(observation)
    if isinstance(space, gym.spaces.Box) and given.dtype.kind == space.low.dtype.kind:
        given = given.astype(space.dtype)  # a table's integers are wider than the environment's
    return space.contains(given)


def _frozen_lake(env: Any, observation: Any) -> Scene:
    grid = tuple(row.tobytes().decode().replace("F", ".").replace("S", ".") for row in env.desc)
    return Scene(grid, divmod(int(observation), len(grid[0])), places={"H": "hole", "G": "goal"})


def _cliff_walking(env: Any, observation: Any) -> Scene:
    rows, columns = env.shape
    grid = (*["." * columns] * (rows - 1), f".{'C' * (columns - 2)}G")
    return Scene(grid, divmod(int(observation), columns), places={"C": "cliff", "G": "goal"})


def _taxi(env: Any, observation: Any) -> Scene:
    """Its ``desc`` has a frame, and a column of ``|`` or ``:`` between those of cells."""
    lines = [row.tobytes().decode() for row in env.desc[1:-1]]
    walls = frozenset(
        ((row, column), (row, column + 1))
        for row, line in enumerate(lines)
        for column, between in enumerate(line[2:-1:2])
        if between == "|"
    )
    grid = tuple(line[1::2].replace(" ", ".") for line in lines)
    row, column, *_ = env.decode(int(observation))
    stands = {"R": "red", "G": "green", "Y": "yellow", "B": "blue"}
    return Scene(grid, (row, column), partitions=walls, places=stands)


def _deep_sea_treasure(env: Any, observation: Any) -> Scene:
    treasures = dict(zip(np.unique(env.sea_map[env.sea_map > 0]), ascii_lowercase, strict=False))
    grid = tuple("".join(treasures.get(value, "X" if value else ".") for value in row) for row in env.sea_map)
    row, column = np.rint(np.multiply(observation, 10 if env.float_state else 1)).astype(int).tolist()
    return Scene(grid, (row, column), places={kind: f"{value:g}" for value, kind in treasures.items()})


def _resource_gathering(env: Any, observation: Any) -> Scene:
    kinds = {"R1": "G", "R2": "J", "E1": "E", "E2": "E", "H": "H"}
    grid = tuple("".join(kinds.get(kind, ".") for kind in row) for row in env.map)
    places = {"G": "gold", "J": "gem", "E": "enemy", "H": "home"}
    return Scene(grid, (int(observation[0]), int(observation[1])), places=places)


_GRIDS = {
    "gymnasium.FrozenLakeEnv": _frozen_lake,
    "gymnasium.CliffWalkingEnv": _cliff_walking,
    "gymnasium.TaxiEnv": _taxi,
    "mo_gymnasium.DeepSeaTreasure": _deep_sea_treasure,
    "mo_gymnasium.ResourceGathering": _resource_gathering,
}
