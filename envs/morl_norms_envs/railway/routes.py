"""Where trains are heading, where they would meet head-on, and which can never move again."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

Cell = tuple[int, int]
Place = tuple[Cell, int]
"""A cell, and the direction in which a train entered it."""

_SLACK = 2
"""A train that gives way at a junction falls behind its forecast by a step or two."""


class Routes:
    """The ways to one train's target."""

    def __init__(self, successors: Callable[[Place], Iterable[Place]], distances: Any) -> None:
        """``distances`` has the steps to the target, by row, column and direction."""
        self._successors, self._distances = successors, distances
        self._branches: dict[Place, list[Place]] = {}
        self._shortest: dict[Place, list[Place]] = {}

    def distance(self, place: Place) -> float:
        return self._distances[*place[0], place[1]]

    def branches(self, place: Place) -> list[Place]:
        """The next places from which the target can be reached, the nearest first."""
        if place not in self._branches:
            onward = self._successors(place) if self.distance(place) else ()
            useful = (each for each in onward if math.isfinite(self.distance(each)))
            self._branches[place] = sorted(useful, key=self.distance)
        return self._branches[place]

    def shortest(self, place: Place) -> list[Place]:
        if place not in self._shortest:
            route = [place]
            while onward := self.branches(route[-1]):
                route.append(onward[0])
            self._shortest[place] = route
        return self._shortest[place]


class Traffic:
    """The other trains, as one train foresees them: each keeps to its shortest route, or is stuck."""

    def __init__(self, routes: Iterable[Sequence[Place]], blocked: Collection[Cell]) -> None:
        self._blocked = blocked
        self._oncoming: dict[tuple[Cell, Cell], list[int]] = {}
        for route in routes:
            for time in range(1, len(route)):
                self._oncoming.setdefault((route[time][0], route[time - 1][0]), []).append(time)

    def conflict(self, route: Sequence[Place]) -> int | None:
        """The first step of a route that runs into a stuck train or against an oncoming one."""
        for time in range(1, len(route)):
            times = self._oncoming.get((route[time - 1][0], route[time][0]))
            if route[time][0] in self._blocked or (times and any(abs(time - t) <= _SLACK for t in times)):
                return time
        return None

    def outlook(self, routes: Routes, route: Sequence[Place]) -> int:
        """0 if a route is clear, 1 if a later switch leads clear of its conflict, and otherwise 2."""
        if (conflict := self.conflict(route)) is None:
            return 0
        for time in range(1, conflict):
            for branch in routes.branches(route[time])[1:]:
                if self.conflict([*route[: time + 1], *routes.shortest(branch)]) is None:
                    return 1
        return 2


def deadlocked(standing: Mapping[Cell, int], needs: Mapping[int, Collection[Cell]]) -> set[int]:
    """The largest set of trains whose every way on, in ``needs``, has one of them ``standing`` on it."""
    stuck = set(needs)
    while free := {train for train in stuck if any(standing.get(cell) not in stuck for cell in needs[train])}:
        stuck -= free
    return stuck
