"""Whatever users give for a policy, as an ``Actor``."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morl_norms.environment.user_files import FileFunction
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.deep.policy import CHECKPOINT, KIND, DeepPolicy
from morl_norms.learning.policies.controllers import Controller
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.saved.archive import holds
from morl_norms.learning.shields.actor import Watched
from morl_norms.learning.shields.live import credit_key, credited, with_credit
from morl_norms.learning.shields.shield import Shield
from morl_norms.learning.stable_baselines import SavedModel, is_model
from morl_norms.problem import Problem


def saved_policy(path: PathLike, problem: Problem) -> Policy | DeepPolicy:
    is_deep = holds(path, KIND) or holds(path, CHECKPOINT)
    return (DeepPolicy if is_deep else Policy).load(path, problem)


def named_function(policy: Any) -> Any:
    """The function that ``"file.py:function"`` names. Anything else is returned as it is."""
    if isinstance(policy, str) and (policy.endswith(".py") or policy.rpartition(":")[0].endswith(".py")):
        return FileFunction.named(os.path.expanduser(policy), Path()).__wrapped__
    return policy


@dataclass(frozen=True)
class Functions:
    """How the user's own functions are called, as a policy or as its fallback."""

    on_product: bool = False
    pure: bool = False

    def actor(
        self, problem: Problem, policy: Any, fallback: Any = None, shield: Shield | None = None
    ) -> Actor:
        """``policy`` is an ``Actor``, a function ``(obs)`` or ``(obs, info)``, or the file of either.

        A model of Stable-Baselines3 may observe the credit of the ``shield``.
        """
        policy = named_function(policy)
        if isinstance(policy, str | os.PathLike):
            policy = _of_model(problem, policy, shield) if is_model(policy) else saved_policy(policy, problem)
        if not isinstance(policy, Actor):
            policy = Controller(problem if self.pure else problem.live, policy, self.on_product, self.pure)
        actor: Actor = policy.on(problem)
        if fallback is not None:
            fallback = Controller(actor.problem, fallback, self.on_product, self.pure, "the fallback")
        return actor.with_fallback(fallback)


def _of_model(problem: Problem, path: PathLike, shield: Shield | None) -> Actor:
    """Its spaces say what it was trained on: the environment, the product, or the shielded product."""
    problem, saved = problem.live, SavedModel(path)
    seen, product, place = saved.model.observation_space, problem.layout.space, f"the model {path}"
    if saved.model.action_space != problem.env.action_space:
        raise InputError(
            f"{place} has the actions {saved.model.action_space}, not {problem.env.action_space}"
        )
    if seen in (problem.env.observation_space, product):
        return Controller(problem, saved, seen == product, place=place)
    if shield is None or seen != with_credit(product, shield):
        raise InputError(
            f"{place} observes {seen}, but the environment gives {problem.env.observation_space}, and its "
            f"product {product}. Give --shield if it was trained under one with budgets. If it was trained "
            "behind wrappers, apply them in a function, and give file.py:function"
        )
    watched = Watched(Controller(problem, saved, True, place=place), shield, shield.new_credit())
    saved.sees = lambda observation: credited(observation, credit_key(product), watched.credit.left)
    return watched
