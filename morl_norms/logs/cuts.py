"""Whether the counts could change if a log's episodes ended at other rows than we think."""

from itertools import product

import numpy as np

from morl_norms.logs import kernels
from morl_norms.logs.counting import Counter
from morl_norms.logs.coverage import Coverage, reads
from morl_norms.logs.grouping import Array, grouped

# Past these sizes we do not look, and answer that they could.
_MOST_STATES, _MOST_LETTERS, _MOST_EVENTS = 1000, 1000, 8


class Cuts:
    def __init__(self, counter: Counter, coverage: Coverage) -> None:
        self._counter, self._coverage, self._book = counter, coverage, counter.problem.rulebook
        self._alphabet = np.zeros((0, 2 * len(self._book.atoms) + 1), np.uint8)
        """Each distinct step: its letter, its final letter if it ends an episode, and whether it does."""

    def add(self, letters: Array, final_letters: Array, ends: Array) -> None:
        if len(self._alphabet) <= _MOST_LETTERS:
            steps = np.column_stack([letters, final_letters * ends[:, None], ends])
            steps = np.vstack([self._alphabet, steps])
            self._alphabet = steps[grouped(*steps.T)[0]]

    def could_count(self, terminations: bool) -> bool:
        """Whether a cut between two rows could change a count. With ``terminations``, it may be one."""
        counter, initial = self._counter, (0,) * len(self._book.sizes)
        unsure = self._from_the_next_row()
        if unsure is None or len(unsure) > _MOST_EVENTS or len(self._alphabet) > _MOST_LETTERS:
            return True
        if (counter.episodes["steps"] == counter.horizon).any() or (terminations and self._coverage.labels):
            return True
        # In every state that the log's letters reach in any order, each must count as at the start.
        _, usual = self._read(initial, self._alphabet)
        seen, waiting = {initial}, [initial]
        while waiting:
            state = waiting.pop()
            reached, outcomes = self._read(state, self._alphabet)
            if (outcomes != usual).any() or len(seen) > _MOST_STATES:
                return True
            if terminations and counter.final_counts(np.array([state], np.int32)).any():
                return True
            for holding in product((0, 1), repeat=len(unsure)):
                others = self._alphabet.copy()
                others[np.ix_(others[:, -1] == 0, unsure)] = holding
                if (self._read(state, others)[1] != usual)[:, 1:].any():
                    return True
            waiting += reached - seen
            seen |= reached
        return False

    def _read(self, state: tuple[int, ...], steps: Array) -> tuple[set[tuple[int, ...]], Array]:
        """The states that these steps lead on to from one state; and each one's ending and counts."""
        book, states = self._book, np.tile(np.array(state, np.int32), (len(steps), 1))
        letters, final_letters = map(np.ascontiguousarray, np.hsplit(steps[:, :-1], 2))
        ends, effects = steps[:, -1] != 0, np.empty((len(steps), 2 * len(book.names) + 1))
        task = (book.task_component, book.task_terminal)
        kernels.follow(
            book.circuit, *task, np.arange(len(steps)), letters, final_letters, states, ends, effects
        )
        outcomes = np.column_stack([ends, effects[:, self._counter.chosen]])
        return set(map(tuple, states[~ends].tolist())), outcomes

    def _from_the_next_row(self) -> list[int] | None:
        """The places in a letter of the events that rest on another row. ``None`` if labels or costs do."""
        coverage, observer = self._coverage, self._counter.problem.observer
        fields = coverage.keys.fields
        if coverage.observes and "info" in fields and coverage.labels & coverage.missing:
            return None
        if "next_obs" in fields or "obs" not in fields:
            return []
        if any("next_obs" in observer.meters[name].reads for name in self._book.costs):
            return None
        if not (coverage.reads_obs and reads(observer.rules["events"], "next_obs")):
            return []
        events = coverage.own - coverage.keys.kinds["labels"]
        return [slot for slot, atom in enumerate(self._book.atoms) if atom in events]
