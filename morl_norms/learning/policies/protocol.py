"""What it takes to be evaluated, or to drive an agent. Policies and plain functions have it."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from morl_norms.environment.atoms import Names
from morl_norms.environment.observations import in_words, key_of
from morl_norms.planning.model import Mask
from morl_norms.portable.states import UnknownState
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker
from morl_norms.sources.table import holding

Chances = Mapping[int, float]
"""The chance of each action, counted from 0."""


@runtime_checkable
class Actor(Protocol):
    @property
    def problem(self) -> Problem: ...

    @property
    def plans(self) -> Sequence[tuple[float, Actor]]:
        """What it may follow for a whole episode, each with its chance. Only a lottery has any but itself."""

    def act(self, episode: Tracker, mask: Any) -> tuple[Any, bool]:
        """The environment's action, or ``None`` if it has none, and whether it was learned for this state."""

    def planned(self, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        """As ``act``, for one plan on a model. It raises ``NoModel`` if only real steps can tell."""

    def on(self, problem: Problem) -> Actor:
        """Itself for this problem, with the horizon that it was trained for. Any other problem is refused."""

    def seeded(self, seed: int) -> Actor:
        """Itself, with any draws of its own repeatable."""

    def with_fallback(self, fallback: Any) -> Actor:
        """Itself, with this controller for the states that it has not learned. ``None`` changes nothing."""


def place_of(product: Product, state: int) -> tuple[Hashable, Names, tuple[int, ...], int]:
    """A state of the model as a live episode knows it: its key, labels, monitors' states and step."""
    key = key_of(product.base_observation(state))
    labels = holding(product.table.labels, product.base_state[state])
    return key, labels, product.monitor_states(state), int(product.step_number[state])


def state_in_words(
    problem: Problem, key: Hashable, labels: Names | None, monitors: Sequence[int], step: int
) -> str:
    state = in_words(key) + (f" ({', '.join(sorted(labels))})" if labels else "")
    if problem.effective_horizon:
        state += f" at step {step}"
    components = problem.rulebook.components.items()
    if moved := [f"{name} in state {monitors[place]}" for name, place in components if monitors[place]]:
        state += f", with the monitor of {' and of '.join(moved)}"
    return state


def unknown_state(problem: Problem, *where: Any) -> UnknownState:
    state = state_in_words(problem, *where)
    return UnknownState(
        f"the policy has learned no allowed action for state {state}. Train it for more steps, or give "
        "fallback=, a controller for such states"
    )
