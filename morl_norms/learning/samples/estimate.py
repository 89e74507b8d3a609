"""A product to plan on, with what is known of its sampling error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from morl_norms.environment.making import shortest
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.experience import MISS, RARE, Experience
from morl_norms.learning.saved.states import States
from morl_norms.planning import graph
from morl_norms.planning.compliance import count_discount
from morl_norms.planning.evaluation import violations
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.planning.randomised import Randomised, visits
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour, behaviour
from morl_norms.product.horizons import needs_horizon
from morl_norms.product.planned import Product
from morl_norms.result import Data, Diagnosis, diagnosis
from morl_norms.sources.base import FEW_RUNS

RESAMPLES = 24
SIGMAS = 4.0
"""Counts differ when they are this many standard errors apart. Many are compared, so two would not do."""


class TooLittle(InputError):
    """The experience holds no way from the start on which every step is known."""


@dataclass(frozen=True)
class Evidence(Data):
    """What an estimate rests on."""

    steps: int
    """The environment steps, saved ones included."""
    new_steps: int
    """How many of ``steps`` this call took."""
    check_steps: int
    """Further steps, taken to see that the environment still behaves as in the saved ones."""
    episodes: int
    """The episodes that the steps came from."""
    states: int
    """The distinct states that were seen."""
    actions: int
    """The pairs of a state and an action allowed there, in the states seen."""
    untried: int
    """How many of those pairs were never tried."""
    tried_once: int
    """How many were tried only once."""
    stochastic: int
    """How many had several outcomes."""
    unseen: float
    """The largest chance that an outcome could have and still have been missed, 1 time in 100."""
    out_of_reach: int
    """The states that were only ever entered as time ran out, and count as endings."""
    hidden: str | None
    """The sign, if one was found, that observations hide part of the state."""

    refuted: str | None
    """How confirming episodes contradicted the steps before them, if further ones did not settle it."""

    @property
    def enough(self) -> bool:
        """Whether a rare outcome would have shown."""
        return self.unseen <= RARE


@dataclass(frozen=True, eq=False)
class Estimate:
    """The problem's own product, which has no ``experience``; or one estimated from that."""

    problem: Problem
    product: Product
    experience: Experience | None = None
    new_steps: int = 0
    asked: Problem | None = None
    """The problem as it was given, if the samples showed that a time limit must be the horizon."""
    fresh: Evaluation | None = None
    """The answer's agent in confirming episodes, as it was before their steps joined the experience."""

    @property
    def exact(self) -> bool:
        return self.product.exact

    @property
    def count_discount(self) -> float:
        return count_discount(self.problem.guarantee, self.problem.discount)

    @property
    def misleading(self) -> bool:
        """Whether observations hide state or fresh episodes refute the product, so that it gives no verdict.

        A ``state`` function is meant to merge states, so there the evidence only mentions it.
        """
        seen = self.experience
        return seen is not None and bool(seen.refuted or (seen.hidden and self.problem.state is None))

    @cached_property
    def evidence(self) -> Evidence | None:
        if (seen := self.experience) is None:
            return None
        tries = seen.tries[seen.open_actions]
        return Evidence(
            steps=seen.steps,
            new_steps=self.new_steps,
            check_steps=seen.check_steps,
            episodes=seen.episodes,
            states=len(seen.states),
            actions=len(tries),
            untried=int((tries == 0).sum()),
            tried_once=int((tries == 1).sum()),
            stochastic=int(seen.stochastic.sum()),
            out_of_reach=int(seen.out_of_reach[np.unique(self.product.base_state)].sum()),
            unseen=seen.unseen,
            hidden=seen.hidden,
            refuted=seen.refuted,
        )

    @cached_property
    def resampled(self) -> tuple[Model, ...]:
        """Models that the samples could as well have come from; none if nothing was left to chance.

        They have the states, choices and outcomes of ``product.model`` with other probabilities, drawn by
        the Bayesian bootstrap. So a policy of one is a policy of all.
        """
        model = self.product.model
        return self._bootstrap if len(model.successor) > model.n_choices else ()

    @cached_property
    def _bootstrap(self) -> tuple[Model, ...]:
        """As ``resampled``, but also where only the start is left to chance, which moves no choice."""
        table, model, seen = self.product.table, self.product.model, self.experience
        if seen is None or (len(model.successor) == model.n_choices and len(model.starts) == 1):
            return ()
        sizes, first = np.diff(table.first_outcome), table.first_outcome[:-1]
        tries = seen.tries[table.outcome_states()[first], table.action]
        count = table.probability * np.repeat(np.maximum(tries, 1), sizes)
        base_outcome = table.outcomes_of(self.product.base_state)
        random, models = np.random.default_rng(seen.steps), []
        for _ in range(RESAMPLES):
            drawn = random.gamma(count)
            drawn /= np.repeat(np.add.reduceat(drawn, first), sizes)
            start = random.gamma(model.start * seen.episodes)
            models.append(replace(model, probability=drawn[base_outcome], start=start / start.sum()))
        return tuple(models)

    def error(self, figure: Callable[[Model], Any]) -> Any:
        """``SIGMAS`` standard errors of a figure, or an array of them, that is worked out from the model."""
        if not self._bootstrap:
            return np.zeros(np.shape(figure(self.product.model)))
        with np.errstate(invalid="ignore"):  # infinite counts are decided on the graph, which has no noise
            values = np.array([figure(model) for model in self._bootstrap])
            return SIGMAS * np.nan_to_num((values - values[0]).std(axis=0, ddof=1))

    def diagnoses(self, status: str) -> Iterator[Diagnosis]:
        """What any answer with this status has to say of the product that it comes from."""
        if (evidence := self.evidence) is not None and status == "undecided":
            if evidence.hidden and self.problem.state is None:
                yield diagnosis("hidden_state", sign=evidence.hidden)
            else:
                if evidence.refuted:
                    yield diagnosis("refuted", sign=evidence.refuted)
                if evidence.unseen or evidence.refuted:
                    # Four times the samples halve their error.
                    yield diagnosis(
                        "more_steps", steps=int(float(f"{4 * (evidence.steps + evidence.episodes):.1g}"))
                    )
        if evidence is not None and self.problem.max_runs != 0 and (cause := self.problem.why_no_model):
            yield diagnosis("no_model", cause=cause)
        yield from horizon_remarks(self.problem, self.asked)

    def behaviour(self, policy: Indices) -> Behaviour:
        """What a policy does. From samples, its figures have their errors."""
        product, discount = self.product, self.problem.discount

        def figures(model: Model) -> list[float]:
            done = behaviour(replace(product, model=model), policy, discount)
            return [done.task, done.ends, *done.violations.values(), *(done.by_norm or {}).values()]

        done = behaviour(product, policy, discount)
        if self.exact:
            return done
        task, ends, *counts = self.error(figures).tolist()
        error = {"task": task, "ends": ends, "violations": dict(zip(done.violations, counts, strict=False))}
        if done.by_norm:
            error["by_norm"] = dict(zip(done.by_norm, counts[len(done.violations) :], strict=True))
        return replace(done, error=error)

    def policy(self, choices: Indices) -> Policy:
        """The policy that makes these choices of the product, where samples back them."""
        return self._policy(choices)

    def randomised(self, best: Randomised) -> Policy:
        """The same as a ``Policy``, for the states that it reaches."""
        made = np.array([graph.reached(self.product.model, chances > 0) for chances in best.plans])
        plan, choices = np.nonzero(made)
        return self._policy(choices.astype(np.int32), best.plans[made], plan.astype(np.int32), best.shares)

    def _policy(self, choices: Indices, *draws: Any) -> Policy:
        product, seen = self.product, self.experience
        owner, actions = product.model.owner[choices], product.model.action[choices]
        states = States.of(product.table, self.problem.observer.n_actions) if seen is None else seen.states
        kept = slice(None) if seen is None else seen.tries[product.base_state[owner], actions] > 0
        rows, by_row = Policy.rows_of(product)[owner[kept]], [each[kept] for each in draws[:2]]
        return Policy.of(self.problem, states, rows, actions[kept], *by_row, *draws[2:])

    def surprises(self, policy: Indices, discount: float) -> Floats:
        """For each objective, what outcomes that were never seen may count in an episode of the policy.

        Those seen once stand for them (Good and Turing), and one more may have been missed by ill luck.
        Each is taken for a violation of the largest size known.
        """
        product, seen = self.product, self.experience
        assert seen is not None
        made = visits(product.model, policy, discount)
        if made is None:  # an agent that stays for ever is followed as far as it looks ahead
            made = visits(product.model, policy, self.problem.discount)
        cells = product.base_state[product.model.owner] * seen.tries.shape[1] + product.model.action
        rates = np.bincount(cells, made, seen.tries.size) * (seen.draws / np.maximum(seen.tries, 1)).ravel()
        missed = rates @ seen.per_action(seen.count == 1).ravel() - np.log(MISS) * rates.max()
        return float(missed) * self.units

    @property
    def units(self) -> Floats:
        """For each objective, the size of a violation that the samples missed."""
        costs = self.product.table.costs
        units = self.problem.rulebook.units({name: sizes.max() for name, sizes in costs.items()})
        return np.array([units[name] for name in self.problem.objectives])

    def noise(self, policy: Indices, other: Indices | None = None, discount: float = 1.0) -> Floats:
        """For each norm, how much of a policy's expected count, or of its gap to ``other``'s, may be noise.

        It is ``SIGMAS`` standard errors, and 0 where the product is exact or nothing was left to chance.
        """
        if other is None:
            return self.error(lambda model: violations(model, policy, discount))
        return self.error(
            lambda model: violations(model, policy, discount) - violations(model, other, discount)
        )


