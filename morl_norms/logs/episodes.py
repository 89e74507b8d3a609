"""From a log's rows to episodes, each a run of states with the steps between them.

A row has a step's action, and the state in which it was taken. But if the log opens with a row that has no
action, such rows are resets, and every other row has the state that its step led to. Either way ``info`` is
what the step returned.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from morl_norms.environment.atoms import Names
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError, located
from morl_norms.logs.records import Decimal
from morl_norms.logs.rows import Columns, Row
from morl_norms.result import plain


@dataclass(slots=True)
class State:
    """What the log says of a state. ``None`` is what it does not say."""

    obs: Any = None
    info: Any = None
    labels: Names | None = None


@dataclass
class LoggedEpisode:
    name: Any
    states: list[State]
    """One more than there are steps."""
    steps: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """Its steps, and any row for its reset or its final state."""
    terminated: bool = False
    truncated: bool = False
    closed: bool = False
    """Whether its last state has had a row of its own."""
    numbers: list[int] = field(default_factory=list)
    """The log's own step numbers."""

    @property
    def over(self) -> bool:
        return self.terminated or self.truncated or self.closed

    @property
    def ending(self) -> str:
        return "terminated" if self.terminated else "truncated" if self.truncated else "unmarked"


def episodes(rows: Sequence[Row], columns: Columns, reads_labels: bool) -> list[LoggedEpisode]:
    """The episodes that have steps. Those with different names may be interleaved."""
    acts = "action" in columns.fields and any(row.action is not None for row in rows)
    resets = acts and rows[0].action is None
    found: list[LoggedEpisode] = []
    current: dict[Hashable, LoggedEpisode] = {}
    for row in rows:
        with located(row.place):
            name = _name(row, columns)
            episode, number = current.get(name), _number(row)
            bare = row.action is None if acts else reads_labels and _is_last_state(row, episode)
            if episode is None or _begins(row, episode, number, bare, resets, named=name is not None):
                if resets and not bare:
                    raise InputError(
                        "the log's first episode opens with a row for its reset, but this one does not"
                    )
                if bare and not resets:
                    raise InputError("it has no action, and follows no step whose outcome it could be")
                first = State(info=row.values.get("info" if resets else "reset_info"))
                episode = current[name] = LoggedEpisode(len(found) + 1 if name is None else name, [first])
                found.append(episode)
            _add(episode, row, number, bare, resets)
    _check_names(rows)
    _check_beginnings([episode for episode in found if episode.numbers])
    return [episode for episode in found if episode.steps]


def _check_names(rows: Sequence[Row]) -> None:
    """Among numbers, a cell such as ``n/a`` or ``#REF!`` would take its step out of its episode."""
    worded = [row for row in rows if isinstance(row.values.get("episode"), str)]
    if 0 < len(worded) < len(rows) / 2:
        raise InputError(
            f"{worded[0].place}: episode is {worded[0].values['episode']!r:.80}, but most rows have a number"
        )


def _check_beginnings(numbered: Sequence[LoggedEpisode]) -> None:
    """Steps are numbered afresh in each episode, or through the whole log."""
    firsts = [episode.numbers[0] for episode in numbered]
    if firsts != sorted(firsts):
        late = numbered[firsts.index(max(firsts))]
        raise InputError(
            f"{late.steps[0].place}: episode {late.name} begins at step {max(firsts)}, but another at step "
            f"{min(firsts)}; the log must have every step"
        )


def _name(row: Row, columns: Columns) -> Hashable:
    name = row.values.get("episode")
    name = name.text if isinstance(name, Decimal) and not name.is_integer() else plain(name)
    if "episode" in columns.fields and not isinstance(name, str | int | float):
        raise InputError(f"episode must be a number or a name, got {name!r:.80}")
    return name


def _number(row: Row) -> int | None:
    number = plain(row.values.get("step"))
    if number is None or isinstance(number, int) or (isinstance(number, float) and number.is_integer()):
        return None if number is None else int(number)
    raise InputError(f"step must be a whole number, got {number!r:.80}")


def _says_next(row: Row) -> bool:
    return row.next_labels is not None or "next_obs" in row.values


def _is_last_state(row: Row, episode: LoggedEpisode | None) -> bool:
    """In a log with no column of actions, whether a row is the state in which an episode terminated."""
    if row.action is not None or row.events or _says_next(row) or episode is None or episode.closed:
        return False
    return not _says_next(episode.steps[-1]) if episode.terminated else row.terminated and not episode.over


def _begins(
    row: Row, episode: LoggedEpisode, number: int | None, bare: bool, resets: bool, named: bool
) -> bool:
    if bare and (resets or not episode.closed):
        return resets
    restarts = not named and number is not None and episode.numbers[:1] == [number] and not resets
    if episode.closed and not (episode.terminated or episode.truncated or restarts):
        raise InputError("the row before it has no action, and is marked neither terminated nor truncated")
    return episode.over or restarts


def _add(episode: LoggedEpisode, row: Row, number: int | None, bare: bool, resets: bool) -> None:
    if row.starts and episode.steps:
        raise InputError("it lists 'start', but the row before it is marked neither terminated nor truncated")
    episode.rows.append(row)
    if number is not None and not bare:
        if episode.numbers and number != episode.numbers[-1] + 1:
            raise InputError(
                f"step {number} follows step {episode.numbers[-1]}; the log must have every step, in order"
            )
        episode.numbers.append(number)
    if resets and not bare:
        episode.states.append(State(info=row.values.get("info")))
    _describe(episode.states[-1], row)
    if not bare:
        episode.steps.append(row)
        if not resets:
            episode.states.append(State(row.values.get("next_obs"), row.values.get("info"), row.next_labels))
        elif _says_next(row):
            raise InputError(
                "a log whose episodes open with a row for the reset has no next_obs or next_labels"
            )
    elif not resets:
        episode.closed = True
        if episode.states[-1].info is None:
            episode.states[-1].info = row.values.get("info")
    episode.terminated |= row.terminated
    episode.truncated |= row.truncated


def _describe(state: State, row: Row) -> None:
    """Fill in a state, which the row before may have described too."""
    obs = row.values.get("obs")
    if obs is not None and state.obs is not None and plain(obs) != plain(state.obs):
        raise _gap(f"the observation {in_words(obs)}", in_words(state.obs))
    if state.labels and not state.labels <= row.labels:  # next_labels may be filled in only at the end
        raise _gap(f"the labels {sorted(row.labels)}", str(sorted(state.labels)))
    state.obs, state.labels = state.obs if obs is None else obs, row.labels


def _gap(now: str, before: str) -> InputError:
    return InputError(
        f"it starts from {now}, but the step before led to {before}; "
        "a step is missing, or the end of an episode is not marked terminated or truncated"
    )
