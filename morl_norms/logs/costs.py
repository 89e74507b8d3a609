"""The costs of logged steps. One that the log does not tell is refused, since it would pass for none."""

import numpy as np

from morl_norms.environment.atoms import VARIABLES
from morl_norms.environment.costs import Meter
from morl_norms.errors import InputError
from morl_norms.logs import values
from morl_norms.logs.columns import Cells, Column
from morl_norms.logs.episodes import Steps
from morl_norms.logs.expressions import Variables, numbers
from morl_norms.logs.grouping import Array
from morl_norms.logs.keys import Keys
from morl_norms.logs.places import Places
from morl_norms.problem import Problem


def sizes_of(problem: Problem, keys: Keys, steps: Steps, action: Array) -> dict[str, Array]:
    """Each norm's cost on each step. ``action`` is the one carried out, counted from 0, or -1."""
    meters = {name: problem.observer.meters[name] for name in problem.rulebook.costs}
    read = {variable for meter in meters.values() for variable in meter.reads}
    variables = {name: _variable(name, problem, keys, steps, action) for name in read}
    sizes = {name: _measured(meter, variables, keys, steps.places) for name, meter in meters.items()}
    for name, meter in meters.items():
        if "info" in meter.reads:
            _check_final_rows(
                meter, {**variables, "info": steps.closing_info}, keys, steps.places, sizes[name]
            )
    return sizes


def _variable(name: str, problem: Problem, keys: Keys, steps: Steps, action: Array) -> Column:
    """As the live product gives it to a cost."""
    observer, places = problem.observer, steps.places
    if name == "info":
        return steps.info
    if name == "reward":
        return values.rewards(problem, steps.reward, places)
    if name == "action" and observer.n_actions:
        return Cells.of(np.arange(observer.n_actions) + observer.first_action).take(action)
    if name == "action":
        return values.actions(problem, keys, steps.action, places)
    states = steps.before if name == "obs" else steps.after
    return values.own(problem, values.observations(problem, states.obs, places))


def _measured(meter: Meter, variables: Variables, keys: Keys, places: Places) -> Array:
    """The meter itself reads the steps on which whole columns give no sound size, so its errors are ours."""
    if isinstance(meter.rule, str):
        sizes, doubts = numbers(meter.rule, variables)
        codes = [doubts, np.where(sizes < 0, np.arange(len(sizes)) + 1, 0)]
        rows = np.flatnonzero(np.any(codes, axis=0))
    else:
        sizes, rows = np.zeros(len(places)), np.arange(len(places))
        codes = [column.codes() for column in variables.values()]

    found, group = places.take(rows).by_group(
        lambda at: _size(meter, variables, keys, rows[at]), *(each[rows] for each in codes)
    )
    sizes[rows] = np.array(found)[group]
    return sizes + 0.0


def _size(meter: Meter, variables: Variables, keys: Keys, row: int) -> float:
    given = {name: column.at(row) for name, column in variables.items()}
    given["info"] = values.info(keys, given.get("info"), "info")
    return meter(tuple(values.or_unlogged(name, given.get(name)) for name in VARIABLES["events"]))


def _check_final_rows(meter: Meter, variables: Variables, keys: Keys, places: Places, sizes: Array) -> None:
    """A row for a final state is no step, so a cost of its own would be lost."""
    for row in np.flatnonzero(variables["info"].filled).tolist():
        try:
            size = _size(meter, variables, keys, row)
        except InputError:  # it has none
            continue
        if size not in (0, sizes[row]):
            raise InputError(
                f"{places[row]}: {meter.place}: the row after this one is a final state and no step, but has "
                f"a cost of {size:g}; put each cost on the row of its step, with the action"
            )
