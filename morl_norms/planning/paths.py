"""The whole Pareto front of a deterministic model, where a policy is a path from the start.

Paths grow one step at a time. Of those that stand in one state after equally many steps, only the undominated
go on, and a path is dropped once a finished one is as good as the most that it could still become. Where
there are cycles, each path is also finished by a few fixed policies. Discounting brings that as close as one
likes to the most that it could become, so the search stops.

Where too many paths are left, close ones are merged. Each keeps its *apex*, the best in each objective of all
that it stands for (as in A*pex, by Zhang and others), so the error is measured and not assumed.
"""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning import path_kernels
from morl_norms.planning.accuracy import DRIFT
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.front import Front
from morl_norms.planning.model import END, Floats, Indices, Model
from morl_norms.planning.solver import solve
from morl_norms.progress import announce

_NONE = -1
_FINEST = DRIFT
"""The least distance, in the front's units, at which paths that differ are merged."""


@dataclass(frozen=True, eq=False)
class Path:
    value: Floats
    opening: list[int]
    """Its first choices, which may leave one state in different ways at different steps."""
    then: Indices | None
    """The policy that takes over, unless the opening ends the episode."""


@dataclass(frozen=True, eq=False)
class _Paths:
    """Values are in the front's units."""

    place: np.ndarray
    """An unfinished path's state, or the policy that finishes a path."""
    step: np.ndarray
    """The number, in the search's log, of each path's last step."""
    value: Floats
    apex: Floats

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, rows: np.ndarray) -> _Paths:
        return _Paths(self.place[rows], self.step[rows], self.value[rows], self.apex[rows])

    def __add__(self, other: _Paths) -> _Paths:
        return _Paths(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def plus(self, gain: Floats, place: int) -> _Paths:
        return _Paths(np.full(len(self), place), self.step, self.value + gain, self.apex + gain)

    def beyond(self, finished: _Paths, slack: float) -> np.ndarray:
        """Which of these no finished path is as good as. The others join its apex."""
        return path_kernels.beyond(self.value, self.apex, finished.value, finished.apex, slack)

    def thinned(self, group: np.ndarray, slack: float, most: int, most_in_all: int) -> tuple[_Paths, float]:
        """The undominated paths of each group, and the slack that it took to leave so few."""
        order = np.lexsort((-self.value.sum(axis=1), group))
        while True:
            paths = self[order]
            kept, fits = path_kernels.thin(group[order], paths.value, paths.apex, slack, most)
            if fits and kept.sum() <= most_in_all:
                return paths[kept], slack
            slack = max(1.5 * slack, _FINEST)


def is_deterministic(model: Model) -> bool:
    return len(model.starts) == 1 and len(model.successor) == model.n_choices


def undominated_paths(model: Model, discount: float, front: Front, most: int) -> tuple[list[Path], float]:
    """Up to ``most`` Pareto-optimal paths that are no vertices of ``front``, and the error in its units."""
    axes = np.diag(1 / front.unit)
    solutions = [solve(model, weights, discount) for weights in axes]
    ideal = np.column_stack([solution.value for solution in solutions])
    tails = [] if model.acyclic else [solve(model, axes.sum(axis=0), discount), *solutions]
    onward = [
        evaluate(model, tail.policy, discount, model.states).at(model.states)[0] @ axes for tail in tails
    ]

    vertices = np.array([vertex.value for vertex in front.vertices]) @ axes
    nowhere = np.full(len(vertices), _NONE)
    finished = _Paths(nowhere, nowhere, vertices, vertices.copy())
    paths = _Paths(model.starts, nowhere[:1], *np.zeros((2, 1, len(axes))))
    earlier, made = [], []
    logged, factor, merging, slack = 0, 1.0, 0.0, front.tie
    while len(paths):
        announce("Finding the points between the vertices", len(finished))
        paths, choices = _extended(model, paths, factor / front.unit)
        factor *= discount
        # A path's last step is logged only if it survives, so until then it goes by its row.
        before, paths = (
            paths.step,
            _Paths(paths.place, logged + np.arange(len(paths)), paths.value, paths.apex),
        )
        ended, paths = paths[paths.place == END], paths[paths.place != END]
        room = max(20 * most, 8 * len(np.unique(paths.place)))
        paths, merging = paths.thinned(paths.place, max(merging / 2, 0.01 * front.tie), most, room)
        for new in [ended, *(paths.plus(factor * rest[paths.place], n) for n, rest in enumerate(onward))]:
            if len(new := new[new.beyond(finished, slack)]):
                finished += new
                finished, slack = finished.thinned(np.zeros(len(finished), np.int64), slack, most, most)
        spent = logged > 2000 * most + 20 * model.n_states
        paths = paths[
            paths.plus(factor * ideal[paths.place], _NONE).beyond(finished, np.inf if spent else 2 * slack)
        ]

        fresh = finished.step >= logged
        rows = np.unique(np.append(paths.step, finished.step[fresh]))
        earlier.append(before[rows - logged])
        made.append(choices[rows - logged])
        paths.step[:] = logged + rows.searchsorted(paths.step)
        finished.step[fresh] = logged + rows.searchsorted(finished.step[fresh])
        logged += len(rows)

    error = float((finished.apex - finished.value).max())
    finished = finished[finished.beyond(_Paths(nowhere, nowhere, vertices, vertices.copy()), front.tie)]
    log = np.concatenate(earlier), np.concatenate(made)
    found = [
        Path(value * front.unit, _opening(*log, step), None if place == _NONE else tails[place].policy)
        for place, step, value in zip(finished.place, finished.step, finished.value, strict=True)
    ]
    return found, error if error > 100 * front.tie else 0.0


def _extended(model: Model, paths: _Paths, scale: Floats) -> tuple[_Paths, np.ndarray]:
    """Each path with each of its choices made, and those choices."""
    low = model.first_choice[paths.place]
    counts = model.first_choice[paths.place + 1] - low
    choices = np.repeat(low - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    paths = paths[np.repeat(np.arange(len(paths)), counts)]
    reward = scale * np.hstack([model.task[choices], -model.charges[model.charge[choices]]])
    place = model.successor[choices].astype(np.int64)
    return _Paths(place, paths.step, paths.value + reward, paths.apex + reward), choices


def _opening(earlier: np.ndarray, made: np.ndarray, step: int) -> list[int]:
    choices = []
    while step != _NONE:
        choices.append(int(made[step]))
        step = earlier[step]
    return choices[::-1]
