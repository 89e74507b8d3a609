"""Where the reader of an exported file gets its labels and events.

An atom is *listed* if a table says where it holds. That takes a model, or a label that depends on the
observation alone. Any other is *told*: by the environment in ``info``, or by a function that the user gives.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from morl_norms.environment.comparisons import Comparison
from morl_norms.learning.saved.states import States, stacked
from morl_norms.norms import Rulebook
from morl_norms.norms.circuit import NONE
from morl_norms.norms.costs import cost_atom
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem


def letters(problem: Problem, states: States | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header's entry and the arrays, for a table over these ``states`` or for a network."""
    observer, read = problem.observer, set(problem.rulebook.atoms).intersection(problem.observer.atoms)
    of_costs = set(map(cost_atom, problem.rulebook.costs))
    wanted = {"labels": read, "events": (read | of_costs) & _remembered(problem.rulebook)}
    if states is not None:  # labels that no norm reads may still tell its states apart
        wanted["labels"] = read | (
            states.labels.keys() - _by_group(states.labels, _numbered(states)[1]).keys()
        )
    known: Mapping[str, Any] = {}
    found: dict[str, dict[str, Mask]] = {"labels": {}, "events": {}}
    keys: list[Hashable] = []
    moves = np.zeros((0, 3), np.int64)
    if problem.has_model:
        table = problem.table
        known = {"labels": table.labels, "events": table.events_read}
        keys, numbers = _numbered(States.of(table, observer.n_actions))
        found["labels"] = _by_group(_only(table.labels, wanted["labels"]), numbers)
        if events := _only(known["events"], wanted["events"]):
            chosen = np.repeat(table.action, np.diff(table.first_outcome)) + observer.first_action
            steps = np.column_stack([numbers[table.outcome_states()], chosen, numbers[table.next_state]])
            moves, move = np.unique(steps, axis=0, return_inverse=True)
            found["events"] = _by_group(events, move.ravel())
    elif states is not None and observer.state is None:
        keys, numbers = _numbered(states)
        found["labels"] = _by_group(
            _only(states.labels, wanted["labels"] & _of_observations(problem)), numbers
        )

    header: dict[str, Any] = {"keys": keys if any(found.values()) else [], "asks": {}}
    for kind, rules in observer.rules.items():
        own = set(rules.names) | (observer.loose if rules.function else set())
        own |= of_costs if kind == "events" else set()
        possible = known[kind].keys() if known else own | observer.reported[kind] | observer.loose
        told = (wanted[kind] & possible) - found[kind].keys()
        if told & own:
            header["asks"][kind] = f"those of {sorted(told & own)} that hold"
        header[kind] = {
            "listed": list(found[kind]),
            "told": sorted(told),
            "reported": bool(told - set(rules.names) - of_costs),
            "required": kind == "labels" and bool(told & observer.reported[kind]),
        }
    if states is not None and observer.state is not None:
        header["asks"]["state"] = "what the problem's state function does"
    arrays: dict[str, Any] = {"moves": moves if found["events"] else moves[:0]}
    arrays["listed_labels"] = stacked(found["labels"], len(keys))
    arrays["listed_events"] = stacked(found["events"], len(moves))
    return header, arrays


def _remembered(book: Rulebook) -> set[str]:
    """The atoms that can change a monitor's state. The reader counts nothing, so it needs no other event."""
    stages, roots, nodes = (each.tolist() for each in book.circuit[:3])
    slots, stop = set[int](), len(roots)
    for stage, (first_root, component, _) in reversed(list(enumerate(stages))):
        if component != NONE or slots & {~(2 * stage), ~(2 * stage + 1)}:
            queue = list(seen := set(roots[first_root:stop]))
            for slot, *onward in (nodes[at] for at in queue if at >= 0):
                slots.add(slot)
                queue += set(onward) - seen
                seen.update(onward)
        stop = first_root
    return {book.atoms[slot] for slot in slots if slot >= 0}


def _numbered(states: States) -> tuple[list[Hashable], Any]:
    """The keys that differ, and each state's number among them."""
    numbers: dict[Hashable, int] = {}
    each = [numbers.setdefault(key, len(numbers)) for key in states.each_key()]
    return list(numbers), np.array(each, np.int64)


def _only(atoms: Mapping[str, Mask], names: set[str]) -> dict[str, Mask]:
    return {name: at for name, at in atoms.items() if name in names}


def _by_group(atoms: Mapping[str, Mask], group: Any) -> dict[str, Mask]:
    """Those atoms that hold in all of a group or in none of it, with a flag for each group."""
    flags = {name: np.bincount(group, at) > 0 for name, at in atoms.items()}
    return {name: at for name, at in flags.items() if np.array_equal(at[group], atoms[name])}


def _of_observations(problem: Problem) -> set[str]:
    """The problem's own labels that cannot depend on ``info``."""
    rules = problem.observer.rules["labels"]
    return {
        name
        for name in rules.names
        if (test := rules.tests.get(name)) is None
        or (isinstance(test, Comparison) and "info" not in test.reads)
    }
