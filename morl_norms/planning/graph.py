"""What can be decided on a model's graph alone, where a chance of 10⁻⁹ is as possible as one of a half."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from morl_norms.planning import graph_kernels
from morl_norms.planning.model import END, Indices, Mask, Model


@dataclass(frozen=True, eq=False)
class Reach:
    """The states that some choices reach, nearest first, with a shortest way to each."""

    model: Model
    states: Indices
    via: Indices

    @cached_property
    def mask(self) -> Mask:
        return self.via != graph_kernels.UNSEEN

    def first(self, marked: Mask) -> int | None:
        """A marked choice in the nearest state that has one."""
        hits = self.states[self.model.any_choice(marked)[self.states]]
        if not len(hits):
            return None
        low = self.model.first_choice[hits[0]]
        return int(low + marked[low:].argmax())

    def way_to(self, state: int) -> list[int]:
        """The outcomes that lead from a root to ``state``."""
        way = []
        while (outcome := int(self.via[state])) != graph_kernels.ROOT:
            way.append(outcome)
            state = self.model.owner[choice_of(self.model, outcome)]
        return way[::-1]


def reach(model: Model, allowed: Mask, roots: Indices | None = None) -> Reach:
    """Search breadth first along allowed choices, by default from the start."""
    roots = model.starts if roots is None else roots
    return Reach(model, *graph_kernels.reach(*model.rows[:3], allowed, roots))


def reached(model: Model, allowed: Mask) -> Mask:
    """The allowed choices in the states that such choices reach from the start."""
    return allowed & reach(model, allowed).mask[model.owner]


def choice_of(model: Model, outcome: int) -> int:
    return int(np.searchsorted(model.first_outcome, np.int32(outcome), side="right")) - 1


def distances(model: Model, allowed: Mask, goals: Mask) -> Indices:
    """The fewest allowed steps from each state to a goal state, with luck; -1 where there is no way."""
    return graph_kernels.distances(model.n_states, model.owner, *model.predecessors, allowed, goals)


def surely_arriving(model: Model, goals: Mask) -> tuple[Mask, Indices]:
    """The choices that keep it possible to reach a goal or the end with probability 1, and the distances."""
    allowed = model.every_choice()
    while True:
        distance = distances(model, allowed, goals | model.any_choice(allowed & model.can_end))
        hopeful = allowed & (distance >= 0)[model.owner]
        if np.array_equal(hopeful, allowed):
            return allowed, distance
        allowed = model.invariant_set(hopeful)


@dataclass(frozen=True, eq=False)
class Part:
    """A sub-model, with the numbers that its states and choices have in the whole."""

    model: Model
    states: Indices
    choices: Indices

    def restrict(self, allowed: Mask, *, from_start: bool) -> Part:
        """A part of this part, still numbered by the whole."""
        inner = restrict(self.model, allowed, from_start=from_start)
        return Part(inner.model, self.states[inner.states], self.choices[inner.choices])

    def lift(self, policy: Indices, whole: Model) -> Indices:
        """A policy for the whole that agrees with this part's, and elsewhere takes the first choice."""
        return whole.policy_making(self.choices[policy])


def whole(model: Model) -> Part:
    return Part(model, model.states, model.choices)


def restrict(model: Model, allowed: Mask, *, from_start: bool) -> Part:
    """Keep the allowed choices, everywhere or only where they lead from the start.

    A state without an allowed choice is left out, and a step into it ends the episode.
    """
    if from_start:
        allowed = reached(model, allowed)
    if allowed.all():
        return whole(model)
    choices = np.flatnonzero(allowed).astype(np.int32)
    owner = model.owner[choices]
    first_choice = np.flatnonzero(np.diff(owner, prepend=-1, append=-1)).astype(np.int32)
    states = owner[first_choice[:-1]]
    renumbered = np.full(model.n_states + 1, END, np.int32)
    renumbered[states] = np.arange(len(states))
    begins = model.first_outcome[choices]
    lengths = model.first_outcome[1:][choices] - begins
    first_outcome = np.zeros(len(choices) + 1, np.int32)
    np.cumsum(lengths, out=first_outcome[1:])
    outcomes = np.repeat(begins - first_outcome[:-1], lengths)
    outcomes += np.arange(len(outcomes), dtype=np.int32)
    part = Model(
        first_choice=first_choice,
        action=model.action[choices],
        first_outcome=first_outcome,
        successor=renumbered[model.successor[outcomes]],
        probability=model.probability[outcomes],
        task=model.task.take(outcomes, axis=0),
        charge=model.charge[outcomes],
        charges=model.charges,
        start=model.start[states],
    )
    return Part(part, states, choices)
