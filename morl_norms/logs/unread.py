"""The check that no key which we do not understand can change a log's counts.

Such a key may be an atom under another name, may part the rows into episodes, or may say how one ended. Its
name is no evidence. It is let through if its values and the known keys rule those out, or if the norms count
the same either way.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple, NoReturn

from morl_norms.errors import InputError
from morl_norms.logs.episodes import LoggedEpisode
from morl_norms.logs.letters import Letter, Letters, differing
from morl_norms.logs.rows import ENDINGS, is_nan, truth
from morl_norms.product.tracker import Tracker
from morl_norms.result import plain

# An episode in one of our own results is a log, with these keys besides.
_OURS = ("violated", "excused", "state", "next_state", "episode.chance")
# Past these sizes, the other readings are not tried, and the key is refused.
_MOST_STATES, _MOST_EVENTS = 1000, 8


class _Step(NamedTuple):
    states: tuple[int, ...]
    """The monitors' states before it."""
    letter: Letter
    ending: str | None
    """``terminated``, ``truncated`` or ``unmarked`` on an episode's last step."""


def check_unread(
    letters: Letters, episodes: Sequence[LoggedEpisode], norms: Sequence[str], horizon: int | None
) -> tuple[str, ...]:
    """Refuse the keys that could matter, and return the others, but for empty ones."""
    fields = letters.columns.fields
    named, marked = "episode" in fields, any(episode.over for episode in episodes)
    says_it_goes_on = named or len(fields.keys() & ENDINGS) > 1
    has_resets = episodes[0].rows[0] is not episodes[0].steps[0]
    unread, atoms, parting, ending = [], [], [], []
    for key in _keys(letters, episodes):
        runs = [[_cell(row.record.get(key)) for row in episode.rows] for episode in episodes]
        values = [value for run in runs for value in run]
        distinct = list({repr(value): value for value in values}.values())
        flags = set(map(_as_flag, distinct))
        if flags == {False}:
            continue
        unread.append(str(key))
        # A column of ones may be a run's number as well as a flag.
        is_flag = None not in flags and (False in flags or isinstance(distinct[0], bool | str))
        if is_flag or any(map(letters.columns.names_atoms, distinct)):
            atoms.append(str(key))
        is_clock = len(distinct) > 2 and len(values) > len(runs) and all(map(_rises, runs))
        is_steady = all(value == run[0] for run in runs for value in run) and (named or None in flags)
        stays_whole = (
            has_resets
            or (named and "step" in fields)
            or ((named or marked) and (is_clock or is_steady))
            or (says_it_goes_on and all(None in run for run in runs if run[1:]))
        )
        if not stays_whole:
            parting.append(str(key))
        is_constant = len(distinct) == 1 and None in flags and len(values) > len(runs)
        if not ("terminated" in fields or "done" in fields or is_clock or is_constant):
            ending.append(str(key))

    if atoms:
        _refuse(atoms, "an ending, an action or an atom")
    steps = set(_steps(letters, episodes)) if parting or ending else set()
    if parting and (
        any(len(episode.steps) == horizon for episode in episodes)
        or _order_matters(letters, steps, norms)
        or _neighbours_matter(letters, steps, norms)
    ):
        _refuse(parting, "where episodes begin and end")
    places = ("unmarked",) if set(ending).isdisjoint(parting) else ("unmarked", None)
    if ending and any(_ending_matters(letters, step, norms) for step in steps if step.ending in places):
        _refuse(ending, "that an episode terminated")
    return tuple(unread)


def _keys(letters: Letters, episodes: Sequence[LoggedEpisode]) -> list[Any]:
    keys = letters.columns.unread
    if {"violated", "excused"} <= set(keys):
        return [key for key in keys if key not in _OURS]
    # Where nothing reads the observation, a "state" in words may as well be "running" or "over".
    in_words = any(isinstance(row.values.get("obs"), str) for episode in episodes for row in episode.rows)
    return [*keys, *letters.columns.fields["obs"]] if in_words and not letters.reads_obs else keys


def _refuse(keys: Sequence[str], meaning: str) -> NoReturn:
    raise InputError(
        f"a key that is not understood could change the counts, by telling {meaning}: rename "
        f"{', '.join(map(repr, keys))} to what it means, such as episode, step, terminated or truncated. If "
        f"it has no bearing on the norms, give --ignore {','.join(keys)!r} (in Python, ignore=)"
    )


def _cell(value: Any) -> Any:
    return None if is_nan(value) or (isinstance(value, str) and not value.strip()) else plain(value)


def _as_flag(value: Any) -> bool | None:
    try:
        return truth("", value)
    except InputError:
        return None


def _rises(values: Sequence[Any]) -> bool:
    try:
        return None not in values and all(before < after for before, after in pairwise(values))
    except TypeError:
        return False


def _tracker(letters: Letters) -> Tracker:
    return Tracker(letters.problem.observer, letters.problem.reader, None)


def _steps(letters: Letters, episodes: Sequence[LoggedEpisode]) -> Iterator[_Step]:
    tracker = _tracker(letters)
    for episode in episodes:
        states = tracker.reader.initial
        for taken, letter in enumerate(letters.of(episode), 1):
            yield _Step(states, letter, episode.ending if taken == len(episode.steps) else None)
            states = letter.read(tracker, states, False).states


def _order_matters(letters: Letters, steps: set[_Step], norms: Sequence[str]) -> bool:
    """Whether what a step counts depends on which of the log's steps came before it."""
    tracker = _tracker(letters)
    alphabet = {(step.letter, step.ending == "terminated") for step in steps}
    seen, waiting = {tracker.reader.initial}, [tracker.reader.initial]
    while waiting:
        states = waiting.pop()
        for letter, ends in alphabet:
            move, afresh = (letter.read(tracker, each, ends) for each in (states, tracker.reader.initial))
            if differing(move, afresh, norms) or len(seen) > _MOST_STATES:
                return True
            if not move.terminated and move.states not in seen:
                seen.add(move.states)
                waiting.append(move.states)
    return False


def _neighbours_matter(letters: Letters, steps: set[_Step], norms: Sequence[str]) -> bool:
    """Whether a count may rest on an atom that was worked out from a row of another episode."""
    tracker, events = _tracker(letters), letters.from_next_row
    if letters.from_last_row or len(events) > _MOST_EVENTS:
        return True
    subsets = [subset for size in range(1, len(events) + 1) for subset in combinations(events, size)]
    return any(
        differing(
            letter.read(tracker, states, False),
            letter._replace(events=letter.events.symmetric_difference(subset)).read(tracker, states, False),
            norms,
        )
        for states, letter, ending in steps
        if ending is None
        for subset in subsets
    )


def _ending_matters(letters: Letters, step: _Step, norms: Sequence[str]) -> bool:
    """Whether a termination after this step could count."""
    if letters.labels and (step.ending is None or step.letter.next_labels is None):
        return True  # the final state is not in the log
    goes_on, ends = (step.letter.read(_tracker(letters), step.states, each) for each in (False, True))
    return bool(differing(goes_on, ends, norms))
