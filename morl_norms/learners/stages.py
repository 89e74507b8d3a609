"""Running a tabular learner with stops on the way, and the learning curve that they give."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from morl_norms.checks import UNBOUNDED, whole
from morl_norms.learning.policies.curve import Curve
from morl_norms.learning.policies.episodes import on_the_model
from morl_norms.learning.policies.evaluation import Evaluation, exactly
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.policies.protocol import Actor, Chances
from morl_norms.learning.samples.estimate import Estimate, TooLittle
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.progress import announce

MAX_STEPS_ON_A_MODEL = 10_000_000
_MANY_STEPS = 100_000


class Running(Protocol):
    finished: bool

    @property
    def steps(self) -> int: ...

    @property
    def left(self) -> int: ...

    def run(self, until: float = np.inf) -> None: ...


def _usual_stops() -> Iterator[int]:
    """Each is half as far again as the last, and then four times: by then a stop can cost a large solve."""
    steps = 100.0
    while True:
        yield round(steps)
        steps *= 1.5 if steps < _MANY_STEPS else 4


def stages[Stage](
    running: Running, stage: Callable[[], Stage], checkpoints: Iterable[int] | None
) -> tuple[list[Stage], str]:
    """Use the budget. Returns the ``stage`` at each checkpoint before the end, and why it ended."""
    first, passed = running.steps, []
    stops: Iterable[int] = (first + steps for steps in _usual_stops())
    if checkpoints is not None:
        stops = sorted({whole("a checkpoint", each, most=UNBOUNDED) for each in checkpoints})
    try:
        for stop in stops:
            running.run(stop)
            if running.finished or not running.left:
                break
            passed.append(stage())
        running.run()
    except KeyboardInterrupt:
        if not running.steps:
            raise
        return [], "interrupted"
    return passed, "finished" if running.finished else "budget"


def on_experience(policy: Actor, estimated: Estimate) -> Evaluation:
    """The policy's value on the steps that it was learned from."""
    problem, product, seen = policy.problem, estimated.product, estimated.experience
    assert seen is not None
    if (seen.states.allowed.any(axis=1) & ~seen.tries.any(axis=1) & ~seen.out_of_reach).any():
        # The estimate ends an episode before a state in which nothing was tried, as if all had gone well.
        product = problem.product_of(seen.table(problem), product.horizon)

    def planned(plan: Actor, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        timed_out = seen.out_of_reach[product.base_state[state]]
        return ({int(mask.argmax()): 1.0}, True) if timed_out else plan.planned(product, state, mask)

    return exactly(problem, product, [(share, partial(planned, plan)) for share, plan in policy.plans])


def curve(
    problem: Problem, points: Sequence[tuple[int, Callable[[], tuple[Policy, Estimate | None]]]]
) -> Curve:
    """From numbers of steps, each with what gives the policy and the estimate that there were then."""
    made = Curve(violations={name: [] for name in problem.objectives}, exact=problem.has_model)
    for number, (steps, learned) in enumerate(points):
        announce("Drawing up the learning curve", number, len(points))
        with suppress(TooLittle):
            policy, estimated = learned()
            if values := on_the_model(policy) or (estimated and on_experience(policy, estimated)):
                made.steps.append(steps)
                made.task.append(values.task)
                made.aborted.append(values.aborted)
                for name, violations in values.violations.items():
                    made.violations[name].append(violations)
    return made
