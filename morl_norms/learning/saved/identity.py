"""Fingerprints, by which a policy or some experience is known to belong to a problem."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from morl_norms.changes.edits import Places
from morl_norms.changes.fingerprint import Digest, Inventory, described
from morl_norms.changes.syntax import syntax_of
from morl_norms.environment.making import Env, core, layers, package_of, shortest, time_limit
from morl_norms.environment.observer import Observer
from morl_norms.environment.user_files import FileFunction
from morl_norms.errors import InputError
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.states import States
from morl_norms.problem import Problem
from morl_norms.sources.labelling import labelled
from morl_norms.sources.outcomes import table_from_outcomes

_digest = Digest()


class _Sourceless(Digest):
    def syntax(self, function: FunctionType) -> None:
        return None


def _twofold(*things: Any) -> str:
    """With and without source, since a function may have one in one process and none in the next."""
    return " ".join(dict.fromkeys([_digest(*things), _Sourceless()(*things)]))


class _Format1(Digest):
    """Files of format 1 have the same digests of values, and digests of code that cannot be made again."""

    has_code = False

    def other(self, thing: Any, depth: int) -> Any:
        self.has_code |= isinstance(thing, FunctionType | MethodType | FileFunction)
        return super().other(thing, depth)


def environment(problem: Problem, digest: Callable[..., str] = _twofold) -> str:
    """Of the environment's class, arguments and spaces, and the ``state`` function."""
    env = problem.env
    spec = env.unwrapped.spec
    arguments = {key: value for key, value in (spec.kwargs if spec else {}).items() if key != "render_mode"}
    spaces = [described(env.observation_space), described(env.action_space)]
    table = problem.model if problem.base.given is None else None
    return digest(type(env.unwrapped).__name__, arguments, spaces, problem.state, table)


def _atoms(problem: Problem, costs: Mapping[str, Any], digest: Callable[..., str]) -> str:
    read = problem.observer.atoms, problem.labels, problem.events
    return digest(*read, costs) if costs else digest(*read)


def atoms(problem: Problem, digest: Callable[..., str] = _twofold) -> str:
    """Of the labels and events, and of the norms' costs."""
    return _atoms(problem, problem.rulebook.costs, digest)


def recorded(problem: Problem, digest: Callable[..., str] = _twofold) -> str:
    """The same for experience, which also has the costs of a problem that this one was made from."""
    return _atoms(problem, problem.observer.costs, digest)


def differs(part: Any, saved: str, version: int, problem: Problem) -> bool:
    """Whether a saved fingerprint of the ``environment`` or the ``atoms`` shows another problem."""
    if version > 1:
        now = part(problem)
        return now != saved and now not in saved.split() and saved not in now.split()
    return part(problem, digest := _Format1()) != saved and not digest.has_code


def _only_watches(layer: Any) -> bool:
    """Whether this is a wrapper that may count or log steps, but hands them on as they are."""
    if layer is layer.unwrapped or hasattr(layer, "action_masks") or {"step", "reset"} & vars(layer).keys():
        return False
    found = [
        syntax_of(m) if isinstance(m, FunctionType) else None for m in (type(layer).step, type(layer).reset)
    ]
    return all(syntax and syntax.forwards for syntax in found)


def places(problem: Problem, env: Env) -> Places:
    """The inventory of a copy of the problem's environment, and of the functions that read its steps."""
    acting = [each for each in layers(env) if core(each) is each and not _only_watches(each)]
    roots: dict[str, Any] = {}
    for layer in acting:
        name = type(layer).__name__
        # Our own stand-ins declare all that they depend on, to ``environment``.
        roots[f"{name} {len(roots)}" if name in roots else name] = (
            None if package_of(layer) == "morl_norms" else layer
        )
    others = [each for each in (*layers(env), *layers(problem.env)) if not any(each is own for own in acting)]
    own = Inventory({**roots, "wrappers": " ".join(roots), "state": problem.state}, others).places
    reading = Inventory({"atoms": problem.observer.functions}, [*others, *acting]).places
    return {**own, **reading, "arguments": environment(problem)}


