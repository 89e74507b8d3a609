"""Whether earlier experience may be used for a problem, and how that problem reads it."""

import json
import math
from dataclasses import replace
from functools import partial

import numpy as np

from morl_norms.changes.edits import in_words, steady
from morl_norms.changes.fingerprint import differences
from morl_norms.environment.making import Env, time_limit
from morl_norms.errors import InputError
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.spot_check import SpotCheck
from morl_norms.learning.saved import identity
from morl_norms.problem import Problem
from morl_norms.sources.labelling import labelled

_CERTAIN = {"arguments", "wrappers"}
"""Places that no step changes."""


def _another(reason: str) -> InputError:
    return InputError(f"the experience comes from another environment: {reason}. Gather it anew")


def suspects(saved: str, now: str) -> set[str]:
    """The places in which two results of ``identity.dynamics`` differ."""
    return (
        differences(*(json.loads(each)["places"] for each in (saved, now))) if _has_places(saved) else set()
    )


def _has_places(dynamics: str) -> bool:
    """Format 1 has a digest of byte code instead, so that only behaviour can be checked."""
    return dynamics.startswith("{")


def edited(places: set[str], now: str, problem: Problem, env: Env) -> tuple[set[str], int]:
    """Those of the places that are settings, and the steps taken to tell.

    Whatever changes as the copy ``env`` is stepped, or from one new environment to the next, is no setting.
    """
    if not places or places & _CERTAIN:
        return places & _CERTAIN, 0
    return steady(env, places, json.loads(now)["places"], partial(identity.places, problem))


def adapted(experience: Experience, problem: Problem) -> Experience:
    """The same steps as ``problem`` reads them, with any changed labels and events worked out anew."""
    shape = experience.states.allowed.shape[1], experience.reward.shape[1]
    if shape != (problem.observer.n_actions, len(problem.base.reward_names)):
        raise _another("it has other actions, or a reward with other components")
    saved, now = experience.environment, identity.dynamics(problem)
    if (places := suspects(saved, now)) & _CERTAIN:
        raise _another("it has another class, other spaces, arguments or wrappers, or another state function")
    of_atoms = {place for place in places if place.partition(".")[0].rstrip("?") == "atoms"}
    if anew := _relabelled(experience, problem, bool(of_atoms)):
        experience, places = anew, places - of_atoms

    def compare(env: Env) -> int:
        check = SpotCheck(experience, problem, env)
        reason = check.contradiction()
        edits, steps = edited(places, now, problem, env)
        if edits or reason:
            raise _another(f"{in_words(edits)} was changed" if edits else str(reason))
        return check.moves + steps

    steps = problem.base.probed(compare)
    # Where episodes were cut short then, longer ones may go on.
    limit = json.loads(saved)["time_limit"] if _has_places(saved) else None
    longest, horizon = experience.horizon or limit, problem.effective_horizon
    if longest and (horizon or time_limit(problem.env) or math.inf) > longest:
        experience = replace(experience, horizon=horizon, truncated=0 * experience.truncated)
    return replace(experience, environment=now, atoms=identity.recorded(problem), check_steps=steps)


def _relabelled(experience: Experience, problem: Problem, suspect: bool) -> Experience | None:
    """The experience with the problem's labels and events, or ``None`` if it is to keep its own."""
    observer, version = problem.observer, 2 if _has_places(experience.environment) else 1
    changed = identity.differs(identity.recorded, experience.atoms, version, problem)
    changed |= experience.costs.keys() != observer.costs.keys()
    # A function may read anything, so it is run again wherever it can be.
    if not changed and not observer.functions:
        return None
    missing = {"": "the state function has merged the observations"}
    if observer.state is None:
        table = experience.table(problem)
        real = np.isin(table.outcome_states(), experience.state)
        own = {
            kind: {name: at for name, at in getattr(table, kind).items() if name in names}
            for kind, names in observer.reported.items()
        }
        table = replace(table, labels=own["labels"], events=own["events"])
        table, missing = labelled(table, observer, problem.env.observation_space, real)
    if missing and changed:
        reason = next(iter(missing.values()))
        raise InputError(
            f"the experience has other labels or events, or other costs, and cannot be read anew: {reason}"
        )
    if missing:
        return None
    states = replace(experience.states, labels=table.labels)
    events = {name: at[real] for name, at in table.events.items()}
    costs = {name: sizes[real] for name, sizes in table.costs.items()}
    anew = replace(experience, states=states, events=events, costs=costs)
    # A name that the same functions give nowhere came from ``info``. The walk will check it.
    return anew if changed or suspect or _held(experience) <= _held(anew) else None


def _held(experience: Experience) -> set[str]:
    return {name for name, at in {**experience.states.labels, **experience.events}.items() if at.any()}
