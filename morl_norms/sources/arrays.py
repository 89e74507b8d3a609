"""A transition table from dense NumPy arrays or SciPy sparse matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morl_norms.errors import InputError
from morl_norms.planning.model import Mask
from morl_norms.sources.outcomes import numbers, table_from_outcomes
from morl_norms.sources.table import BaseTable

_LAYOUTS = (
    "an array of shape (states, actions, states) or (states * actions, states), dense or sparse, "
    "or a list with one (states, states) matrix per action"
)


def _is_list_of_arrays(given: Any) -> bool:
    return isinstance(given, list | tuple) and any(getattr(part, "ndim", 0) for part in given)


def _check_order(what: str, array: NDArray[Any]) -> None:
    """For an array that may have been given by action or by state, refuse a shape that fits both."""
    square = array.ndim > 1 and array.shape[0] == array.shape[1]
    if square and not np.array_equal(array, array.swapaxes(0, 1), equal_nan=True):
        remedy = (
            "a list of sparse matrices, one per action, or one array of shape (states * actions, states)"
            if array.ndim == 3
            else "one array of shape (states, actions)"
        )
        raise InputError(
            f"the model's {what}: the shape {array.shape} does not tell whether actions or states come "
            f"first; give {remedy}"
        )


def _matrix(what: str, given: Any, by_action: bool = False) -> Any:
    """A dense or sparse array of two dimensions, in which state s and action a share row s * actions + a.

    ``by_action`` says that the transitions came as a list of matrices, whose order ``given`` may follow.
    """
    from scipy import sparse

    if isinstance(given, list | tuple) and any(sparse.issparse(part) for part in given):
        shapes = sorted({np.shape(part) for part in given})
        if shapes != [(shapes[0][:1] * 2)]:
            raise InputError(f"the model's {what} must be {_LAYOUTS}; got matrices of shapes {shapes}")
        stacked = sparse.csr_array(sparse.vstack([sparse.csr_array(part) for part in given]))
        return stacked[np.arange(stacked.shape[0]).reshape(len(given), -1).T.ravel()]
    array = given if sparse.issparse(given) else numbers(what, given)
    listed = _is_list_of_arrays(given)
    if listed or (by_action and array.ndim == 3 and not sparse.issparse(array)):
        _check_order(what, array)
    if listed and array.ndim == 3 and array.shape[0] != array.shape[1] == array.shape[2]:
        array = array.swapaxes(0, 1)
    if array.ndim == 3 and array.shape[0] == array.shape[2] > 0:
        array = array.reshape((-1, array.shape[2]))
    if array.ndim != 2:
        raise InputError(f"the model's {what} must be {_LAYOUTS}; got shape {array.shape}")
    return sparse.csr_array(array) if sparse.issparse(array) else array


def _states(what: str, given: ArrayLike, n_states: int) -> Mask:
    """A set of states, given as their numbers or as one boolean per state."""
    array = np.asarray(sorted(given) if isinstance(given, set | frozenset) else given)
    if array.dtype == np.bool_:
        if array.shape != (n_states,):
            raise InputError(f"the model's {what} needs {n_states} booleans, got shape {array.shape}")
        return array
    if array.squeeze().ndim > 1:  # such as a grid's rows and columns
        raise InputError(f"the model's {what} must list states' numbers, got shape {array.shape}")
    listed = numbers(what, array, np.int32).ravel()
    if (bad := (listed < 0) | (listed >= n_states)).any():
        raise InputError(f"the model's {what} lists state {listed[bad][0]}, but there are {n_states} states")
    chosen = np.zeros(n_states, np.bool_)
    chosen[listed] = True
    if chosen.sum() < len(listed):
        raise InputError(f"the model's {what} lists a state twice; for one flag per state, use booleans")
    return chosen


def table_from_arrays(
    transitions: Any,
    rewards: Any,
    start: int | ArrayLike = 0,
    *,
    terminal: ArrayLike = (),
    masks: ArrayLike | None = None,
    labels: Mapping[str, ArrayLike] | None = None,
    events: Mapping[str, Any] | None = None,
    actions: Sequence[str] = (),
    observations: NDArray[Any] | None = None,
) -> BaseTable:
    """Make the ``model`` of a ``Problem`` from matrices.

    Args:
        transitions: Probabilities, of shape (states, actions, states) or (states * actions, states), dense
            or sparse; or a list with one (states, states) matrix per action.
        rewards: Of shape (states, actions), or laid out like ``transitions``. For a vector reward, a
            mapping from each component's name to such an array.
        start: The first state, or one probability per state.
        terminal: The states whose entry ends the episode, as their numbers or one boolean per state.
        masks: Whether each action is allowed, of shape (states, actions). Masked rows are not read.
        labels: For each label the states where it holds, given like ``terminal``.
        events: For each event whether it happens, laid out like ``rewards``.
        actions: The actions' names.
        observations: What the agent sees in each state. By default, the state's number.
    """
    from scipy import sparse

    chances = sparse.coo_array(_matrix("transitions", transitions))
    n_pairs, n_states = chances.shape
    if not n_pairs or not n_states or n_pairs % n_states:
        raise InputError(f"the model's transitions must be {_LAYOUTS}; got shape {chances.shape}")
    n_actions = n_pairs // n_states
    if actions and len(actions) != n_actions:
        raise InputError(f"the model has {n_actions} actions, but their names are {list(actions)}")
    allowed = np.ones((n_states, n_actions), np.bool_) if masks is None else numbers("masks", masks, np.bool_)
    if allowed.shape != (n_states, n_actions):
        raise InputError(f"the model's masks need the shape {(n_states, n_actions)}, got {allowed.shape}")
    if _is_list_of_arrays(masks):
        _check_order("masks", allowed)
    ends = _states("terminal", terminal, n_states)
    allowed = (allowed & ~ends[:, None]).ravel()

    # An allowed row of zeros gets one impossible outcome, so that its sum is refused like any other.
    empty = np.flatnonzero(allowed & (np.bincount(chances.row, minlength=n_pairs) == 0))
    read = allowed[chances.row]
    pair = np.concatenate((chances.row[read], empty))
    next_state = np.concatenate((chances.col[read], np.zeros_like(empty)))

    def per_outcome(what: str, given: Any) -> NDArray[Any]:
        matrix = _matrix(what, given, _is_list_of_arrays(transitions))
        if matrix.shape == (n_states, n_actions):
            return matrix[pair // n_actions, pair % n_actions]
        if matrix.shape == chances.shape:
            return matrix[pair, next_state]
        raise InputError(
            f"the model's {what} must have the shape {(n_states, n_actions)} or that of the transitions, "
            f"got {matrix.shape}"
        )

    if isinstance(start, int | np.integer):
        start = _states("start", np.array([start]), n_states)
    if (first := numbers("start", start)).shape != (n_states,):
        raise InputError(
            f"the model's start needs {n_states} probabilities, or one state; got shape {first.shape}"
        )
    components = rewards if isinstance(rewards, Mapping) and rewards else {"task": rewards}
    return table_from_outcomes(
        state=pair // n_actions,
        action=pair % n_actions,
        next_state=next_state,
        probability=np.concatenate((chances.data[read], np.zeros(len(empty)))),
        reward=np.column_stack([per_outcome("rewards", part) for part in components.values()]),
        terminated=ends[next_state],
        start=first,
        labels={name: _states(f"label {name!r}", at, n_states) for name, at in (labels or {}).items()},
        events={name: per_outcome(f"event {name!r}", at) for name, at in (events or {}).items()},
        observations=observations,
        action_names=actions,
        reward_names=tuple(components),
    )
