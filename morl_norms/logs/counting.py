"""What the norms count on logged steps, by the kernel that also steps the live product."""

from collections.abc import Mapping, Sequence

import numpy as np

from morl_norms.errors import InputError
from morl_norms.logs import kernels
from morl_norms.logs.episodes import Steps
from morl_norms.logs.grouping import Array, grown
from morl_norms.logs.letters import LetterReader, Letters
from morl_norms.logs.places import Places
from morl_norms.norms.costs import cost_atom
from morl_norms.problem import Problem

_NO_FINAL_STATE = (
    "the episode terminates here, and norms read its final state, which the log lacks. A row has the state "
    "before its action: add next_obs or next_labels, or one more row with no action. If rows have the state "
    "after their action, open each episode with a row for its reset. If final states were not kept, as in "
    "some of D4RL's files, --columns truncated=terminals reads those episodes as cut short"
)


class Counter:
    """Follows all the episodes of one log. It keeps a few numbers for each, and for each violation."""

    def __init__(
        self, problem: Problem, reader: LetterReader, norms: Sequence[str], horizon: int | None
    ) -> None:
        self.problem, self.reader, self.norms, self.horizon = problem, reader, norms, horizon
        book, observer = problem.rulebook, problem.observer
        self.chosen = np.array([book.names.index(name) for name in norms], np.intp)
        names = [*observer.atoms, *observer.action_names, *map(cost_atom, book.costs)]
        self._slots = np.array([names.index(name) for name in book.atoms], np.intp)
        self.states = np.zeros((0, len(book.sizes)), np.int32)
        totals = [(name, float, (len(norms),)) for name in ("violations", "discounted", "excused")]
        places = [(name, np.uint32, (2,)) for name in ("first", "last")]
        self.episodes = np.zeros(0, [("steps", np.int64), ("ended", bool), *places, *totals])
        self._finding = np.dtype(
            [
                *[(name, np.uint32) for name in ("episode", "step")],
                ("place", np.uint32, (2,)),
                *[(name, np.int32) for name in ("norm", "action")],
                ("count", float),
                ("atoms", np.uint8, (3 * len(observer.atoms) // 8 + 1,)),
            ]
        )
        self.findings, self.n_findings, self._unit = np.zeros(0, self._finding), 0, ""
        """Its ``atoms`` are bits: the labels, the events, the next labels, and whether the episode ends."""

    def places(self, which: str) -> Places:
        """Those of each episode's ``first`` or ``last`` step."""
        return Places(self._unit, self.episodes[which])

    def add(self, steps: Steps) -> tuple[Array, Array, Array]:
        """Returns the steps' letters and final letters as the monitors read them, and which steps end."""
        book, episodes, self._unit = self.problem.rulebook, steps.episodes, steps.places.unit
        self.states, self.episodes = (grown(each, episodes[-1] + 1) for each in (self.states, self.episodes))
        opens = np.flatnonzero(np.append(True, episodes[1:] != episodes[:-1]))
        lengths = np.diff(opens, append=len(episodes))
        taken = self.episodes["steps"][episodes] + np.arange(len(episodes)) - np.repeat(opens, lengths) + 1
        letters = self.reader(steps, taken == 1)
        read = self._as_read(letters.labels | letters.events, letters.action, letters.costs)
        final = self._as_read(letters.next_labels)
        ends = steps.terminated | (taken == (self.horizon or 0))
        effects = np.empty((len(episodes), 2 * len(book.names) + 1))
        kernels.follow(
            book.circuit,
            book.task_component,
            book.task_terminal,
            episodes,
            read,
            final,
            self.states,
            ends,
            effects,
        )
        if book.costs:
            effects *= book.factors(letters.costs)
        self._check_ends(steps, taken, ends)
        steps.places.refuse(ends & ~letters.known, _NO_FINAL_STATE)
        counts, excused = effects[:, self.chosen], effects[:, len(book.names) + self.chosen]

        about, which, closes = self.episodes, episodes[opens], opens + lengths - 1
        about["first"][episodes[taken == 1]] = steps.places.numbers[taken == 1]
        about["steps"][which], about["ended"][which] = taken[closes], ends[closes]
        about["last"][which] = steps.places.numbers[closes]
        about["excused"][which] += np.add.reduceat(excused, opens)
        at, norm = np.nonzero(counts)
        np.add.at(about["violations"], (episodes[at], norm), counts[at, norm])
        discounted = counts[at, norm] * self.problem.discount ** (taken[at] - 1.0)
        np.add.at(about["discounted"], (episodes[at], norm), discounted)
        self._record(steps, letters, taken, ends, counts)
        return read, final, ends

    def at_stake(self, episodes: Array) -> Array:
        """[episode, norm]: whether it would be violated if the episode terminated after its last step."""
        return np.asarray(self.final_counts(self.states[episodes], self.reader.labels[episodes]) != 0)

    def final_counts(self, states: Array, labels: Array | None = None) -> Array:
        """[episode, norm]: what terminating counts, with the monitors in these states."""
        book = self.problem.rulebook
        if labels is None:
            labels = np.zeros((len(states), len(self.problem.observer.atoms)), bool)
        effects = np.empty((len(states), 2 * len(book.names) + 1))
        kernels.finish(book.circuit, states, self._as_read(labels), effects)
        return effects[:, self.chosen]

    def _as_read(
        self, atoms: Array, action: Array | None = None, costs: Mapping[str, Array] | None = None
    ) -> Array:
        """Letters in the monitors' order. A final one has no action and no cost."""
        actions = np.arange(len(self.problem.observer.action_names))
        taken = np.full(len(atoms), -1) if action is None else action
        costly = [
            costs[name] > 0 if costs else np.zeros(len(atoms), bool) for name in self.problem.rulebook.costs
        ]
        letters = np.column_stack([atoms, taken[:, None] == actions, *costly])
        return np.ascontiguousarray(letters[:, self._slots], np.uint8)

    def _check_ends(self, steps: Steps, taken: Array, ends: Array) -> None:
        episodes = steps.episodes
        earlier, now = self.episodes["ended"][episodes], ends[:-1] & (episodes[1:] == episodes[:-1])
        if earlier.any():
            episode = episodes[earlier.argmax()]
            place, step = self.places("last")[episode], self.episodes["steps"][episode]
        elif now.any():
            place, step = steps.places[int(now.argmax())], taken[now.argmax()]
        else:
            return
        cause = f"its horizon of {self.horizon} steps" if step == self.horizon else "its task machine"
        raise InputError(f"{place}: the problem ends the episode here, by {cause}, but the log goes on")

    def _record(self, steps: Steps, letters: Letters, taken: Array, ends: Array, counts: Array) -> None:
        at, norm = np.nonzero(counts)
        start, self.n_findings = self.n_findings, self.n_findings + len(at)
        self.findings = grown(self.findings, self.n_findings)
        new = self.findings[start : self.n_findings]
        new["episode"], new["step"], new["place"] = steps.episodes[at], taken[at], steps.places.numbers[at]
        new["norm"], new["action"], new["count"] = norm, letters.action[at], counts[at, norm]
        bits = [letters.labels[at], letters.events[at], letters.next_labels[at], ends[at, None]]
        new["atoms"] = np.packbits(np.hstack(bits), axis=1)
