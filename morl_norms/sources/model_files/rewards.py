"""A file's reward structures as the task and as events. Both have a value for each choice."""

import operator
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from morl_norms.checks import name_list
from morl_norms.errors import InputError, located, unknown
from morl_norms.planning.accuracy import NEGLIGIBLE
from morl_norms.planning.model import Floats, Mask
from morl_norms.sources.model_files.built import Built

_NUMBER = r"\d*\.?\d+(?:[eE][-+]?\d+)?"
_TERM = rf"\s*([-+])\s*(?:({_NUMBER})\s*\*\s*)?(\w+)\s*"
_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


def _why_unpaid(built: Built, name: str) -> str | None:
    if name not in built.unpaid:
        return None
    return (
        f"{name!r} has a state reward in the deadlock {built.describe(built.unpaid[name])}, which PRISM pays "
        "for ever and Storm never; give that state a command, or use a label or an action reward"
    )


def _terms(built: Built, text: Any) -> list[tuple[float, str]]:
    """The factors and structures of a sum such as ``gold - 0.5 * time``."""
    terms = [("+", "", text)]
    if not isinstance(text, str) or text not in built.rewards:
        signed = text if str(text).lstrip().startswith(("+", "-")) else f"+{text}"
        if not isinstance(text, str) or not re.fullmatch(f"(?:{_TERM})+", signed):
            raise InputError(f'expected reward structures, such as "gold" or "gold - 2 * time", got {text!r}')
        terms = re.findall(_TERM, signed)
    for _, _, name in terms:
        if name not in built.rewards:
            raise InputError(unknown("reward structure", name, built.rewards))
        if reason := _why_unpaid(built, name):
            raise InputError(reason)
    return [(float(sign + (factor or "1")), name) for sign, factor, name in terms]


def _sum(built: Built, terms: list[tuple[float, str]]) -> Floats:
    return np.sum([factor * built.rewards[name] for factor, name in terms], axis=0) + 0.0


def task(built: Built, reward: Any) -> dict[str, Floats]:
    """The components of the task's reward."""
    if reward is None:
        if built.rewards:
            raise InputError(
                f"reward must say what the agent maximises; the file has {', '.join(built.rewards)}. "
                f'For a cost, write "-{min(built.rewards)}"'
            )
        return {"task": np.zeros(len(built.owner))}
    if isinstance(reward, list | tuple):
        reward = {name: name for name in name_list("reward", reward)}
    parts = reward if isinstance(reward, Mapping) and reward else {"task": reward}
    with located("reward"):
        return {name: _sum(built, _terms(built, text)) for name, text in parts.items()}


def _why_averaged(built: Built, name: str) -> str | None:
    if name not in built.averaged:
        return None
    return f"{name!r} depends on a step's outcome, and Storm keeps only its mean; use a label instead"


def why_no_event(built: Built, name: str, used: Mask) -> str | None:
    """An event happens or does not, so a structure is one only if the ``used`` choices pay 0 or 1."""
    if reason := _why_unpaid(built, name) or _why_averaged(built, name):
        return reason
    paid = built.rewards[name][used]
    if not (other := paid[(paid != 0) & (paid != 1)]).size:
        return None
    return (
        f"the reward structure {name!r} pays {other[0]:g}, and only one of 0s and 1s is an event; "
        f'say when it happens in the model\'s events, such as events = {{ {name} = "{name} > 0" }}'
    )


def _event(built: Built, text: Any) -> Mask:
    match = (
        re.fullmatch(rf"(.+?)({'|'.join(_TESTS)})\s*(-?{_NUMBER})\s*", text)
        if isinstance(text, str)
        else None
    )
    if not match:
        raise InputError(f'expected a comparison with a number, such as "lost > 0", got {text!r}')
    terms, bound = _terms(built, match[1].strip()), float(match[3])
    for _, name in terms:
        if reason := _why_averaged(built, name):
            raise InputError(reason)
    # Rewards of 0.1 and 0.2 together are not above 0.3.
    gap = _sum(built, terms) - bound
    size = np.sum([np.abs(factor * built.rewards[name]) for factor, name in terms], axis=0)
    happens: Mask = _TESTS[match[2]](np.where(np.abs(gap) <= NEGLIGIBLE * size, 0, gap), 0)
    return happens


def declared_events(built: Built, events: Any) -> dict[str, Mask]:
    if not isinstance(events, Mapping):
        raise InputError(f'events must be a table, such as {{ losing = "lost > 0" }}, got {events!r}')
    found = {}
    for name, text in zip(name_list("events", list(events)), events.values(), strict=True):
        with located(f"event {name!r}"):
            found[name] = _event(built, text)
    return found
