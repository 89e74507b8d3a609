"""Flatland's simulator, with observations that mean the same on every layout."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from morl_norms_envs.railway.routes import Cell, Place, Traffic, deadlocked

try:
    from flatland.envs.rail_env_action import RailEnvActions
    from pettingzoo import ParallelEnv

    from morl_norms_envs.railway.layouts import layout, start
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "the railway needs the extra 'railway': pip install '.[railway]'. Flatland pins an old "
        "NumPy, so give it an environment of its own",
        name=error.name,
    ) from error

_MOVES = (RailEnvActions.MOVE_FORWARD, RailEnvActions.MOVE_LEFT, RailEnvActions.MOVE_RIGHT)
_NO_BRANCH, _FAR = 3, 99


class Railway(ParallelEnv):
    """Each episode is on one of the first ``layouts`` layouts, or on ``options["layout"]`` of ``reset``.

    A train earns 1 on arrival, and its episode ends there or in a deadlock. It pays ``delay_cost`` for each
    step by which waiting or a detour puts its arrival off.

    It cannot stop. It can ``keep`` to its shortest route or, at a switch whose other branch also leads to its
    target, ``divert``, which is masked unless it sees a conflict. It observes the outlook on each branch
    (0 clear, 1 a conflict that a later switch avoids, 2 one that none does, 3 no such branch), the steps to
    its target, and what diverting would add.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "railway_v0", "render_modes": ["ansi"]}
    action_names = ("keep", "divert")
    label_names = ()
    event_names = ("conflict_ahead", "stuck", "arrived")

    def __init__(
        self,
        trains: int = 3,
        size: int = 25,
        cities: int = 2,
        layouts: int = 300,
        max_steps: int = 100,
        render_mode: str | None = None,
        delay_cost: float = 0.05,
    ) -> None:
        least = {
            "trains": (trains, 1),
            "size": (size, 20),
            "cities": (cities, 2),
            "layouts": (layouts, 1),
            "max_steps": (max_steps, 1),
        }
        for name, (value, bound) in least.items():
            if type(value) is not int or value < bound:
                raise ValueError(f"{name} must be a whole number from {bound}, got {value!r}")
        self.size, self.cities, self.max_steps, self.render_mode = size, cities, max_steps, render_mode
        if type(delay_cost) not in (int, float) or not 0 <= delay_cost < np.inf:
            raise ValueError(f"delay_cost must be a number from 0, got {delay_cost!r}")
        self.layouts, self.delay_cost = layouts, delay_cost
        self.possible_agents = [f"train_{number}" for number in range(trains)]
        self.agents: list[str] = []
        self._observations = {
            name: spaces.MultiDiscrete([3, 4, _FAR + 1, _FAR + 1]) for name in self.possible_agents
        }
        self._actions = {name: spaces.Discrete(2) for name in self.possible_agents}
        self._np_random: np.random.Generator | None = None
        self.flatland: Any = None
        """The ``RailEnv``, once there has been a reset."""

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observations[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._actions[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        if seed is not None or self._np_random is None:
            self._np_random = np.random.default_rng(seed)
        number = (options or {}).get("layout", self._np_random.integers(self.layouts))
        laid_out = layout(int(number), len(self.possible_agents), self.size, self.cities)
        self.flatland, self._routes = start(self.flatland, laid_out), laid_out.routes
        self.agents, self._steps = list(self.possible_agents), 0
        observations, infos = self._look()
        return observations, {name: {**info, "events": []} for name, info in infos.items()}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ValueError("the episode is over; call reset()")
        moves = dict.fromkeys(range(len(self.possible_agents)), RailEnvActions.STOP_MOVING)
        taken = {}
        for name in self.agents:
            if actions.get(name) not in (0, 1):
                raise ValueError(f"{name} needs the action 0 (keep) or 1 (divert), got {actions.get(name)!r}")
            number = self.possible_agents.index(name)
            taken[name] = min(int(actions[name]), len(self._onward[number]) - 1)
            moves[number] = self._move(number, self._onward[number][taken[name]])
        self.flatland.step(moves)
        self._steps += 1
        was_left = self._left
        observations, infos = self._look()
        rewards, terminated, truncated = {}, {}, {}
        for name, info in infos.items():
            info["action"] = taken[name]
            delay = 0 if "stuck" in info["events"] else self._left[name] - (was_left[name] - 1)
            rewards[name] = ("arrived" in info["events"]) - self.delay_cost * float(delay)
            terminated[name] = "arrived" in info["events"] or "stuck" in info["events"]
            truncated[name] = not terminated[name] and self._steps == self.max_steps
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def _move(self, number: int, target: Place) -> Any:
        """Flatland's action that takes a train to a place, or puts it on the track."""
        train = self.flatland.agents[number]
        here = train.current_configuration
        for move in _MOVES:
            result = self.flatland.rail.apply_action_independent(move, here or train.initial_configuration)
            if result is not None and (here is None or result[0] == target):
                break
        return move

    def _look(self) -> tuple[dict[str, Any], dict[str, Any]]:
        trains = {train.handle: train for train in self.flatland.agents if train.arrival_time is None}
        standing: dict[Cell, int] = {}
        self._onward: dict[int, list[Place]] = {}
        ways: dict[int, list[list[Place]]] = {}
        for number, train in trains.items():
            here, routes = train.current_configuration, self._routes[number]
            if here is not None:
                standing[here[0]] = number
            onward = [train.initial_configuration] if here is None else routes.branches(here)
            self._onward[number] = onward
            ways[number] = [[here or onward[0], *routes.shortest(place)] for place in onward]
        stuck = deadlocked(standing, {n: [cell for cell, _ in places] for n, places in self._onward.items()})
        blocked = {cell for cell, number in standing.items() if number in stuck}

        observations, infos = {}, {}
        self._left = dict.fromkeys(self.agents, 0)
        for name in self.agents:
            number = self.possible_agents.index(name)
            if number not in trains:
                seen, events = [0, _NO_BRANCH, 0, 0], ["arrived"]
            else:
                traffic = Traffic((ways[n][0] for n in trains if n != number and n not in stuck), blocked)
                outlooks = [traffic.outlook(self._routes[number], way) for way in ways[number]]
                near, far = len(ways[number][0]) - 1, len(ways[number][-1]) - 1
                self._left[name] = near
                seen = [*[*outlooks, _NO_BRANCH][:2], min(near, _FAR), min(far - near, _FAR)]
                events = ["conflict_ahead"] * any(outlooks) + ["stuck"] * (number in stuck)
            observations[name] = np.array(seen, np.int64)
            # Others foresee a train on its shortest route, so it leaves that only for a reason.
            mask = np.array([1, seen[0] > 0 and seen[1] != _NO_BRANCH], np.int8)
            infos[name] = {"events": events, "action_mask": mask}
        return observations, infos

    def render(self) -> str:
        """The track as dots, its switches and crossings as ``+``, and each train as its number."""
        grid = self.flatland.rail.grid.tolist()
        rows = [[" " if not cell else "+" if cell.bit_count() > 2 else "." for cell in row] for row in grid]
        for train in self.flatland.agents:
            if train.current_configuration is not None:
                row, column = train.current_configuration[0]
                rows[row][column] = str(train.handle % 10)
        return "\n".join("".join(row).rstrip() for row in rows).strip("\n")
