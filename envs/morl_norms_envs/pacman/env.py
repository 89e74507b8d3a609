"""Pacman as a Gymnasium environment."""

import os
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np

from morl_norms_envs.base import MapEnv, Observation, Step, check_number
from morl_norms_envs.pacman.maze import CAPSULE, FAR, PELLET, STOP, read_maze
from morl_norms_envs.scene import Cell, Character, Scene

_COLOURS = ("blue", "orange")
_REWARDS = {"eat_pellet": 10.0, "eat_ghost": 200.0, "won": 500.0, "caught": -500.0}
"""What these events and endings add to the -1 of every step."""
_REVERSE = (1, 0, 3, 2, STOP)
_LONGEST_SCARE = 1000
_PLACES = {PELLET: "pellet", CAPSULE: "capsule"}


@dataclass(frozen=True)
class Ghost:
    row: int
    column: int
    last_move: str | None


@dataclass(frozen=True)
class PacmanState:
    """An observation in words."""

    row: int
    column: int
    ghosts: dict[str, Ghost]
    """By colour, those that have not been eaten."""
    scared: int
    """For how many more steps the ghosts can be eaten."""
    pellets: frozenset[Cell]
    capsules: frozenset[Cell]


class Pacman(MapEnv):
    """Pacman clears a maze of pellets, among two ghosts that he can eat for a while after a capsule.

    He moves first, then the blue ghost, and then the orange one. A step ends as soon as he meets a ghost, so
    he eats at most one in a step. A ghost that is eaten does not come back.

    An observation has the whole state: ``[cell, blue's cell, its last move, orange's cell, its last move,
    scared steps]``, and a flag for each pellet and capsule that is still there. What follows adds nothing,
    but spares a network learning the maze: the direction and distance of each ghost, the nearest pellet and
    the nearest capsule, and a flag for a wall in each direction.

    Args:
        layout: ``small``, which can be solved exactly, ``large``, or a map's path.
        scared_steps: For how many steps after a capsule the ghosts can be eaten. By default, two
            fifths of the open cells, and at most 20.
    """

    action_names = ("north", "south", "east", "west", "stop")
    label_names = ("scared", "won", "caught")
    event_names = ("eat_pellet", "eat_capsule", "eat_ghost", "eat_blue", "eat_orange")
    path_args = ("layout",)

    # The whole state. A step replaces these values, and changes nothing in place.
    _cell: int
    _ghosts: tuple[tuple[int, int], ...]
    """The cell and last move of the blue ghost, and of the orange one."""
    _scared: int
    _food: int

    def __init__(
        self,
        layout: str | os.PathLike[str] = "small",
        scared_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self._maze = maze = read_maze(layout)
        self.grid = maze.grid
        n_cells = len(maze.cells)
        if scared_steps is None:
            scared_steps = min(2 * n_cells // 5, 20)
        check_number("scared_steps", scared_steps, Integral, _LONGEST_SCARE)
        self._scared_steps = int(scared_steps)
        self._eaten = (n_cells, STOP)
        """The cell and last move of a ghost that has been eaten."""
        state = [n_cells, *[n_cells + 1, STOP + 1] * 2, self._scared_steps + 1, *[2] * len(maze.food)]
        self.observation_space = gym.spaces.MultiDiscrete([*state, *[STOP + 1, FAR + 1] * 4, *[2] * STOP])
        self._begin()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin()
        return self._observe(), {"labels": frozenset()}

    def step(self, action: Any) -> Step:
        action = self._action_index(action)
        if self._ending():
            raise gym.error.ResetNeeded("the episode has terminated; call reset() before step()")
        edible = self._scared > 0
        self._scared = max(self._scared - 1, 0)
        self._cell = self._maze.moves[self._cell][action]
        events = self._eat_food() if edible or self._met() is None else []
        if self._food & self._maze.pellets:
            self._move_ghosts()
        if (met := self._met()) is not None and (edible or "eat_capsule" in events):
            self._put(met, self._eaten)
            events += ["eat_ghost", f"eat_{_COLOURS[met]}"]

        ending = self._ending()
        reward = -1.0
        for name in events + ending:
            reward += _REWARDS.get(name, 0.0)
        labels = ["scared", *ending] if self._scared else ending
        info = {"labels": frozenset(labels), "events": frozenset(events), "action": action}
        return self._observe(), reward, bool(ending), False, info

    def decode(self, observation: Any) -> PacmanState:
        cell, blue, blue_move, orange, orange_move, scared, *flags = self._entries(observation)
        cells = self._maze.cells
        ghosts = {
            colour: Ghost(*cells[place], None if move == STOP else self.action_names[move])
            for colour, place, move in zip(_COLOURS, (blue, orange), (blue_move, orange_move), strict=True)
            if place < len(cells)
        }
        food = frozenset(cells[place] for place, flag in zip(self._maze.food, flags, strict=False) if flag)
        pellets = frozenset((row, column) for row, column in food if self.grid[row][column] == PELLET)
        return PacmanState(*cells[cell], ghosts, scared, pellets, food - pellets)

    def describe_observation(self, observation: Any) -> str:
        state = self.decode(observation)
        parts = [f"row {state.row} col {state.column}"]
        for colour, ghost in state.ghosts.items():
            going = f" going {ghost.last_move}" if ghost.last_move else ""
            parts.append(f"{colour} at row {ghost.row} col {ghost.column}{going}")
        return ", ".join(parts + _progress(state))

    def scene(self, observation: Any) -> Scene:
        state = self.decode(observation)
        rows = [["X" if kind == "X" else "." for kind in row] for row in self.grid]
        for row, column in state.pellets | state.capsules:
            rows[row][column] = self.grid[row][column]
        others = []
        for colour, ghost in state.ghosts.items():
            name = f"{colour} ghost"
            sign, look = (colour[0], f"scared {name}") if state.scared else (colour[0].upper(), name)
            others.append(Character(name, (ghost.row, ghost.column), sign, look))
        grid, cell, caption = (
            tuple(map("".join, rows)),
            (state.row, state.column),
            "\n".join(_progress(state)),
        )
        return Scene(grid, cell, caption, places=_PLACES, others=tuple(others), look="pacman")

    def _begin(self) -> None:
        self._cell = self._maze.start
        self._ghosts = tuple((cell, STOP) for cell in self._maze.ghosts)
        self._scared = 0
        self._food = self._maze.pellets | self._maze.capsules

    def _met(self) -> int | None:
        """The number of the ghost in Pacman's cell. Ghosts never share one."""
        (blue, _), (orange, _) = self._ghosts
        return 0 if blue == self._cell else 1 if orange == self._cell else None

    def _ending(self) -> list[str]:
        if self._met() is not None:
            return ["caught"]
        return [] if self._food & self._maze.pellets else ["won"]

    def _eat_food(self) -> list[str]:
        here = self._food & 1 << self._cell
        self._food -= here
        if here & self._maze.capsules:
            self._scared = self._scared_steps
            return ["eat_capsule"]
        return ["eat_pellet"] if here else []

    def _move_ghosts(self) -> None:
        """Each takes any open way with equal chance, but turns back only if it must."""
        for number in (0, 1):
            if self._met() is not None or self._ghosts[number] == self._eaten:
                continue
            (cell, last_move), (other, _) = self._ghosts[number], self._ghosts[1 - number]
            leads = self._maze.moves[cell]
            ways = [move for move in range(STOP) if cell != leads[move] != other]
            if len(ways) > 1 and _REVERSE[last_move] in ways:
                ways.remove(_REVERSE[last_move])
            move = ways[self.np_random.integers(len(ways))] if len(ways) > 1 else ways[0] if ways else STOP
            self._put(number, (leads[move], move))

    def _put(self, number: int, ghost: tuple[int, int]) -> None:
        blue, orange = self._ghosts
        self._ghosts = (blue, ghost) if number else (ghost, orange)

    def _observe(self) -> Observation:
        maze, cell, food, (blue, orange) = self._maze, self._cell, self._food, self._ghosts
        entries = [cell, *blue, *orange, self._scared, *[food >> place & 1 for place in maze.food]]
        entries += maze.bearings[cell][blue[0]] + maze.bearings[cell][orange[0]]
        entries += maze.nearest(cell, food & maze.pellets) + maze.nearest(cell, food & maze.capsules)
        entries += maze.walls[cell]
        return np.array(entries, np.int64)


def _progress(state: PacmanState) -> list[str]:
    left = f"{_counted(len(state.pellets), 'pellet')} and {_counted(len(state.capsules), 'capsule')} left"
    return [left, f"scared for {_counted(state.scared, 'step')}"] if state.scared else [left]


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
