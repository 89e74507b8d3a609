"""What a controller earns and violates: the answer of ``evaluate``, and its exact computation."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from morl_norms.learning.policy import Policy
from morl_norms.planning.model import END, Indices
from morl_norms.problem import Problem
from morl_norms.product.behaviour import behaviour
from morl_norms.product.observations import key_of
from morl_norms.product.planned import Product
from morl_norms.product.table import holding
from morl_norms.summary import Block, Cell, Result, Table, plain, shown

Interval = tuple[float, float]
Choose = Callable[[int, Indices], tuple[int, bool]]
"""Given a product state and its allowed actions: an action, and whether it was learned for that state."""


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    task: float
    """The task's discounted value."""
    violations: dict[str, float]
    """The expected number in an episode, undiscounted."""
    ends: float
    """The chance that an episode terminates. A sampled one that does not is counted as far as it went."""
    exact: bool
    """Whether the values were computed on a known model. Otherwise they come from fresh ``episodes`` or,
    without those, from the experience that the policy was learned from."""
    episodes: int | None = None
    intervals: dict[str, Interval] | None = None
    """For sampled values, 95% confidence intervals, for ``task`` and each objective."""
    unknown: int = 0
    """The states, or sampled steps, in which a policy had learned nothing and fell back on a guess."""

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(self))

    def summary(self) -> list[Block]:
        values = {"task": self.task, **self.violations}
        names = {name: f"violations of {name}" for name in self.violations} | {"task": "task value"}
        bounds = self.intervals or {}
        rows: list[list[Cell]] = [
            [names[name], value, *bounds.get(name, ())] for name, value in values.items()
        ]
        if self.episodes is None:
            source = (
                "Evaluated exactly, on the model:" if self.exact else "Estimated from its own experience:"
            )
            blocks: list[Block] = [source, Table(["objective", "expected"], rows)]
        else:
            header = ["objective", "mean", "95% interval from", "to"]
            blocks = [f"Estimated from {self.episodes:,} fresh episodes:", Table(header, rows)]
        if self.ends < 1 - 1e-9:
            blocks.append(
                f"With a chance of {shown(1 - self.ends)} the episode never ends."
                if self.episodes is None
                else f"{1 - self.ends:.1%} of the episodes were truncated, and count as far as they went."
            )
        if self.unknown:
            where = "states that it reaches" if self.episodes is None else "steps"
            blocks.append(f"In {self.unknown:,} {where}, the policy had learned nothing and had to guess.")
        return blocks


def exactly(problem: Problem, product: Product, choose: Choose) -> Evaluation:
    """Evaluate a controller whose action depends on the product's state alone, asking only where it goes."""
    model = product.model
    policy, queue, unknown = model.first_choice[:-1].copy(), model.starts.tolist(), 0
    reached = {END, *queue}
    for state in queue:
        actions = model.action[policy[state] : model.first_choice[state + 1]]
        action, known = choose(state, actions)
        policy[state] += np.argmax(actions == action)
        unknown += not known
        for successor in model.successor[slice(*model.first_outcome[policy[state] :][:2])].tolist():
            if successor not in reached:
                reached.add(successor)
                queue.append(successor)
    done = behaviour(product, policy, problem.discount)
    return Evaluation(done.task, done.violations, done.ends, product.exact, unknown=unknown)


def has_exact_value(problem: Problem, policy: Policy) -> bool:
    """Whether there is a model that has all that the policy goes by."""
    return problem.has_model and (
        not policy.needs_labels or policy.states.labels.keys() <= problem.product.table.labels.keys()
    )


def on_product(problem: Problem, product: Product, policy: Policy) -> Evaluation:
    def choose(state: int, actions: Indices) -> tuple[int, bool]:
        mask = np.zeros(problem.observer.n_actions, np.bool_)
        mask[actions] = True
        labels = (
            holding(product.table.labels, product.base_state[state]) if policy.needs_labels else frozenset()
        )
        where = product.monitor_states(state), int(product.step_number[state])
        return policy.choose(key_of(product.base_observation(state)), labels, *where, mask)

    return exactly(problem, product, choose)
