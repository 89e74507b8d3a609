"""Building the product of a table and a rulebook, breadth-first over the states that can be reached."""

from collections.abc import Mapping, Sequence

import numpy as np

from morl_norms.errors import InputError
from morl_norms.norms import Rulebook
from morl_norms.planning.model import Floats, Indices, Mask, Model
from morl_norms.product import kernels
from morl_norms.product.census import Walks
from morl_norms.product.growth import MAX_STATES, check_growth, check_size, most_states
from morl_norms.product.kernels import Bits
from morl_norms.product.numbering import numbering, with_room
from morl_norms.product.planned import Product, task_rewards
from morl_norms.product.reader import Reader
from morl_norms.progress import announce
from morl_norms.sources.table import BaseTable

_BATCH = 1 << 21
"""Outcomes between two returns to Python."""
_MOST_READINGS = 1 << 20
_MANY_JOINTS = 10_000
"""Where the monitors have shown this many joint states, random walks look for a product that cannot fit."""


def _classes(
    codes: Indices, letters: Bits, holds: Mapping[str, Mask], atoms: Sequence[str]
) -> tuple[Indices, Bits]:
    """Split the classes ``codes``, which have these ``letters``, by each atom that the monitors read."""
    for slot, name in enumerate(atoms):
        if name in holds:
            codes = 2 * codes + holds[name]
            used = np.zeros(2 * len(letters), np.bool_)
            used[codes] = True
            codes = (np.cumsum(used, dtype=np.int32) - 1)[codes]
            letters = np.repeat(letters, 2, axis=0)
            letters[1::2, slot] = 1
            letters = letters[used]
    return codes, letters


def _letters(table: BaseTable, reader: Reader) -> tuple[Indices, Bits, Indices, Bits]:
    """Each state's class and each class's part of a letter; then the same for outcomes."""
    book = reader.rulebook
    events = table.events_read
    if lacking := set(book.atoms) - {*table.labels, *events, *reader.action_names}:
        raise InputError(f"the table does not say where {sorted(lacking)} hold")
    blank = book.letter(())[None]
    read = [name for name in reader.action_names if name in book.atoms]
    moves = np.zeros(len(table.probability), np.int32)
    if read:
        classes = [read.index(name) + 1 if name in read else 0 for name in reader.action_names]
        moves = np.array(classes, np.int32)[table.outcome_actions()]
    return (
        *_classes(np.zeros(table.n_states, np.int32), blank, table.labels, book.atoms),
        *_classes(moves, np.vstack([blank, *map(book.letter, read)]), events, book.atoms),
    )


