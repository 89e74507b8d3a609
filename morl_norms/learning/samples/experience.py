"""What the base environment was seen to do, as counts. It owes nothing to the norms, and so outlives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.environment.observations import key_of, typed
from morl_norms.files import PathLike
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.states import States, stacked, unstacked
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.problem import Problem
from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms.sources.table import BaseTable

Counts = NDArray[np.int64]

OUT_OF_REACH = 3
"""A state is given up once this many episodes were truncated on entering it, and none went on."""
RARE = MISS = 0.01
"""By default, an outcome with the chance ``RARE`` may be missed with the chance ``MISS``."""


@dataclass(frozen=True, eq=False, repr=False)
class Experience:
    """Sampled steps, which commands take as ``experience`` so that they need not sample again.

    It holds the distinct steps that were seen, sorted by state and action, and how often each was.
    """

    states: States
    starts: Counts
    """How many episodes began in each state."""
    truncated: Counts
    """How many were truncated on entering it."""
    state: Indices
    action: Indices
    carried_out: Indices
    next_state: Indices
    reward: Floats
    """Of shape (outcomes, components). Where rewards vary much, an outcome has the mean of some near ones."""
    events: Mapping[str, Mask]
    count: Counts
    draws: Mask
    """Whether each action may draw a random number in each state. One that does not has no other outcome."""
    reset_draws: bool
    environment: str
    """The environment's fingerprint."""
    atoms: str
    """The fingerprint of the labels, events and costs."""
    horizon: int | None
    hidden: str | None = None
    """The sign, if one was found, that observations hide part of the state."""
    refuted: str | None = None
    """How the latest confirming episodes contradicted the steps before them, if they did."""
    clock: int | None = None
    """The step at which the environment was seen to end its episodes by a clock of its own."""
    check_steps: int = 0
    """The steps taken to see that the environment still behaves so. They are not counted or saved."""
    costs: Mapping[str, Floats] = field(default_factory=dict)
    """Each norm's cost, for each outcome. Like a reward, it may be the mean of some near ones."""

    @property
    def steps(self) -> int:
        """How many steps it holds."""
        return int(self.count.sum())

    @property
    def episodes(self) -> int:
        """How many episodes they came from."""
        return int(self.starts.sum())

    @cached_property
    def cell(self) -> Counts:
        """Each outcome's place in a flattened array of shape (states, actions)."""
        return self.state.astype(np.int64) * self.states.allowed.shape[1] + self.action

    def per_action(self, per_outcome: NDArray[Any]) -> Floats:
        """Sums over outcomes, of shape (states, actions)."""
        allowed = self.states.allowed
        return np.bincount(self.cell, per_outcome, allowed.size).reshape(allowed.shape).astype(np.float64)

    @cached_property
    def tries(self) -> Floats:
        return self.per_action(self.count)

    @cached_property
    def stochastic(self) -> Mask:
        """Whether each action had several outcomes in each state."""
        return self.per_action(np.ones(len(self.count))) > 1

    @cached_property
    def out_of_reach(self) -> Mask:
        """The states in which no episode can act, as far as can be told: the time is up on arrival."""
        arrivals = np.bincount(self.next_state, self.count, len(self.states)) + self.starts
        return (self.truncated >= OUT_OF_REACH) & (arrivals == self.truncated)

    @property
    def open_actions(self) -> Mask:
        """The actions that an episode can take, of shape (states, actions)."""
        return self.states.allowed & ~self.out_of_reach[:, None]

    @property
    def shows_chance(self) -> bool:
        return bool(self.stochastic.any() or np.count_nonzero(self.starts) > 1)

    @cached_property
    def unseen(self) -> float:
        """The largest chance that an outcome could have and still have been missed, 1 time in 100."""
        repeated = self.tries[self.open_actions & (self.draws | (self.tries == 0))]
        fewest = repeated.min(initial=self.episodes if self.reset_draws else np.inf)
        return float(1 - MISS ** (1 / fewest)) if fewest else 1.0

    def table(self, problem: Problem, count: Counts | None = None, ends: Mask | None = None) -> BaseTable:
        """The observed frequencies as a table, in which untried actions are masked.

        Outcomes have the frequencies ``count`` if given, and those that ``ends`` marks terminate. A state
        that is left with no action gets one that terminates at once, which no sample backs.
        """
        count = self.count if count is None else count
        rows, n = np.flatnonzero(count), len(self.states)
        idle = np.flatnonzero(np.bincount(self.state, count, n) == 0)
        first = self.states.allowed[idle].argmax(axis=1)
        terminated = (self.states.allowed.sum(axis=1) == 0)[self.next_state] | (
            False if ends is None else ends
        )

        def padded(values: NDArray[Any], padding: Any) -> NDArray[Any]:
            return np.concatenate([values[rows], np.broadcast_to(padding, (len(idle), *values.shape[1:]))])

        return table_from_outcomes(
            state=padded(self.state, idle),
            action=padded(self.action, first),
            carried_out=padded(self.carried_out, first),
            next_state=padded(self.next_state, idle),
            probability=padded(count / np.maximum(self.per_action(count).ravel()[self.cell], 1), 1.0),
            reward=padded(self.reward, 0.0),
            terminated=padded(terminated, True),
            events={name: padded(at, False) for name, at in self.events.items()},
            costs={name: padded(sizes, 0.0) for name, sizes in self.costs.items()},
            start=self.starts / self.episodes,
            labels=self.states.labels,
            observations=_Observations(self.states.keys, problem),
            action_names=problem.observer.action_names,
            exact=False,
        )

    def save(self, path: PathLike) -> None:
        """Write it to a file, which ``load`` reads."""
        header, arrays = self.states.packed()
        header |= {name: getattr(self, name) for name in _HEADER} | {"events": list(self.events)}
        arrays |= {name: getattr(self, name) for name in (*_ARRAYS, "draws")}
        if self.costs:
            header["costs"], arrays["costs"] = list(self.costs), np.array(list(self.costs.values()))
        archive.write(path, "experience", header, arrays | {"events": stacked(self.events, len(self.count))})

    @classmethod
    def load(cls, path: PathLike) -> Experience:
        """Read the file that ``save`` or a command's ``experience`` wrote."""
        with archive.reading(path, "experience") as (header, arrays):
            states = States.unpacked(header, arrays)
            (n, n_actions), (size, components) = states.allowed.shape, arrays["reward"].shape
            forms: list[Any] = [
                *[(np.int64, (n,), np.inf)] * 2,
                *[(np.int32, (size,), below) for below in (n, n_actions, n_actions, n)],
                (np.float64, (size, components)),
                (np.int64, (size,), np.inf),
            ]
            # Format 1 does not say which steps drew, so any may have.
            header = {"reset_draws": True, "refuted": None, "clock": None} | header
            draws = arrays.get("draws", states.allowed)
            made = cls(
                states,
                draws=archive.checked(draws, np.bool_, (n, n_actions)),
                events=unstacked(header["events"], arrays["events"], size),
                costs={
                    name: archive.checked(arrays["costs"][row], np.float64, (size,), np.inf)
                    for row, name in enumerate(header.get("costs", ()))
                },
                **{name: header[name] for name in _HEADER},
                **{k: archive.checked(arrays[k], *form) for k, form in zip(_ARRAYS, forms, strict=True)},
            )
            ordered = (np.diff(made.cell) >= 0).all() and states.allowed.ravel()[made.cell].all()
            if not (ordered and made.count.all() and made.episodes):
                raise ValueError("the steps do not fit the states")
            return made

    def __repr__(self) -> str:
        return (
            f"<Experience: {self.steps:,} steps in {self.episodes:,} episodes, {len(self.states):,} states>"
        )


_HEADER = ("environment", "atoms", "horizon", "hidden", "refuted", "clock", "reset_draws")
_ARRAYS = ("starts", "truncated", "state", "action", "carried_out", "next_state", "reward", "count")


class _Observations(Sequence[Any]):
    """Keys, turned back into observations when one is asked for."""

    def __init__(self, keys: Sequence[Any] | NDArray[Any], problem: Problem) -> None:
        self._keys, self._space = keys, None if problem.state else problem.env.observation_space

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, state: Any) -> Any:
        key = key_of(self._keys[state])
        return key if self._space is None else _observation(self._space, key)


def _observation(space: spaces.Space[Any], key: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _observation(space[name], part) if name in space.spaces else part for name, part in key}
    if isinstance(space, spaces.Tuple):
        return tuple(_observation(*pair) for pair in zip(space.spaces, key, strict=False))
    try:
        observation = typed(space, key)
    except ValueError, TypeError, OverflowError:  # environments do stray from their spaces
        return key
    return observation if key_of(observation) == key else key
