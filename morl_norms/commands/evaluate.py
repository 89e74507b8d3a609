"""Auditing a policy, or any controller, against the norms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from morl_norms.checks import choice, counted, optional_whole
from morl_norms.commands.arguments import configured, only_for
from morl_norms.commands.shield import shield_for
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.actors import Functions, named_function
from morl_norms.learning.policies.episodes import EPISODES, conclusive, on_the_model, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.samples.estimate import horizon_remarks
from morl_norms.learning.shields.evaluation import compared
from morl_norms.learning.shields.shield import Shield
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
    shield: bool | Shield | PathLike | None = False,
) -> Evaluation | PerAgent[Evaluation]:
    """The task's value and the violations of a policy, its file, or a function ``(obs)`` or ``(obs, info)``.

    A policy is evaluated exactly where there is a model, unless ``episodes`` is given. A function is run for
    ``episodes`` (300) of at most ``longest`` steps (the time limit, or 1000), since it may be random or keep
    state; if it is ``deterministic``, a function of its observation alone, it too is evaluated exactly. It
    ``observes`` the ``"environment"``, or the ``"product"`` as ``make(problem)`` gives it.

    ``fallback`` is such a function for the states that a policy has not learned. Without one, an episode that
    reaches such a state is ``aborted`` and counts as a violation, and the result is not ``ok``. Nor is
    it if a budget is not shown to hold. Many agents take their file, a mapping, or one function for all.

    A file may also be ``"file.py:function"``, or a model of Stable-Baselines3, whose loading runs the code in
    it. With a ``shield`` the figures are those under it, and ``unshielded`` has those without.

    Examples:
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

        only_for("one agent", deterministic=deterministic or None, shield=shield or None)
        acting = actors(problem, named_function(policy), fallback, functions)
        return answers.evaluate(problem, acting, episodes or EPISODES, seed, longest)
    if shield is False or shield is None:
        return _evaluated(problem, functions.actor(problem, policy, fallback), episodes, seed, longest)
    found = shield_for(problem, shield, seed)
    actor = functions.actor(found.problem, policy, fallback, found)
    if actor.problem.effective_horizon != found.problem.effective_horizon:
        raise InputError(
            f"the policy has the horizon {actor.problem.effective_horizon}, and the shield "
            f"{found.problem.effective_horizon}; set the problem's horizon, and make both for that"
        )
    return compared(found, actor, lambda each: _evaluated(problem, each, episodes, seed, longest), seed)


def _evaluated(
    problem: Problem, actor: Actor, episodes: int | None, seed: int, longest: int | None
) -> Evaluation:
    may_plan = episodes is None and longest is None
    evaluation = on_the_model(actor) if may_plan else None
    if evaluation is None:
        evaluation = conclusive(actor.problem, sampled(actor, episodes or EPISODES, seed, longest))
        # Real steps have now given a function that is not deterministic the chance to show it.
        evaluation = (on_the_model(actor) if may_plan else None) or evaluation
    remarks = (*evaluation.diagnoses, *horizon_remarks(actor.problem, problem))
    return held_to_budgets(actor.problem, replace(evaluation, diagnoses=remarks))
