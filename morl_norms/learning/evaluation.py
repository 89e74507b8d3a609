"""What a controller earns and violates: the answer of ``evaluate``, and its exact computation."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from morl_norms.learning.controllers import Controller
from morl_norms.learning.policy import Policy
from morl_norms.planning.evaluation import expected_total
from morl_norms.planning.model import END, Mask, Model
from morl_norms.problem import Problem
from morl_norms.product.behaviour import behaviour
from morl_norms.product.failures import NoModel
from morl_norms.product.observations import key_of
from morl_norms.product.planned import Product
from morl_norms.product.table import holding
from morl_norms.summary import Block, Cell, Result, Table, plain, several, shown

Interval = tuple[float, float]
Choose = Callable[[int, Mask], tuple[int | None, bool]]
"""Given a product state and its mask: an action, or ``None`` to abort, and whether it was learned there."""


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
    """The states, or sampled steps, in which a policy had learned nothing."""
    aborted: float = 0.0
    """The chance that an episode stops in such a state, for want of a fallback. It then has the task value
    that it had earned so far, and one more violation of each objective, so that it is never clean."""

    @property
    def unfinished(self) -> float:
        """The chance that an episode is truncated or never ends."""
        rest = 1 - self.ends - self.aborted
        return rest if rest > 1e-9 else 0.0

    @property
    def ok(self) -> bool:
        return not self.aborted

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
        return [*blocks, *self.remarks()]

    def remarks(self) -> list[str]:
        """What became of the episodes that did not terminate, and of unknown states."""
        remarks, sampled = [], self.episodes is not None
        if unfinished := self.unfinished:
            remarks.append(
                f"{unfinished:.1%} of the episodes were truncated, and count as far as they went."
                if sampled
                else f"With a chance of {shown(unfinished)} the episode never ends, or not in time."
            )
        if self.unknown:
            where = several(self.unknown, "step" if sampled else "reachable state")
            acted = "" if self.aborted else ", so its fallback acted"
            remarks.append(f"The policy had learned nothing in {where}{acted}.")
        if self.aborted:
            remarks.append(
                f"{100 * self.aborted:.3g}% of the episodes were aborted in a state that was never learned. "
                "Each counts as far as it went, and as one more violation of every norm. Train for more "
                "steps, or give a fallback controller."
            )
        return remarks


def exactly(problem: Problem, product: Product, choose: Choose) -> Evaluation:
    """Evaluate a controller whose action depends on the product's state alone, asking only where it goes."""
    model = product.model
    policy, queue, unknown = model.first_choice[:-1].copy(), model.starts.tolist(), 0
    reached, stops = {END, *queue}, []
    for state in queue:
        actions = model.action[policy[state] : model.first_choice[state + 1]]
        mask = np.zeros(problem.observer.n_actions, np.bool_)
        mask[actions] = True
        action, known = choose(state, mask)
        unknown += not known
        if action is None:
            stops.append(policy[state])
            continue
        policy[state] += np.argmax(actions == action)
        for successor in model.successor[slice(*model.first_outcome[policy[state] :][:2])].tolist():
            if successor not in reached:
                reached.add(successor)
                queue.append(successor)
    aborted = 0.0
    if stops:
        outcomes = np.repeat(model.only(np.array(stops)), np.diff(model.first_outcome))
        product = replace(product, model=_aborting(model, outcomes))
        aborted = expected_total(product.model, policy, outcomes.astype(float))
    done = behaviour(product, policy, problem.discount)
    ends = max(done.ends - aborted, 0.0)
    return Evaluation(done.task, done.violations, ends, product.exact, unknown=unknown, aborted=aborted)


def _aborting(model: Model, outcomes: Mask) -> Model:
    """The model in which these outcomes earn nothing, violate each objective once and end the episode."""
    return replace(
        model,
        successor=np.where(outcomes, np.int32(END), model.successor),
        task=np.where(outcomes[:, None], 0.0, model.task),
        charge=np.where(outcomes, np.int32(len(model.charges)), model.charge),
        charges=np.vstack([model.charges, np.ones(model.n_norms)]),
    )


def has_exact_value(problem: Problem, policy: Policy) -> bool:
    """Whether there is a model that has all that the policy goes by."""
    return problem.has_model and (
        not policy.needs_labels or policy.states.labels.keys() <= problem.product.table.labels.keys()
    )


def on_product(
    problem: Problem, product: Product, policy: Policy, timed_out: Mask | None = None
) -> Evaluation:
    """The policy without its fallback. No action is asked of it in the ``timed_out`` states of the table."""

    def choose(state: int, mask: Mask) -> tuple[int | None, bool]:
        if timed_out is not None and timed_out[product.base_state[state]]:
            return int(mask.argmax()), True
        action = _learned(policy, product, state, mask)
        return action, action is not None

    return exactly(problem, product, choose)


def of_controller(
    problem: Problem, controller: Controller, behind: Policy | None = None
) -> Evaluation | None:
    """Its value on the problem's model, alone or as a policy's fallback, if the model can tell."""
    product = problem.product

    def choose(state: int, mask: Mask) -> tuple[int | None, bool]:
        if behind is not None and (action := _learned(behind, product, state, mask)) is not None:
            return action, True
        return controller.planned(product, state, mask), behind is None

    try:
        return exactly(problem, product, choose)
    except NoModel:
        return None


def _learned(policy: Policy, product: Product, state: int, mask: Mask) -> int | None:
    labels = holding(product.table.labels, product.base_state[state])
    where = product.monitor_states(state), int(product.step_number[state])
    action, known = policy.choose(key_of(product.base_observation(state)), labels, *where, mask)
    return action if known else None
