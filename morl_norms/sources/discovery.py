"""Finding an environment's table, and the reasons of structure for which one cannot be trusted."""

import inspect
from collections.abc import Mapping, Sequence

import gymnasium as gym
import numpy as np

from morl_norms.environment.failures import HiddenState, NoModel, users_code
from morl_norms.environment.making import Env, core, layers
from morl_norms.environment.observations import in_words, key_of
from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Mask
from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms.sources.table import BaseTable
from morl_norms.sources.toy_text import has_toy_text_table, read_toy_text


def as_table(what: str, given: object, action_names: Sequence[str] = ()) -> BaseTable:
    """A table, or a dictionary of the arguments of ``table_from_outcomes``."""
    if isinstance(given, BaseTable):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a table or a dictionary of arrays, got {type(given).__name__}")
    parameters = dict(inspect.signature(table_from_outcomes).parameters)
    del parameters["costs"]  # which the norms' own rules give
    if stray := given.keys() - parameters.keys():
        raise InputError(f"{what}: {unknown('key', min(map(str, stray)), parameters)}")
    if lacking := [key for key, p in parameters.items() if p.default is p.empty and key not in given]:
        raise InputError(f"{what} lacks the keys {lacking}")
    return table_from_outcomes(**{"action_names": action_names, **given})


def _defining(env: Env, name: str) -> list[type]:
    """The classes that implement a method, the most derived first."""
    found = [kind for kind in type(env).__mro__ if name in vars(kind) and kind not in (gym.Env, gym.Wrapper)]
    return [kind for kind in found if not getattr(vars(kind)[name], "__isabstractmethod__", False)]


def is_stock(env: Env) -> bool:
    """Whether the environment steps by code that is known to follow its table."""
    homes = ("gymnasium.envs.toy_text.", "morl_norms_envs.")
    kind = type(core(env))
    return all(
        str(getattr(part, "__module__", "")).startswith(homes) for part in (kind, kind.step, kind.reset)
    )


def has_table(layer: Env) -> bool:
    return hasattr(layer, "tabular_model") or has_toy_text_table(layer)


def why_no_table(env: Env) -> str | None:
    """``None`` if the ``core`` of the environment has a table that is meant for it as it is."""
    inner = core(env)
    described = hasattr(inner, "tabular_model")
    if not has_table(inner):
        if any(map(has_table, layers(inner))):
            return f"the wrapper {type(inner).__name__} may change the steps that the table describes"
        return "the environment has neither tabular_model() nor a toy-text table P"
    if not described and getattr(inner, "fickle_passenger", False):
        return "with fickle_passenger, step() changes the destination in a way that P leaves out"
    for method in ("step", "reset", "action_masks") if described else ("step", "reset"):
        classes = _defining(inner, method)
        authors = _defining(inner, "tabular_model") if described else classes[-1:]
        if method in vars(inner):
            return f"{method}() was replaced on the environment, so its table may not describe it"
        if classes and authors and not issubclass(authors[0], classes[0]):
            return (
                f"{classes[0].__name__} overrides {method}(), so the table of {authors[0].__name__} may not "
                "describe it"
            )
    return None


def read_table(owner: Env, probe: Env, action_names: Sequence[str]) -> BaseTable:
    """The table that a layer has. ``probe`` is a copy of that layer which may be stepped."""
    if hasattr(owner, "tabular_model"):
        with users_code("tabular_model()"):
            given = owner.tabular_model()
        return as_table("tabular_model()", given, action_names)
    with users_code("the environment"):
        return read_toy_text(owner, probe, action_names)


def _reachable(table: BaseTable) -> Mask:
    from scipy import sparse

    n, going, starts = table.n_states, ~table.terminated, np.flatnonzero(table.start)
    tails = np.append(table.outcome_states()[going], np.full(len(starts), n))
    heads = np.append(table.next_state[going], starts)
    graph = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(n + 1, n + 1))
    return np.isin(np.arange(n), sparse.csgraph.breadth_first_order(graph, n, return_predecessors=False))


def check_actions(table: BaseTable, n_actions: int, masked: bool) -> None:
    """A guarantee covers exactly the actions that the learner can take."""
    if not n_actions:
        raise NoModel("the actions are not Discrete")
    if table.action.max() >= n_actions:
        raise InputError(f"the model has action {table.action.max()}, but there are {n_actions} actions")
    counts = np.diff(table.first_choice)
    partial = (counts > 0) & (counts < n_actions)
    if not masked and partial.any() and (partial := partial & _reachable(table)).any():
        state = int(partial.argmax())
        lacking = min(set(range(n_actions)) - set(table.action[table.choices(state)]))
        raise InputError(
            f"the model, state {state}, action {lacking}: it has no outcomes, and the environment has "
            "no action_masks() to rule it out"
        )


def check_observable(table: BaseTable) -> None:
    """A learner that cannot tell two states apart cannot follow a policy that is optimal in the model."""
    if table.observations is None:
        return
    states = np.flatnonzero(np.diff(table.first_choice))
    seen = table.observations
    if isinstance(seen, np.ndarray) and seen.dtype.kind in "biu":
        # Only states whose hashes collide need a closer look.
        hashes = np.zeros(table.n_states, np.int64)
        for column in seen.reshape(table.n_states, -1).T:
            hashes = hashes * 1_000_003 + column.astype(np.int64)
        ordered = np.sort(hashes[states])
        states = states[np.isin(hashes[states], ordered[1:][ordered[1:] == ordered[:-1]])]
    first: dict[object, int] = {}
    for state in states.tolist():
        if (other := first.setdefault(key_of(table.observation(state)), state)) != state:
            raise HiddenState(
                f"the observation hides part of the state: states {other} and {state} both look like "
                f"{in_words(table.observation(state))}"
            )
