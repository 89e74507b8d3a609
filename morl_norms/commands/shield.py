"""Making a shield, putting one on the live product, and exporting it or a policy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from morl_norms.commands.arguments import configured, of_one_agent
from morl_norms.commands.outputs import check_outputs
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.actors import saved_policy
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.policy import Policy
from morl_norms.learning.samples.gathering import Sampling, Source
from morl_norms.learning.saved.archive import holds
from morl_norms.learning.shields.shield import KIND, Shield
from morl_norms.problem import Problem
from morl_norms.result import Result
from morl_norms.tradeoffs.shielding import find_shield


def shield(
    problem: Problem,
    *,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    out: PathLike | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    experience: Source = None,
    episodes: int | None = None,
) -> Shield:
    """What keeps any controller to the fewest violations, or within the budgets. It is saved to ``out``.

    The other keywords are those of ``weights``.

    Examples:
        >>> import morl_norms
        >>> morl_norms.shield(morl_norms.load("pacifist")).bound
        {'negotiate': 0.0, 'avoid_danger': 2.0}
    """
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, slack=slack))
    sampling = Sampling(method, steps, seed, experience, episodes)
    check_outputs(problem, out=out, experience=experience)
    found = find_shield(problem, sampling)
    if out is not None:
        found.save(out)
    return replace(found, out=out)


def shield_for(problem: Any, given: Any, seed: int = 0) -> Shield:
    """What the keyword ``shield`` asks for: a new one, the one given, or the one in a file."""
    if not isinstance(problem := configured(problem), Problem):
        raise InputError("a shield is for one agent; problem.given(agent, policies) is one agent's problem")
    if given is True:
        return shield(problem, seed=seed)
    if isinstance(given, str | os.PathLike):
        return Shield.load(given, problem)
    if not isinstance(given, Shield):
        raise InputError(f"shield must be True, False, a Shield or its file, got {given!r}")
    return given.on(problem)


@dataclass(frozen=True, repr=False)
class Export(Result):
    """The result of ``export``."""

    out: PathLike
    """The file that was written."""


def export(
    problem: Problem,
    saved: Policy | DeepPolicy | Shield | PathLike,
    *,
    out: PathLike,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
) -> Export:
    """Write a policy or shield, or its file, for a machine with only NumPy; a deep policy also as ONNX."""
    problem = of_one_agent(configured(problem, at_most, guarantee=guarantee, slack=slack))
    check_outputs(problem, saved, out=out)
    if isinstance(saved, str | os.PathLike):
        saved = Shield.load(saved, problem) if holds(saved, KIND) else saved_policy(saved, problem)
    elif isinstance(saved, Policy | DeepPolicy | Shield):
        saved = saved.on(problem)
    else:
        raise InputError(f"only a policy or a shield can be exported, got {saved!r}")
    saved.export(out)
    return Export(out)
