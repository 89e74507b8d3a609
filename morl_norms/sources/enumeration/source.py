"""From a simulator to its table."""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from morl_norms.environment.making import Env, limit_wrappers
from morl_norms.environment.observer import Observer
from morl_norms.norms.costs import apart
from morl_norms.sources.agreement import MOST_STEPS, check_agreement
from morl_norms.sources.enumeration.merging import Merged, merged, merged_up_to
from morl_norms.sources.enumeration.script import Guessing, Script
from morl_norms.sources.enumeration.search import Reach, Search
from morl_norms.sources.enumeration.snapshots import Afresh, Declared, Roles, Simulator
from morl_norms.sources.enumeration.takeover import Takeover, left_as_they_were
from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms.sources.table import BaseTable


@dataclass(frozen=True)
class Enumerated:
    table: BaseTable
    missing: dict[str, str]
    """For each label that the table lacks, the reason."""
    clock: int | None
    """The step at which the environment truncates by itself."""
    runs: int


def enumerated(env: Env, observer: Observer, declared: Declared, reach: Reach) -> Enumerated:
    """Its table, checked against real steps, or ``NoModel`` with the cause."""
    roles, met = Roles(), dict[int, Any]()

    def searched(kind: type[Script], job: Callable[[Search], None]) -> Search:
        while True:
            with suppress(Afresh), Takeover(script := kind(), met) as takeover:
                simulator = Simulator(env, takeover, roles, observer.functions, declared, reach.steps)
                job(search := Search(simulator, script, observer, reach))
                return search

    with _without_collection(), left_as_they_were():
        searched(Guessing, Search.pilot)
        search = searched(Script, lambda search: search.run(partial(merged_up_to, search)))
        states = merged(search)
    missing = {
        name: f"the label {name!r} differs between states that look the same, so an agent could not see it; "
        "make it an event, or add it to the observation"
        for name in states.varying
    }
    table, steps = _table(states, observer, missing), search.clock.limit or reach.steps
    with left_as_they_were(met.values()):
        # The chances are known, so the walk is only for what the user declared, or what escaped all notice.
        seen = check_agreement(
            env, table, observer, False, MOST_STEPS // (1 if declared.summaries else 10), steps
        )
    own = None if seen in [limit for _, limit in limit_wrappers(env)] else seen
    return Enumerated(table, missing, search.clock.limit or own, search.runs)


@contextmanager
def _without_collection() -> Iterator[None]:
    """The collector would go through all snapshots again and again. The search collects what is young."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _table(states: Merged, observer: Observer, missing: Collection[str]) -> BaseTable:
    search, start = states.search, np.zeros(len(states.views))
    start[list(states.start)] = list(states.start.values())
    # The horizon ends an episode before it acts in one of these, but a table needs actions in every state.
    for state in (unfinished := states.unfinished):
        states.record(state, {(action, 0, state): 1.0 for action in range(observer.n_actions)})
    effect, target, action = (np.asarray(each) for each in (states.effect, states.target, states.action))
    views = [search.views[view] for view in states.views]
    rewards, events, carried_out = zip(*search.effects, strict=True)
    events, costs = zip(*map(apart, events), strict=True)
    labels = {*observer.reported["labels"], *observer.rules["labels"].names}.union(
        *{view.labels for view in search.views}
    )
    happening = {*observer.reported["events"], *observer.rules["events"].names}.union(*events)
    labels |= observer.loose - happening
    carried = np.array(carried_out, np.int32)[effect]
    table = table_from_outcomes(
        state=states.source,
        action=action,
        next_state=target,
        probability=states.chance,
        reward=np.array(rewards)[effect],
        terminated=np.frombuffer(states.ended, np.bool_)[target],
        start=start,
        labels={
            name: [name in view.labels for view in views] for name in sorted(labels) if name not in missing
        },
        events={name: np.array([name in each for each in events])[effect] for name in sorted(happening)},
        costs={name: np.array([each[name] for each in costs])[effect] for name in observer.costs},
        observations=_stacked([search.observations[view.observation] for view in views]),
        carried_out=None if np.array_equal(carried, action) else carried,
        action_names=observer.action_names,
    )
    return replace(table, horizon=states.steps if states.by_step or unfinished else None)


def _stacked(observations: list[Any]) -> Any:
    kinds = {
        (np.shape(each), np.asarray(each).dtype.kind)
        if isinstance(each, int | np.integer | np.ndarray)
        else None
        for each in observations
    }
    return np.array(observations) if len(kinds) == 1 and None not in kinds else observations
