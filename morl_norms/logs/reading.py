"""One pass over a log: batches to rows, rows to steps, steps to letters, and letters to counts.

How a log is read depends on all of it: a key or an atom may first appear on its last line. The first batch
nearly always tells. Where it does not, the whole log is surveyed, and then read again.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.logs.counting import Counter
from morl_norms.logs.coverage import Contents, Coverage
from morl_norms.logs.episodes import Episodes, Steps
from morl_norms.logs.findings import ENDINGS, Tables
from morl_norms.logs.formats.batch import Batch, Source
from morl_norms.logs.kernels import MARKS, TRUNCATED
from morl_norms.logs.keys import Keys
from morl_norms.logs.letters import LetterReader
from morl_norms.logs.rows import RowReader
from morl_norms.logs.standalone import NoEnvironment
from morl_norms.logs.unread import UnreadKeys
from morl_norms.problem import Problem


@dataclass(frozen=True)
class Request:
    problem: Problem
    norms: tuple[str, ...]
    horizon: int | None
    columns: Mapping[str, str]
    ignore: Collection[str]

    def keys_of(self, batch: Batch) -> list[Any]:
        """To ignore a nested table is to ignore its entries."""
        names = {key: str(key).strip() for key in batch.columns}
        tables = tuple(f"{name}." for name in self.ignore)
        return [key for key, name in names.items() if name not in self.ignore and not name.startswith(tables)]

    def row_reader(self, keys: Iterable[Any]) -> RowReader:
        observer = self.problem.observer
        has_spaces = not isinstance(self.problem.env, NoEnvironment)
        return RowReader(Keys(keys, observer, self.columns), observer.atoms, has_spaces)


def read(source: Source, request: Request) -> tuple[Tables, tuple[str, ...]]:
    """What the log counts, and its keys that were not read."""
    batches = source()
    if (first := next(batches, None)) is None:
        raise InputError("it has no steps")
    try:
        reader = request.row_reader(request.keys_of(first))
        return _Pass(request, reader, _contents([first], reader, request), first).over(
            chain([first], batches)
        )
    except InputError:
        # What is wrong with the first batches may be that they lack what later ones have.
        if next(islice(source(), 1, None), None) is None:
            raise
    reader = request.row_reader(dict.fromkeys(key for batch in source() for key in request.keys_of(batch)))
    return _Pass(request, reader, _contents(source(), reader, request), first).over(source())


def _contents(batches: Iterable[Batch], reader: RowReader, request: Request) -> Contents:
    contents = Contents()
    for batch in batches:
        contents = contents.with_rows(reader(batch), request.problem.observer.atoms)
    return contents


class _Pass:
    def __init__(self, request: Request, reader: RowReader, contents: Contents, first: Batch) -> None:
        problem, keys = request.problem, reader.keys
        self._request, self._reader, self._atoms = request, reader, problem.observer.atoms
        coverage = self._coverage = Coverage(problem, keys, contents)
        acts = contents.acts and "action" in keys.fields
        resets = acts and not reader(first).values["action"].filled[0]
        self._episodes = Episodes(keys, self._atoms, acts, resets, bool(coverage.labels))
        self._counter = Counter(problem, LetterReader(problem, coverage), request.norms, request.horizon)
        self._unread = UnreadKeys(self._counter, coverage)

    def over(self, batches: Iterable[Batch]) -> tuple[Tables, tuple[str, ...]]:
        counter, episodes = self._counter, self._episodes
        for steps in self._steps(batches):
            if len(steps.places):
                self._unread.add_letters(*counter.add(steps))
        if not counter.episodes["steps"].any():
            raise InputError("it has no steps")
        episodes.check_beginnings(counter.places("first"))
        unread = self._unread.check(episodes)
        if not self._coverage.contents.marks_endings:
            self._check_stops()
        return self._tables(), unread

    def _steps(self, batches: Iterable[Batch]) -> Iterator[Steps]:
        coverage, known = self._coverage, set(self._reader.keys.all)
        for batch in batches:
            rows = self._reader(batch)
            contents = coverage.contents.with_rows(rows, self._atoms)
            if not (known.issuperset(self._request.keys_of(batch)) and coverage.holds_for(contents)):
                raise InputError("it changed while it was being read")  # or was not surveyed in full
            placed = self._episodes.place(rows)
            self._unread.add_rows(placed)
            yield self._episodes.steps(placed)
        yield from self._episodes.last_steps()

    def _check_stops(self) -> None:
        """In a log that marks no ending, nothing may depend on whether an episode terminated."""
        counter = self._counter
        stopped = np.flatnonzero((counter.episodes["steps"] > 0) & ~counter.episodes["ended"])
        stopped = stopped[counter.reader.known[stopped]]
        if len(at_stake := np.argwhere(counter.at_stake(stopped))):
            episode, norm = at_stake[0]
            raise InputError(
                f"{counter.places('last')[stopped[episode]]}: {counter.norms[norm]!r} is violated if the "
                "episode terminated here, and the log does not say whether it did; add 'terminated' or "
                "'truncated'"
            )

    def _tables(self) -> Tables:
        counter, episodes, problem = self._counter, self._episodes, self._request.problem
        kept = np.flatnonzero(counter.episodes["steps"])
        about, findings = counter.episodes[kept], counter.findings[: counter.n_findings]
        findings = findings[np.argsort(findings["episode"], kind="stable")]
        findings["episode"] = np.searchsorted(kept, findings["episode"])
        endings = np.select(
            [about["ended"], episodes.table[kept, MARKS] & TRUNCATED != 0],
            [ENDINGS.index("terminated"), ENDINGS.index("truncated")],
            ENDINGS.index("unmarked"),
        )
        return Tables(
            self._request.norms,
            self._atoms,
            problem.observer.action_names,
            counter.places("first").unit,
            findings,
            about,
            episodes.names()[kept],
            episodes.first_numbers()[kept],
            endings,
            problem.rulebook.pending(counter.states[kept])[:, counter.chosen] & ~about["ended"][:, None],
        )
