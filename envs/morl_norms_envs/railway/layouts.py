"""Flatland's railways, by number. Generating one takes as long as an episode on it, so they are kept."""

import random
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.envs.line_generators import sparse_line_generator
from flatland.envs.malfunction_generators import Malfunction, NoMalfunctionGen
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_generators import sparse_rail_generator
from flatland.envs.timetable_utils import Timetable

from morl_norms_envs.railway.routes import Routes

_NEVER = 10**9


@dataclass(frozen=True)
class Layout:
    rail: Any
    line: Any
    """Where each train starts, and its target."""
    routes: list[Routes]


class _NoBreakdowns(NoMalfunctionGen):
    """Flatland's own draws a million numbers for each simulator, which its caches then keep alive."""

    def generate(self, np_random: Any) -> Any:
        return Malfunction(0)


def _timetable(trains: list[Any], *_: Any) -> Any:
    """All may leave at once, and the time limit is not Flatland's to keep."""
    return Timetable([[0, None] for _ in trains], [[None, _NEVER] for _ in trains], _NEVER)


def _simulator(size: int, trains: int, rails: Any, lines: Any, seed: int) -> Any:
    outside = random.getstate()  # Flatland seeds the global generator
    flatland = RailEnv(
        size,
        size,
        rails,
        lines,
        trains,
        DummyObservationBuilder(),
        malfunction_generator=_NoBreakdowns(),
        random_seed=seed,
        timetable_generator=_timetable,
    )
    random.setstate(outside)
    return flatland


def start(flatland: Any, laid_out: Layout) -> Any:
    """Put all trains on a layout, ready to depart, in this ``RailEnv`` or else a new one."""
    flatland = flatland or _simulator(laid_out.rail.width, len(laid_out.routes), None, None, 1)
    flatland.rail_generator = lambda *_: (laid_out.rail, {})
    flatland.line_generator = lambda *_: laid_out.line
    flatland.reset()
    flatland.step({})
    return flatland


@lru_cache(maxsize=2000)
def layout(number: int, trains: int, size: int, cities: int) -> Layout:
    lines = []

    def line(*arguments: Any) -> Any:
        lines.append(sparse_line_generator()(*arguments))
        return lines[-1]

    with warnings.catch_warnings(action="ignore"):  # of cities that did not fit
        flatland = _simulator(size, trains, sparse_rail_generator(max_num_cities=cities), line, number + 1)
        flatland.reset()
    successors = flatland.rail.get_successor_configurations
    return Layout(flatland.rail, lines[-1], [Routes(successors, own) for own in flatland.distance_map.get()])
