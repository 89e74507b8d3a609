"""The product as a live environment, with or without a shield."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from morl_norms.files import PathLike
from morl_norms.problem import Numbers, Problem
from morl_norms.problem import make as unshielded
from morl_norms.product.live import ProductEnv

if TYPE_CHECKING:
    from morl_norms.learning.shields.shield import Shield


def make(
    problem: Problem,
    weights: Numbers | PathLike | None = None,
    *,
    render_mode: str | None = None,
    shield: bool | Shield | PathLike | None = False,
) -> ProductEnv:
    """The product of a problem's environment and norms, live, on a copy of the environment.

    Its reward is a vector, as in MO-Gymnasium. Given penalty ``weights``, it is the one number
    ``task - Σ weight · count``, for any RL library. Under a ``shield``, which is ``True``, a ``Shield`` or
    its file, ``action_masks()`` has only the actions that comply, and another is replaced.
    """
    if shield is False or shield is None:
        return unshielded(problem, weights, render_mode=render_mode)
    from morl_norms.commands.shield import shield_for
    from morl_norms.learning.shields.live import ShieldedEnv

    found = shield_for(problem, shield)
    env = ShieldedEnv(unshielded(found.problem, weights, render_mode=render_mode), found)
    assert env.spec is not None
    env.spec = replace(env.spec, entry_point=partial(make, found.problem, weights, shield=found))
    return env