def horizon_remarks(problem: Problem, asked: Problem | None = None) -> Iterator[Diagnosis]:
    """Says so if the horizon is the time limit. ``asked`` is the problem before samples gave it that one."""
    horizon = problem.effective_horizon
    if horizon is not None and horizon == problem.time_limit:
        asked = asked or problem
        if asked.horizon != horizon:
            tell_make = asked.effective_horizon != horizon or asked.found.runs > FEW_RUNS
            yield diagnosis(
                "time_limit_is_horizon", horizon=horizon, asked=asked.horizon, tell_make=tell_make
            )


def estimate(problem: Problem, experience: Experience, new_steps: int = 0) -> Estimate:
    """The product of the norms and the observed frequencies.

    Nothing is assumed of a state in which no action was tried: an action that only led to such is masked as
    if untried, and where an action led elsewhere too, those few episodes end there.
    """
    horizon, needs_ending = problem.effective_horizon, problem.discount == 1 or problem.rulebook.needs_ending
    limit = shortest(None if horizon else problem.time_limit, experience.clock)
    if limit and (limit < horizon if horizon else needs_ending):
        return _with_horizon(problem, limit, experience, new_steps)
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
    if limit and not horizon:
        # With a model, that has settled whether the limit matters.
        if not problem.has_model and needs_horizon(product.model, limit):
            return _with_horizon(problem, limit, experience, new_steps)
        product = replace(product, time_limit=limit)
    if needs_ending and not product.model.always_ends:
        needs = "discount = 1" if problem.discount == 1 else f"the norm {problem.rulebook.needs_ending[0]!r}"
        raise InputError(
            f"{needs} needs every episode to end, but in the steps seen an agent could go on for ever; "
            "set horizon, the step at which an episode terminates"
        )
    return Estimate(
        problem, replace(product, in_words=in_words) if problem.state else product, experience, new_steps
    )


def _with_horizon(problem: Problem, limit: int, experience: Experience, new_steps: int) -> Estimate:
    return replace(estimate(problem.with_horizon(limit), experience, new_steps), asked=problem)


def _known(experience: Experience, unknown: Mask) -> tuple[Any, Mask]:
    """The counts without the actions that only lead to unknown states, which can make more states unknown."""
    acted = experience.tries.any(axis=1)
    while True:
        useful = experience.per_action(~unknown[experience.next_state]) > 0
        emptied = acted & ~useful.any(axis=1) & ~unknown
        if not emptied.any():
            return experience.count * useful.ravel()[experience.cell], unknown
        unknown = unknown | emptied
