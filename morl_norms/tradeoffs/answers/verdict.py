"""The answer of ``verify``: whether given weights are safe, and if not, how they fail and what would do."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.compliance import COMPLIANT
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour, behaviour
from morl_norms.product.episode import Episode, episode, way_to
from morl_norms.product.planned import Product
from morl_norms.summary import Block, Result, Table, by_name, plain
from morl_norms.tradeoffs.answers import caveats, impossible
from morl_norms.tradeoffs.answers.basis import Basis, MayBeEstimated
from morl_norms.tradeoffs.penalties.goal import Goal, promise
from morl_norms.tradeoffs.penalties.rounding import printable
from morl_norms.tradeoffs.penalties.safety import Breach, check
from morl_norms.tradeoffs.penalties.search import Found, search


@dataclass(frozen=True)
class Counterexample:
    """An episode of an optimal policy that does not comply."""

    norm: str
    episode: Episode
    step: int
    """The index of the step whose action is optimal and does not comply."""
    compliant_actions: tuple[str, ...]
    after_slip: bool
    """Whether the steps before it include one that is not optimal, as ``everywhere`` allows for."""

    def summary(self) -> list[Block]:
        return [
            f"{'After a slip, an' if self.after_slip else 'An'} optimal agent can choose "
            f"{self.episode.steps[self.step].action} at step {self.step + 1}, "
            f"which is worse for {self.norm} than {' or '.join(self.compliant_actions)}:",
            *self.episode.summary(self.step),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            **{key: plain(value) for key, value in vars(self).items() if key != "episode"},
            **self.episode.to_dict(),
        }


@dataclass(frozen=True, repr=False)
class Verdict(Result, MayBeEstimated):
    safe: bool | None
    """``None`` where floating point, or the samples, cannot decide."""
    exact: bool
    """Whether the model is known, and not estimated from samples."""
    guarantee: str
    weights: dict[str, float]
    agent: Behaviour | None = None
    """An optimal agent under the weights; one that does not comply if there is such."""
    fewest: dict[str, float] | None = None
    counterexample: Counterexample | None = None
    nearest: dict[str, float] | None = None
    """The safe weights with the problem's margin that are nearest, in the sum of distances."""
    printed: dict[str, str] | None = None
    """``nearest`` as shown to people, which passed the same check."""
    notes: tuple[str, ...] = ()
    basis: Basis | None = None

    @property
    def ok(self) -> bool:
        return bool(self.safe)

    @property
    def status(self) -> str:
        """What the verdict rests on: ``exact`` or ``estimated``; or else ``undecided``."""
        return "undecided" if self.safe is None else "exact" if self.exact else "estimated"

    def to_dict(self) -> dict[str, Any]:
        return plain({
            "status": self.status,
            **{key: value for key, value in vars(self).items() if key != "basis"},
            "evidence": self.basis and self.basis.to_dict(),
            "agent": self.agent and asdict(self.agent),
            "counterexample": self.counterexample and self.counterexample.to_dict(),
        })  # fmt: skip

    def summary(self) -> list[Block]:
        obstacle = "rounding error is too large" if self.exact else "the samples do not suffice"
        headline = {
            True: f"Safe: with these weights, {promise(self.guarantee)}",
            False: "Unsafe: these weights do not make every optimal agent comply",
            None: f"Undecided: {obstacle} to tell whether these weights are safe",
        }[self.safe]
        if self.evidence and self.evidence.untried and self.safe is not None:
            headline += ", among the actions that were tried"
        blocks: list[Block] = [
            f"{headline} (guarantee {self.guarantee}{'' if self.exact else '; estimated from samples'})."
        ]
        if self.agent and self.fewest:
            blocks += Table.by_norm({
                "weight": {name: f"{weight:.15g}" for name, weight in self.weights.items()},
                "violations": self.agent.violations,
                "fewest": self.fewest,
                "nearest safe weight": self.printed,
            })  # fmt: skip
        for part in (self.counterexample, self.basis):
            blocks += part.summary() if part else []
        return [*blocks, *self.notes]


def plan_verdict(
    problem: Problem,
    product: Product,
    weights: Floats,
    goal: Goal | None = None,
    search: Callable[..., Found] = search,
) -> Verdict:
    """Check weights directly on a model of the problem."""
    goal, names = goal or Goal.of(problem, product), problem.objectives
    checked = check(goal, weights)
    timing = caveats.of_horizon(problem, product.horizon)
    result = Verdict(checked.safe, product.exact, goal.guarantee, by_name(names, weights), notes=timing)
    if checked.breach is not None:
        result = replace(result, counterexample=_counterexample(goal, product, checked.breach))
    try:
        if checked.policy is not None:
            agent = behaviour(product, checked.policy, goal.discount)
            result = replace(result, agent=agent, fewest=by_name(names, goal.fewest))
        if checked.safe is not False:
            return replace(result, notes=(*caveats.of_problem(problem, product), *timing))
        found = search(goal, problem.margin, origin=weights)
    except Undecided as error:
        return replace(result, notes=(f"No more could be computed: {error}.", *timing))
    if found.minimal is None:
        return replace(result, notes=(impossible.explanation(goal, names, found), *timing))
    printed = dict(zip(names, printable(goal, found.minimal), strict=True))
    return replace(result, nearest=by_name(names, found.minimal.weights), printed=printed)


def _counterexample(goal: Goal, product: Product, breach: Breach) -> Counterexample:
    model, state = goal.model, int(goal.model.owner[breach.choice])
    onward = way_to(model, breach.policy, state, model.violates(breach.norm))
    onward = onward or [int(model.first_outcome[breach.choice])]
    choices = model.choices[model.first_choice[state] : model.first_choice[state + 1]]
    ruled_out_by, allowed = goal.compliance.ruled_out_by[choices], goal.compliance.allowed[choices]
    # Where the agent has already strayed for a lower norm, any choice that keeps this one is better.
    instead = choices[
        allowed if allowed.any() else (ruled_out_by == COMPLIANT) | (ruled_out_by > breach.norm)
    ]
    return Counterexample(
        norm=product.reader.rulebook.objectives[breach.norm],
        episode=episode(product, breach.policy, [*breach.way, *onward]),
        step=len(breach.way),
        compliant_actions=tuple(
            product.step(int(outcome)).action for outcome in model.first_outcome[instead]
        ),
        after_slip=breach.after_slip,
    )