def dynamics(problem: Problem) -> str:
    """All that experience depends on, as JSON. A seeded reset puts a used environment back as if new."""

    def after_reset(env: Env) -> Places:
        env.reset(seed=0)
        return places(problem, env)

    return json.dumps({"places": problem.base.probed(after_reset), "time_limit": time_limit(problem.env)})


def _monitors(problem: Problem, *more: Any) -> str:
    book = problem.rulebook
    return _digest(book.names, book.atoms, tuple(book.circuit), *more)


def fingerprints_of(problem: Problem) -> dict[str, Any]:
    return {
        "name": problem.name,
        "environment": environment(problem),
        "atoms": atoms(problem),
        "monitors": _monitors(problem),
        "horizon": problem.effective_horizon,
        "time_limit": problem.time_limit,
    }


def _saved_horizons(
    header: Mapping[str, Any], problem: Problem, horizons: list[int | None]
) -> list[int | None]:
    """Those of the ``horizons`` with which the problem has the file's monitors and horizon."""
    if header.get("version") == 1:
        return [each for each in horizons if _monitors(problem, each) == header["monitors"]]
    return [
        each for each in horizons if (_monitors(problem), each) == (header["monitors"], header["horizon"])
    ]


def _other_labels(states: States, problem: Problem) -> bool:
    """Whether the problem's functions put labels elsewhere, as far as observations alone can tell."""
    if not problem.observer.functions or problem.state is not None or not len(states):
        return False
    rows, ones = np.arange(len(states)), np.ones(len(states))
    observer = Observer(problem.env, actions=problem.actions, labels=problem.labels, atoms=problem.atoms)
    table = table_from_outcomes(
        state=rows,
        action=0 * rows,
        next_state=rows,
        probability=ones,
        reward=ones,
        terminated=ones > 0,
        start=ones / len(rows),
        observations=list(states.each_key()),
    )
    try:
        now = labelled(table, observer, problem.env.observation_space)[0].labels
    except ValueError, TypeError:  # the keys cannot be turned back into observations
        return False
    # A name that the functions give nowhere may come from ``info``.
    return any(at.any() and not np.array_equal(at, states.labels.get(name, at)) for name, at in now.items())


def _refusal(what: str, header: Mapping[str, Any], difference: str) -> InputError:
    return InputError(f"{what} was trained for another problem ({header['name']!r}), which has {difference}")


def trained_for(
    what: str, header: Mapping[str, Any], problem: Problem, states: States | None = None
) -> Problem:
    """The problem as a policy with this header, and these ``states``, knows it. Any other is refused.

    Unless the problem sets a ``horizon``, the policy may have the time limit for one, or none.
    """
    version = header.get("version", archive.VERSION)
    other_actions = states is not None and states.allowed.shape[1] != problem.observer.n_actions
    if other_actions or differs(environment, header["environment"], version, problem):
        raise _refusal(what, header, "another environment, other arguments or another state function")
    if differs(atoms, header["atoms"], version, problem) or (states and _other_labels(states, problem)):
        raise _refusal(what, header, "other labels or events, or other costs")
    horizons = [problem.effective_horizon]
    if problem.horizon is None:
        horizons += [problem.time_limit, None]
    if header.get("time_limit") and not problem.has_model:  # so only samples can find its clock
        horizons.append(shortest(problem.horizon, problem.time_limit or header["time_limit"]))
    if not (fitting := _saved_horizons(header, problem, horizons)):
        norms = [replace(each, restarts=False) if each.for_ else each for each in problem.rulebook.norms]
        if _saved_horizons(header, problem.replace(norms=norms), horizons):
            names = ", ".join(
                repr(each.name) for each in problem.rulebook.norms if each.for_ and each.duty.restarts
            )
            raise _refusal(
                what,
                header,
                f"a `for` that keeps its first clock; set `restarts = false` on {names}, or train anew",
            )
        raise _refusal(what, header, "other norms, another order of them, another task or another horizon")
    return problem if fitting[0] == problem.effective_horizon else problem.with_horizon(fitting[0])


def check_fingerprints(what: str, fingerprints: Mapping[str, Any], problem: Problem) -> None:
    if trained_for(what, fingerprints, problem) is not problem:
        raise _refusal(what, fingerprints, "another horizon")
