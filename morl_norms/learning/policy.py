"""A learned policy: an action for each state of the product that the learner knows."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning import archive
from morl_norms.learning.controllers import Controller
from morl_norms.learning.identity import fingerprints_of, trained_for
from morl_norms.learning.states import States, stacked
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem
from morl_norms.product.atoms import Names
from morl_norms.product.labelling import NoInfo
from morl_norms.product.observations import in_words
from morl_norms.product.planned import Product
from morl_norms.product.table import holding

if TYPE_CHECKING:
    from morl_norms.learning.agent import Agent

Fallback = Callable[..., Any] | None
"""A controller, ``(obs)`` or ``(obs, info)``, for the states that a policy has not learned."""


class UnknownState(LookupError):
    """A policy was asked to act in a state that it has not learned."""


def as_fallback(
    problem: Problem, function: Fallback, on_product: bool = False, pure: bool = False
) -> Controller | None:
    return None if function is None else Controller(problem, function, on_product, pure, "the fallback")


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Call it on observations of ``make(problem)``, or use its ``agent()`` on the environment itself."""

    problem: Problem
    states: States
    rows: Indices
    """A row for each product state: its number in ``states``, its step number, and the monitors' states."""
    actions: Indices
    """Each row's action, counted from 0."""
    fallback: Fallback = None
    """It gets the environment's own observations, and is not saved."""

    @classmethod
    def of(cls, problem: Problem, states: States, rows: Any, actions: Any) -> "Policy":
        """The policy with only those of ``states`` that its rows use."""
        rows = np.array(rows, np.int32).reshape(len(actions), 2 + len(problem.rulebook.sizes))
        used, rows[:, 0] = np.unique(rows[:, 0], return_inverse=True)
        return cls(problem, states.take(used), rows, np.array(actions, np.int32))

    @staticmethod
    def rows_of(product: Product) -> Indices:
        """The ``rows`` of all the states of a product."""
        return np.column_stack([product.base_state, product.step_number, product.joint_states[product.joint]])

    @cached_property
    def _by_key(self) -> dict[Hashable, tuple[int, ...]]:
        numbers: dict[Hashable, tuple[int, ...]] = {}
        for number, key in enumerate(self.states.each_key()):
            numbers[key] = (*numbers[key], number) if key in numbers else (number,)
        return numbers

    @cached_property
    def _by_row(self) -> dict[tuple[int, ...], int]:
        return dict(zip(zip(*self.rows.T.tolist(), strict=True), self.actions.tolist(), strict=True))

    @cached_property
    def _read(self) -> Names:
        return frozenset(self.problem.rulebook.atoms)

    @cached_property
    def _labels(self) -> list[Names]:
        """Each state's. Few sets differ, so they are shared."""
        at = stacked(self.states.labels, len(self.states)).T
        _, first, kind = np.unique(at, axis=0, return_index=True, return_inverse=True)
        kinds = [holding(self.states.labels, number) for number in first]
        return [kinds[each] for each in kind.ravel().tolist()]

    @cached_property
    def _controller(self) -> Controller | None:
        return as_fallback(self.problem, self.fallback)

    @property
    def needs_labels(self) -> bool:
        """Whether a key alone may not tell which state is meant."""
        return len(self._by_key) < len(self.states)

    def choose(
        self, key: Hashable, labels: Names | None, monitors: Sequence[int], step: int, mask: Any = None
    ) -> tuple[int, bool]:
        """The action, counted from 0, and whether one was learned for this state. If not, the action is -1.

        A state in which the norms read other labels is another state. ``None`` says that they are not known.
        """
        numbers: Sequence[int] = self._by_key.get(key, ())
        if labels is not None:
            numbers = [n for n in numbers if self._read.isdisjoint(self._labels[n] ^ labels)]
            if len(numbers) > 1:
                numbers.sort(
                    key=lambda n: (
                        mask is not None and not np.array_equal(self.states.allowed[n], mask),
                        len(self._labels[n] ^ labels),
                    )
                )
        rest = (step if self.problem.effective_horizon else 0, *monitors)
        learned = [self._by_row.get((number, *rest)) for number in numbers]
        actions = [action for action in learned if action is not None and (mask is None or mask[action])]
        if labels is None and len({self._labels[n] for n in numbers}) > 1 and len(set(learned)) > 1:
            raise InputError(
                f"the action in state {in_words(key)} depends on labels that come from info; "
                "call policy(observation, info)"
            )
        return (actions[0], True) if actions else (-1, False)

    def usual(self, key: Hashable, mask: Any) -> int:
        """An allowed action that was learned for this key under any duties, or else the first allowed one."""
        habits = (self._any_action[number] for number in self._by_key.get(key, ()))
        return next((action for action in habits if mask[action]), int(np.argmax(mask)))

    @cached_property
    def _any_action(self) -> dict[int, int]:
        return dict(zip(self.rows[::-1, 0].tolist(), self.actions[::-1].tolist(), strict=True))

    def unknown_state(
        self, key: Hashable, labels: Names | None, monitors: Sequence[int], step: int
    ) -> UnknownState:
        """The error for a state in which ``choose`` has no action."""
        state = in_words(key) + (f" ({', '.join(sorted(labels))})" if labels else "")
        if self.problem.effective_horizon:
            state += f" at step {step}"
        components = self.problem.rulebook.components.items()
        if moved := [f"{name} in state {monitors[place]}" for name, place in components if monitors[place]]:
            state += f", with the monitor of {' and of '.join(moved)}"
        return UnknownState(
            f"the policy has learned no allowed action for state {state}. Train it for more steps, or give "
            "fallback=, a controller for such states"
        )

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None, mask: Any = None) -> int:
        """The action at an observation of ``make(problem)``, or a ``LookupError`` if none was learned there.

        ``info`` is needed if the problem's ``state`` function reads it, or if it alone tells states apart.
        """
        observer, untold, labels = self.problem.observer, NoInfo(), None
        seen, monitors, step = self.problem.layout.split(observation)
        with suppress(InputError):
            labels = observer.start(seen, info or untold)
        state = observer.key(seen, info or {}), None if untold.read else labels, monitors, step
        action, known = self.choose(*state, mask)
        if known:
            return action + observer.first_action
        if self._controller is None:
            raise self.unknown_state(*state)
        return self._controller(seen, info or {}, mask)

    def agent(self, fallback: Fallback = None) -> "Agent":
        """Something that acts on the environment itself, and runs the monitors as it goes."""
        from morl_norms.learning.agent import Agent

        return Agent(self, fallback)

    def with_fallback(self, fallback: Fallback) -> "Policy":
        """The same policy, which leaves the states that it has not learned to this controller, if any."""
        return self if as_fallback(self.problem, fallback) is None else replace(self, fallback=fallback)

    def on(self, problem: Problem) -> "Policy":
        """The policy for this problem, with the horizon that it was trained for. Any other is refused."""
        return replace(self, problem=trained_for("the policy", fingerprints_of(self.problem), problem))

    def save(self, path: PathLike) -> None:
        header, arrays = self.states.packed()
        header |= fingerprints_of(self.problem)
        archive.write(path, "policy", header, arrays | {"rows": self.rows, "actions": self.actions})

    @classmethod
    def load(cls, path: PathLike, problem: Problem, fallback: Fallback = None) -> "Policy":
        """Read the file that ``save`` or ``train`` wrote for this problem."""
        if not isinstance(problem, Problem):
            raise InputError(f"a policy is loaded for a Problem, such as load(path) returns, got {problem!r}")
        with archive.reading(path, "policy") as (header, arrays):
            states, n = States.unpacked(header, arrays), len(arrays["actions"])
            problem = trained_for(str(path), header, problem, states)
            rows = archive.checked(arrays["rows"], np.int32, (n, 2 + len(problem.rulebook.sizes)), np.inf)
            actions = archive.checked(arrays["actions"], np.int32, (n,), problem.observer.n_actions)
            if not states.allowed[rows[:, 0], actions].all():
                raise ValueError("an action is not allowed")
            policy = cls.of(problem, states, rows, actions)
        return policy.with_fallback(fallback)

    def __repr__(self) -> str:
        return f"<Policy for {self.problem.name!r}: {len(self.actions):,} states>"
