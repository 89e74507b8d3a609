"""Auditing a policy, or any controller, against the norms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from morl_norms.checks import choice, counted, optional_whole
from morl_norms.commands.arguments import configured, only_for
from morl_norms.learning.actors import Functions
from morl_norms.learning.policies.episodes import EPISODES, conclusive, on_the_model, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.samples.estimate import horizon_remarks
from morl_norms.multiagent.policies import actors
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.multiagent.results import PerAgent
from morl_norms.problem import Problem
from morl_norms.tradeoffs.criteria.audit import held_to_budgets


def evaluate(
    problem: Problem | MultiAgentProblem,
    policy: Any,
    *,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    observes: str = "environment",
    longest: int | None = None,
    fallback: Any = None,
) -> Evaluation | PerAgent[Evaluation]:
    """The task's value and the violations of a policy, its file, or a function ``(obs)`` or ``(obs, info)``.

    A policy is evaluated exactly where there is a model, unless ``episodes`` is given. A function is run for
    ``episodes`` (300) of at most ``longest`` steps (the time limit, or 1000), since it may be random or keep
    state; if it is ``deterministic``, a function of its observation alone, it too is evaluated exactly. It
    ``observes`` the ``"environment"``, or the ``"product"`` as ``make(problem)`` gives it.

    ``fallback`` is such a function for the states that a policy has not learned. Without one, an episode that
    reaches such a state is ``aborted`` and counts as a violation, and the result is not ``ok``. Nor is
    it if a budget is not shown to hold. Many agents take their file, a mapping, or one function for all.

    >>> import morl_norms
    >>> cliff = morl_norms.load("cliff")
    >>> along_the_edge = lambda cell: 0 if cell == 36 else 2 if cell == 35 else 1
    >>> morl_norms.evaluate(cliff, along_the_edge, deterministic=True).violations
    {'keep_back': 10.0}
    """
    problem, seed = configured(problem, at_most, guarantee=guarantee, slack=slack), counted("seed", seed) or 0
    problem.require_one_task()
    episodes, longest = optional_whole("episodes", episodes), optional_whole("longest", longest)
    choice("value of observes", observes, ("environment", "product"))
    functions = Functions(observes == "product", deterministic)
    if isinstance(problem, MultiAgentProblem):
        from morl_norms.multiagent import answers

        only_for("one agent", deterministic=deterministic or None)
        acting = actors(problem, policy, fallback, functions)
        return answers.evaluate(problem, acting, episodes or EPISODES, seed, longest)
    actor, may_plan = functions.actor(problem, policy, fallback), episodes is None and longest is None
    evaluation = on_the_model(actor) if may_plan else None
    if evaluation is None:
        evaluation = conclusive(actor.problem, sampled(actor, episodes or EPISODES, seed, longest))
        # Real steps have now given a function that is not deterministic the chance to show it.
        evaluation = (on_the_model(actor) if may_plan else None) or evaluation
    remarks = (*evaluation.diagnoses, *horizon_remarks(actor.problem, problem))
    return held_to_budgets(actor.problem, replace(evaluation, diagnoses=remarks))
