"""The latest steps of several copies, with their vector rewards, for DQN to replay."""

import numpy as np

from morl_norms.learning.deep.encoding import Row
from morl_norms.learning.deep.steps import Steps
from morl_norms.planning.model import Indices


class Replay:
    def __init__(self, room: Steps) -> None:
        self._ring, self._added = room, 0

    def _held(self) -> tuple[int, int]:
        """The times of the oldest step and of the next one."""
        return max(self._added - len(self._ring), 0), self._added

    def add(self, steps: Steps) -> None:
        places = (self._added + np.arange(len(steps))) % len(self._ring)
        for ring, new in zip(vars(self._ring).values(), vars(steps).values(), strict=True):
            ring[places] = new
        self._added += len(steps)

    def in_order(self) -> Steps:
        places = np.arange(*self._held()) % len(self._ring)
        return Steps(*(ring[places] for ring in vars(self._ring).values()))

    def sample(self, size: int, length: int, discount: float) -> tuple[Row, Indices, Row, Row, Row]:
        """Stretches of up to ``length`` steps of one episode.

        Each is its first row and action, its discounted reward, its last row, and what that row's value
        counts for.
        """
        ring, (oldest, stop) = self._ring, self._held()
        times = np.random.randint(oldest, stop, (size, 1)) + np.arange(length)
        places, copy = times % len(ring), np.random.randint(ring.action.shape[1], size=size)
        inside = times < stop
        inside[:, 1:] &= ~np.logical_or.accumulate(ring.last[places[:, :-1], copy[:, None]], axis=1)
        shares = inside * discount ** np.arange(length)
        reward = np.einsum("st,sto->so", shares, ring.reward[places, copy[:, None]])
        taken = inside.sum(axis=1)
        first, final = (places[:, 0], copy), (places[np.arange(size), taken - 1], copy)
        ahead = discount**taken * ~ring.terminated[final]
        return ring.before[first], ring.action[first], reward, ring.after[final], ahead
