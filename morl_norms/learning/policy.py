"""A learned policy: an action for each state of the product that the learner knows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning import archive
from morl_norms.learning.identity import check_fingerprints, fingerprints_of
from morl_norms.learning.states import States
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem
from morl_norms.product.atoms import Names
from morl_norms.product.planned import Product
from morl_norms.product.table import holding

if TYPE_CHECKING:
    from morl_norms.learning.agent import Agent


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Call it on observations of ``make(problem)``, or use its ``agent()`` on the environment itself."""

    problem: Problem
    states: States
    rows: Indices
    """A row for each product state: its number in ``states``, its step number, and the monitors' states."""
    actions: Indices
    """Each row's action, counted from 0."""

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
    def _any_action(self) -> dict[int, int]:
        return dict(zip(self.rows[::-1, 0].tolist(), self.actions[::-1].tolist(), strict=True))

    @property
    def needs_labels(self) -> bool:
        """Whether a key alone may not tell which state is meant."""
        return len(self._by_key) < len(self.states)

    def choose(
        self, key: Hashable, labels: Names, monitors: Sequence[int], step: int, mask: Any = None
    ) -> tuple[int, bool]:
        """The action, counted from 0, and whether it was learned for this very state.

        Elsewhere it is one that was learned for the same key, or failing that the first allowed one.
        """
        allowed = self.states.allowed
        numbers: Sequence[int] = self._by_key.get(key, ())
        if len(numbers) > 1:
            numbers = sorted(
                numbers,
                key=lambda n: (
                    mask is not None and not np.array_equal(allowed[n], mask),
                    len(holding(self.states.labels, n) ^ labels),
                ),
            )
        rest = (step if self.problem.effective_horizon else 0, *monitors)
        for number in numbers:
            action = self._by_row.get((number, *rest))
            if action is not None and (mask is None or mask[action]):
                return action, True
        others = (self._any_action[number] for number in numbers)
        first = 0 if mask is None else int(np.argmax(mask))
        return next((action for action in others if mask is None or mask[action]), first), False

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None, mask: Any = None) -> int:
        """The action at an observation of ``make(problem)``.

        ``info`` is needed if the problem's ``state`` function reads it, and ``mask`` in unknown states.
        """
        observer = self.problem.observer
        seen, monitors, step = self.problem.layout.split(observation)
        labels = observer.start(seen, info) if info is not None and self.needs_labels else frozenset()
        action, _ = self.choose(observer.key(seen, info or {}), labels, monitors, step, mask)
        return action + observer.first_action

    def agent(self) -> "Agent":
        """Something that acts on the environment itself, and runs the monitors as it goes."""
        from morl_norms.learning.agent import Agent

        return Agent(self)

    def check(self, problem: Problem) -> None:
        """Refuse a problem that this policy was not trained for."""
        check_fingerprints("the policy", fingerprints_of(self.problem), problem)

    def save(self, path: PathLike) -> None:
        header, arrays = self.states.packed()
        header |= fingerprints_of(self.problem)
        archive.write(path, "policy", header, arrays | {"rows": self.rows, "actions": self.actions})

    @classmethod
    def load(cls, path: PathLike, problem: Problem) -> "Policy":
        """Read the file that ``save`` or ``train`` wrote for this problem."""
        if not isinstance(problem, Problem):
            raise InputError(f"a policy is loaded for a Problem, such as load(path) returns, got {problem!r}")
        with archive.reading(path, "policy") as (header, arrays):
            check_fingerprints(str(path), header, problem)
            states, n = States.unpacked(header, arrays), len(arrays["actions"])
            rows = archive.checked(arrays["rows"], np.int32, (n, 2 + len(problem.rulebook.sizes)), np.inf)
            actions = archive.checked(arrays["actions"], np.int32, (n,), problem.observer.n_actions)
            if not states.allowed[rows[:, 0], actions].all():
                raise ValueError("an action is not allowed")
            return cls.of(problem, states, rows, actions)

    def __repr__(self) -> str:
        return f"<Policy for {self.problem.name!r}: {len(self.actions):,} states>"