def _explore(
    table: BaseTable, reader: Reader, horizon: int | None, max_states: int
) -> tuple[Indices, Indices, Floats, Indices, Indices]:
    """The product states, the joint states, the effects, and each outcome's successor and effect."""
    book = reader.rulebook
    rows = (table.first_choice, table.first_outcome, table.next_state, table.terminated)
    letters = _letters(table, reader)
    rules = (*letters, book.circuit, book.task_component, book.task_terminal, horizon or 0)
    widths = np.diff(table.first_outcome[table.first_choice])
    widest = int(widths.max())
    starts = np.flatnonzero(table.start)
    states = numbering(np.column_stack((starts, 0 * starts, 0 * starts)), min(table.n_states, max_states))
    joints = numbering(np.zeros((1, len(book.sizes)), np.int32))
    effects = numbering(np.empty((0, 2 * (2 * len(book.names) + 1)), np.int32))  # floats, by their bits
    readings, results = numbering(np.empty((0, 4), np.int32)), np.empty((0, 2), np.int32)
    latest = np.full(table.n_states, -1, np.int32)
    batches, done, counted, outcomes, census = [], 0, 0, 0, _MANY_JOINTS
    while done < states.length[0]:
        announce("building the product", done)
        states, joints, effects = (with_room(numbers, widest) for numbers in (states, joints, effects))
        if readings.length[0] > _MOST_READINGS:
            readings = numbering(readings.rows[:0], _MOST_READINGS)
        readings = with_room(readings, widest)
        if len(results) < len(readings.rows):
            results = np.concatenate((results, np.empty((len(readings.rows) - len(results), 2), np.int32)))
        successor, charge = np.empty((2, max(_BATCH, widest)), np.int32)
        done, written = kernels.explore(
            *rows, *rules, states, joints, effects, readings, results, latest, done, successor, charge
        )
        batches.append((successor[:written].copy(), charge[:written].copy()))
        # The outcomes of states that are yet to be expanded count too, which brings a refusal forward.
        outcomes += int(widths[states.used[counted:, 0]].sum())
        counted = len(states.used)
        check_size(counted, outcomes + joints.used.size // 2 + effects.used.size, max_states)
        if horizon and done < states.length[0]:
            check_growth(states.used[:done], widths, horizon, max_states)
        if done < counted and joints.length[0] > census:
            walks = Walks(table, letters, book, horizon or 0, states.used[done:], joints.used)
            narrowest = int(widths.min(where=widths > 0, initial=widest))
            most = most_states(max_states, narrowest)
            if walks.far_exceed(most):
                check_size(most + 1, (most + 1) * narrowest, max_states)
            census = 4 * int(joints.length[0])
    successor, charge = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    return states.used, joints.used.copy(), effects.used.copy().view(np.float64), successor, charge


def _with_sizes(
    table: BaseTable, reader: Reader, base_state: Indices, charge: Indices, effects: Floats
) -> tuple[Indices, Floats]:
    """Each outcome's effect, and the effects, once the counts of costs are multiplied by their sizes."""
    names = list(reader.rulebook.costs)
    sizes, kind = np.unique(
        np.column_stack([table.costs[name] for name in names]), axis=0, return_inverse=True
    )
    base_outcome = table.outcomes_of(base_state)
    pairs, paired = np.unique(charge * np.int64(len(sizes)) + kind.ravel()[base_outcome], return_inverse=True)
    effect, size = np.divmod(pairs, len(sizes))
    factors = reader.rulebook.factors(dict(zip(names, sizes[size].T, strict=True)))
    return paired.astype(np.int32), effects[effect] * factors


def _unit(book: Rulebook, effects: Floats) -> float:
    """The most that a cost counts on one step, if the objectives have no other kind of norm."""
    ranked = [index for index, norm in enumerate(book.norms) if norm.weight is None]
    if not all(book.norms[index].is_sized for index in ranked):
        return 1.0
    return float(effects[:, ranked].max(initial=0.0)) or 1.0


def build_product(
    table: BaseTable,
    reader: Reader,
    horizon: int | None = None,
    *,
    combine: Floats | None = None,
    max_states: int = MAX_STATES,
) -> Product:
    """The product of ``table`` and the monitors of ``reader``. Step ``horizon`` terminates.

    With ``combine``, one weight for each of the task's components, the model's task has one column.
    """
    states, joints, effects, successor, charge = _explore(table, reader, horizon, max_states)
    base_state, joint, step_number = (states[:, column].copy() for column in range(3))
    del states
    if reader.rulebook.costs:
        charge, effects = _with_sizes(table, reader, base_state, charge, effects)
    n_choices = np.diff(table.first_choice)[base_state]
    if not n_choices.all():
        raise table.dead_end(int(base_state[n_choices.argmin()]))
    first_choice = np.zeros(len(base_state) + 1, np.int32)
    np.cumsum(n_choices, out=first_choice[1:])
    # Where the product has each base state once and in order, a copy would only double the memory.
    action, first_outcome, probability = table.action, table.first_outcome, table.probability
    if len(successor) != len(probability) or (base_state[1:] <= base_state[:-1]).any():
        rows = (table.first_choice, action, first_outcome, probability)
        action, first_outcome = np.empty(first_choice[-1], np.int32), np.empty(first_choice[-1] + 1, np.int32)
        probability = np.empty(len(successor))
        kernels.fill_choices(*rows, base_state, action, first_outcome, probability)
    start, starts = np.zeros(len(base_state)), table.start[table.start > 0]
    start[: len(starts)] = starts
    model = Model(
        first_choice=first_choice,
        action=action,
        first_outcome=first_outcome,
        successor=successor,
        probability=probability,
        task=task_rewards(table, reader, base_state, charge, effects, combine),
        charge=charge,
        charges=np.ascontiguousarray(0.0 - reader.vectors(effects)[:, reader.n_task :]),
        start=start,
        unit=_unit(reader.rulebook, effects),
    )
    return Product(model, table, reader, horizon, base_state, joint, step_number, joints, effects)
