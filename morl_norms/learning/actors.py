"""Whatever users give for a policy, as an ``Actor``."""

import os
from dataclasses import dataclass
from typing import Any

from morl_norms.learning.deep.policy import CHECKPOINT, KIND, DeepPolicy
from morl_norms.learning.policies.controllers import Controller
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.saved.archive import holds
from morl_norms.problem import Problem


@dataclass(frozen=True)
class Functions:
    """How the user's own functions are called, as a policy or as its fallback."""

    on_product: bool = False
    pure: bool = False

    def actor(self, problem: Problem, policy: Any, fallback: Any = None) -> Actor:
        """``policy`` is an ``Actor``, the file of one, or a function ``(obs)`` or ``(obs, info)``."""
        if isinstance(policy, str | os.PathLike):
            is_deep = holds(policy, KIND) or holds(policy, CHECKPOINT)
            policy = (DeepPolicy if is_deep else Policy).load(policy, problem)
        if not isinstance(policy, Actor):
            policy = Controller(problem if self.pure else problem.live, policy, self.on_product, self.pure)
        actor: Actor = policy.on(problem)
        if fallback is not None:
            fallback = Controller(actor.problem, fallback, self.on_product, self.pure, "the fallback")
        return actor.with_fallback(fallback)
