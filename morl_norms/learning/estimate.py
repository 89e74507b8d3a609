"""A product to plan on, with what is known of its sampling error."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.learning.experience import Experience
from morl_norms.planning.compliance import count_discount
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.problem import Problem
from morl_norms.product.observations import in_words
from morl_norms.product.planned import Product
from morl_norms.summary import plain

RESAMPLES = 24
SIGMAS = 4.0
"""Counts differ when they are this many standard errors apart. Many are compared, so two would not do."""


class TooLittle(InputError):
    """The experience holds no way from the start on which every step is known."""


@dataclass(frozen=True)
class Evidence:
    """What an estimate rests on."""

    steps: int
    new_steps: int
    """Those of ``steps`` that this call took."""
    episodes: int
    states: int
    actions: int
    """The pairs of a state and an action allowed there, in the states seen."""
    untried: int
    tried_once: int
    chancy: int
    """Those that had several outcomes."""
    out_of_reach: int
    """The states that were only ever entered as time ran out, and count as endings."""
    hidden: str | None
    """The sign, if one was found, that observations hide part of the state."""

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(self))

    def __str__(self) -> str:
        new = "" if self.new_steps == self.steps else f" ({self.new_steps:,} of them new)"
        text = f"Evidence: {self.steps:,} steps{new} in {self.episodes:,} episodes, "
        text += f"over {self.states:,} states. "
        if self.untried:
            text += (
                f"Of their {self.actions:,} actions, {self.untried:,} were never tried, so the result says "
                "nothing of those or of what lies behind them; more steps would. "
            )
        else:
            text += f"All their {self.actions:,} actions were tried ({self.tried_once:,} of them only once). "
        text += f"{self.chancy:,} had several outcomes." if self.chancy else "No action had two outcomes."
        if self.out_of_reach:
            text += f" {self.out_of_reach:,} states were only entered as time ran out, and count as endings."
        if self.hidden:
            text += f" States hide something that matters: {self.hidden}."
        return text


@dataclass(frozen=True, eq=False)
class Estimate:
    """The problem's own product, which has no ``experience``; or one estimated from that."""

    problem: Problem
    product: Product
    experience: Experience | None = None
    new_steps: int = 0

    @property
    def exact(self) -> bool:
        return self.product.exact

    @property
    def count_discount(self) -> float:
        return count_discount(self.problem.guarantee, self.problem.discount)

    @property
    def misleading(self) -> bool:
        """Whether observations hide part of the state, so that no verdict may be drawn from the product.

        A ``state`` function is meant to merge states, so there the evidence only mentions it.
        """
        return bool(self.experience and self.experience.hidden and self.problem.state is None)

    @cached_property
    def evidence(self) -> Evidence | None:
        if (seen := self.experience) is None:
            return None
        tries = seen.tries[seen.states.allowed & ~seen.out_of_reach[:, None]]
        return Evidence(
            steps=seen.steps,
            new_steps=self.new_steps,
            episodes=seen.episodes,
            states=len(seen.states),
            actions=len(tries),
            untried=int((tries == 0).sum()),
            tried_once=int((tries == 1).sum()),
            chancy=int(seen.chancy.sum()),
            out_of_reach=int(seen.out_of_reach[np.unique(self.product.base_state)].sum()),
            hidden=seen.hidden,
        )

    @cached_property
    def resampled(self) -> tuple[Model, ...]:
        """Models that the samples could as well have come from; none if nothing was left to chance.

        They have the states, choices and outcomes of ``product.model`` with other probabilities, drawn by
        the Bayesian bootstrap. So a policy of one is a policy of all.
        """
        table, model, seen = self.product.table, self.product.model, self.experience
        if seen is None or len(model.successor) == model.n_choices:
            return ()
        sizes, first = np.diff(table.first_outcome), table.first_outcome[:-1]
        tries = seen.tries[table.outcome_states()[first], table.action]
        count = table.probability * np.repeat(np.maximum(tries, 1), sizes)
        base_outcome = base_outcomes(self.product)
        random, models = np.random.default_rng(seen.steps), []
        for _ in range(RESAMPLES):
            drawn = random.gamma(count)
            drawn /= np.repeat(np.add.reduceat(drawn, first), sizes)
            models.append(replace(model, probability=drawn[base_outcome]))
        return tuple(models)

    def noise(self, policy: Indices, other: Indices | None = None, discount: float = 1.0) -> Floats:
        """For each norm, how much of a policy's expected count, or of its gap to ``other``'s, may be noise.

        It is ``SIGMAS`` standard errors, and 0 where the product is exact or nothing was left to chance.
        """
        if not self.resampled:
            return np.zeros(self.product.model.n_norms)
        counts = np.array([violations(model, policy, discount) for model in self.resampled])
        with np.errstate(invalid="ignore"):  # infinite counts are decided on the graph, which has no noise
            if other is not None:
                counts -= [violations(model, other, discount) for model in self.resampled]
            return SIGMAS * np.nan_to_num(counts.std(axis=0, ddof=1))


def base_outcomes(product: Product) -> Indices:
    """Each outcome's number in the table. A product state has those of its base state, in the same order."""
    table, own = product.table, product.model.first_outcome[product.model.first_choice]
    shift = table.first_outcome[table.first_choice[product.base_state]] - own[:-1]
    return np.repeat(shift, np.diff(own)) + np.arange(own[-1])


def estimate(problem: Problem, experience: Experience, new_steps: int = 0) -> Estimate:
    """The product of the norms and the observed frequencies.

    Nothing is assumed of a state in which no action was tried: an action that only led to such is masked as
    if untried, and where an action led elsewhere too, those few episodes end there.
    """
    horizon = problem.effective_horizon
    product = problem.product_of(experience.table(problem), horizon)
    unknown = np.zeros(len(experience.states), np.bool_)
    unknown[product.base_state] = True
    unknown &= ~experience.tries.any(axis=1) & ~experience.out_of_reach
    if unknown.any():
        count, unknown = _known(experience, unknown)
        if not experience.starts[~unknown].any():
            raise TooLittle(
                f"{experience.steps:,} steps are too few: no episode has ended or come back to a state seen "
                "before. Allow more steps, or give the problem a state function that merges observations"
            )
        begun = replace(experience, starts=experience.starts * ~unknown)
        product = problem.product_of(begun.table(problem, count, unknown[experience.next_state]), horizon)
    if (problem.discount == 1 or problem.rulebook.needs_ending) and not product.model.always_ends:
        needs = "discount = 1" if problem.discount == 1 else f"the norm {problem.rulebook.needs_ending[0]!r}"
        raise InputError(
            f"{needs} needs every episode to end, but in the steps seen an agent could go on for ever; "
            "set horizon, the step at which an episode terminates"
        )
    return Estimate(
        problem, replace(product, in_words=in_words) if problem.state else product, experience, new_steps
    )


def _known(experience: Experience, unknown: Mask) -> tuple[Any, Mask]:
    """The counts without the actions that only lead to unknown states, which can make more states unknown."""
    acted = experience.tries.any(axis=1)
    while True:
        useful = experience.per_action(~unknown[experience.next_state]) > 0
        emptied = acted & ~useful.any(axis=1) & ~unknown
        if not emptied.any():
            return experience.count * useful.ravel()[experience.cell], unknown
        unknown = unknown | emptied
