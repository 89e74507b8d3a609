"""Auditing a policy, or any controller, against the norms."""

import os
from collections.abc import Callable
from typing import Any

from morl_norms.checks import counted, optional_whole
from morl_norms.commands.arguments import configured, observes_product
from morl_norms.commands.dispatch import or_many
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.archive import holds
from morl_norms.learning.controllers import Controller
from morl_norms.learning.deep.policy import KIND, DeepPolicy
from morl_norms.learning.episodes import EPISODES, Act, conclusive, following, sampled
from morl_norms.learning.evaluation import Evaluation, has_exact_value, of_controller, on_product
from morl_norms.learning.policy import Fallback, Policy, as_fallback
from morl_norms.problem import Problem


@or_many
def evaluate(
    problem: Problem,
    policy: Policy | DeepPolicy | PathLike | Callable[..., Any],
    *,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    observes: str = "environment",
    longest: int | None = None,
    fallback: Fallback = None,
) -> Evaluation:
    """The task's value and the violations of a policy, its file, or a function ``(obs)`` or ``(obs, info)``.

    A policy is evaluated exactly where there is a model, unless ``episodes`` is given. A function is run for
    ``episodes`` (300) of at most ``longest`` steps (the time limit, or 1000), since it may be random or keep
    state; if it is ``deterministic``, a function of its observation alone, it too is evaluated exactly. It
    ``observes`` the ``"environment"``, or the ``"product"`` as ``make(problem)`` gives it.

    ``fallback`` is such a function for the states that a policy has not learned. Without one, an episode that
    reaches such a state is ``aborted`` and counts as a violation, and the result is not ``ok``.

    >>> import morl_norms
    >>> cliff = morl_norms.load("cliff")
    >>> along_the_edge = lambda cell: 0 if cell == 36 else 2 if cell == 35 else 1
    >>> morl_norms.evaluate(cliff, along_the_edge, deterministic=True).violations
    {'keep_back': 10.0}
    """
    problem, seed = configured(problem), counted("seed", seed) or 0
    episodes, longest = optional_whole("episodes", episodes), optional_whole("longest", longest)
    on_the_product = observes_product(observes)
    problem.require_one_task()
    may_plan = episodes is None and longest is None

    def run(act: Act) -> Evaluation:
        return conclusive(problem, sampled(problem, act, episodes or EPISODES, seed, longest))

    if isinstance(policy, str | os.PathLike):
        policy = (DeepPolicy if holds(policy, KIND) else Policy).load(policy, problem)
    if isinstance(policy, DeepPolicy):
        policy = policy.on(problem)
        problem = policy.problem
        exact = policy.exactly() if may_plan else None
        return exact or run(policy.act)
    if isinstance(policy, Policy):
        policy = policy.on(problem).with_fallback(fallback)
        problem = policy.problem
        backup = as_fallback(problem, policy.fallback, on_the_product, deterministic)
        may_plan = may_plan and has_exact_value(problem, policy)
        exact = on_product(problem, problem.product, policy) if may_plan else None
        if exact is not None and (exact.ok or backup is None):
            return exact
        controller, act, behind = backup, following(policy, backup), policy
    elif fallback is not None:
        raise InputError("fallback is for the states that a policy has not learned, but this is a function")
    else:
        controller = Controller(problem, policy, on_the_product, deterministic)
        act, behind = controller.act, None
    # Run first in any case: that gives a controller which is not deterministic the chance to show it.
    evaluation = run(act)
    if controller is not None and deterministic and may_plan and problem.has_model:
        return of_controller(problem, controller, behind) or evaluation
    return evaluation
