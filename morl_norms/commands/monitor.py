"""Looking at the norms' monitors, and running them over logged episodes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from morl_norms.checks import name_list, optional_whole
from morl_norms.commands.arguments import configured, of_one_agent, only_for
from morl_norms.commands.outputs import check_outputs
from morl_norms.environment.atoms import Rules
from morl_norms.errors import InputError, unknown
from morl_norms.files import PathLike, replacing
from morl_norms.logs.audit import Audit, audit
from morl_norms.logs.formats.choice import Log
from morl_norms.logs.standalone import without_environment
from morl_norms.norms import Norm, Permission
from morl_norms.norms.overview import Overview
from morl_norms.norms.parsing import normal
from morl_norms.problem import Problem
from morl_norms.problem_file import load_norms

_IN_A_TABLE, _IN_A_PICTURE = 50, 6


def monitor(
    problem: Problem | PathLike | Sequence[Norm | Permission],
    log: Log | None = None,
    *,
    guarantee: str | None = None,
    at_most: Mapping[str, float] | None = None,
    slack: float | None = None,
    norm: str | None = None,
    order: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] = (),
    dot: PathLike | None = None,
    plot: PathLike | None = None,
    states: int | None = None,
    atoms: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    labels: Rules | Sequence[str] = None,
    events: Rules | Sequence[str] = None,
) -> Overview | Audit:
    """The norms' automata or, given a ``log`` of episodes, each violation in it.

    Args:
        problem: A problem; or its file, which needs no environment; or a list of norms.
        log: A file of CSV, JSON lines, Parquet, HDF5 or npz, with one row for each step; a list of
            dictionaries, a dictionary of arrays or a data frame; or a Minari dataset or its folder.
        norm: The one norm to show or check, or ``task`` for the task machine.
        order: Another priority order, highest first.
        columns: The log's key for each field or atom that it names otherwise, as in ``{"obs": "pos"}``.
        ignore: The log's keys that have no bearing on the norms, as a list or parted by commas. A key that
            is not understood is otherwise refused if it could change the counts.
        dot: A file for the state diagrams, in Graphviz's language.
        plot: A file for them as PNG, SVG or PDF.
        states: How many states of each automaton to show: by default 50 in a table, and 6 in a picture.
        atoms: With a list of norms, the names that they may read, as in a ``Problem``.
        actions: With a list of norms, the actions' names.
        labels: With a list of norms, the labels as in a ``Problem``, or a list of their names.
        events: With a list of norms, the events, given like ``labels``.

    Examples:
        >>> import morl_norms
        >>> fell = [{"obs": 4, "action": "right", "next_obs": 5, "terminated": True}]
        >>> morl_norms.monitor(morl_norms.load("lake-stalls"), fell).ok
        False
    """
    given = _problem(problem, atoms=atoms, actions=actions, labels=labels, events=events)
    problem = of_one_agent(configured(given, at_most, guarantee=guarantee, slack=slack))
    if order is not None:
        problem = problem.reordered(order)
    book = problem.rulebook
    states = optional_whole("states", states)
    ignored = name_list("ignore", ignore.split(",") if isinstance(ignore, str) else ignore)
    monitors = dict(book.monitors) | ({"task": book.task.monitor} if book.task and log is None else {})
    if not monitors:
        raise InputError(f"the problem {problem.name!r} has no norm")
    if norm is not None:
        chosen = {name: each for name, each in monitors.items() if normal(name) == normal(str(norm))}
        if not chosen:
            raise InputError(unknown("norm", str(norm), monitors))
        monitors = chosen
    check_outputs(problem, log, dot=dot, plot=plot)
    overview = Overview(monitors, {each.name: each for each in book.norms}, states or _IN_A_TABLE)
    result = overview if log is None else audit(problem, log, tuple(monitors), _columns(columns), ignored)
    if dot is not None:
        with replacing(dot) as draft:
            draft.write_text(overview.dot, encoding="utf-8")
    if plot is not None:
        from morl_norms.reporting import plots

        plots.save(plots.plot_monitors(monitors, max_states=states or _IN_A_PICTURE), plot)
    return result


def _problem(given: Any, **reading: Any) -> Any:
    if isinstance(given, list | tuple):
        return without_environment(given, **reading)
    only_for("a list of norms, since a problem has its own", **reading)
    return load_norms(given) if isinstance(given, str | os.PathLike) else given


def _columns(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"columns must be a dictionary such as {{'obs': 'state'}}, got {given!r}")
    return {str(meaning).strip(): str(key).strip() for meaning, key in (given or {}).items()}
