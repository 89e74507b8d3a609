"""Running a learner with stops on the way, and the learning curve that they give."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile

from morl_norms.learning.estimate import Estimate, TooLittle, estimate
from morl_norms.learning.evaluation import Evaluation, has_exact_value, on_product
from morl_norms.learning.experience import Experience
from morl_norms.learning.exploration import Exploration
from morl_norms.learning.online import Live, Online
from morl_norms.learning.policy import Policy
from morl_norms.learning.replay import as_policy, replayed
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.progress import announce


@dataclass(frozen=True)
class Curve:
    """The greedy policy's values as learning went on, from when there first was one."""

    steps: list[int] = field(default_factory=list)
    task: list[float] = field(default_factory=list)
    violations: dict[str, list[float]] = field(default_factory=dict)
    exact: bool = True
    """False where there is no model, and each point is as the experience up to then had it."""
    aborted: list[float] = field(default_factory=list)
    """The chance of reaching a state that was not learned yet, which counts as in an ``Evaluation``."""


@dataclass(frozen=True, eq=False)
class Stage:
    """What a learner had after some steps: experience to replay or, without replay, a policy."""

    steps: int
    experience: Experience | None
    policy: Policy | None = None

    def learned(self, problem: Problem, weights: Floats | None) -> tuple[Policy, Estimate | None]:
        if self.policy is not None:
            with suppress(TooLittle):
                return self.policy, estimate(problem, self.experience) if self.experience else None
            return self.policy, None
        assert self.experience is not None
        estimated = estimate(problem, self.experience)
        return as_policy(estimated, replayed(estimated, weights)), estimated


def widening(first: int) -> Iterator[int]:
    """Numbers of steps, each 1.5 times as far beyond ``first`` as the one before."""
    return (first + round(100 * 1.5**power) for power in count())


def stages(learner: Exploration | Online, stops: Iterable[int], last: int) -> tuple[list[Stage], str]:
    """Learn up to ``last`` steps. Returns what it had at the ascending ``stops``, and why it ended."""

    def stage(final: bool) -> Stage:
        if isinstance(learner, Exploration):
            return Stage(learner.steps, learner.experience() if final else learner.tally.experience())
        kept = isinstance(learner, Live) and (final or not learner.problem.has_model)
        experience = learner.recorder.experience() if kept and isinstance(learner, Live) else None
        return Stage(learner.steps, experience, learner.policy())

    passed, stopped = [], "budget"
    try:
        for stop in takewhile(lambda stop: stop < last, stops):
            learner.run(stop)
            if learner.finished or learner.steps < stop:
                break
            passed.append(stage(False))
        learner.run(last)
    except KeyboardInterrupt:
        if not learner.steps:
            raise
        passed, stopped = [], "interrupted"
    return [*passed, stage(True)], "finished" if learner.finished else stopped


def judged(problem: Problem, policy: Policy, estimated: Estimate | None) -> Evaluation | None:
    """The policy's value on the model or, failing that, on its own experience."""
    problem = policy.problem
    if has_exact_value(problem, policy):
        return on_product(problem, problem.product, policy)
    if estimated is None or (seen := estimated.experience) is None:
        return None
    product = estimated.product
    if (seen.states.allowed.any(axis=1) & ~seen.tries.any(axis=1) & ~seen.out_of_reach).any():
        # The estimate ends an episode before a state in which nothing was tried, as if all had gone well.
        product = problem.product_of(seen.table(problem), product.horizon)
    return on_product(problem, product, policy, seen.out_of_reach)


def curve(problem: Problem, passed: Sequence[Stage], weights: Floats | None) -> Curve:
    made = Curve(violations={name: [] for name in problem.objectives}, exact=problem.has_model)
    for number, stage in enumerate(passed):
        announce("Drawing up the learning curve", number, len(passed))
        with suppress(TooLittle):
            if values := judged(problem, *stage.learned(problem, weights)):
                made.steps.append(stage.steps)
                made.task.append(values.task)
                made.aborted.append(values.aborted)
                for name, violations in values.violations.items():
                    made.violations[name].append(violations)
    return made
