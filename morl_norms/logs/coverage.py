"""Which atoms a log names, and which the observer must work out from it.

Whatever a norm reads must have a source in the log. An atom that was never logged would otherwise pass as one
that never held.
"""

from dataclasses import dataclass
from itertools import compress

from morl_norms.environment.atoms import NOTHING, AtomRules, Names
from morl_norms.environment.comparisons import Comparison
from morl_norms.errors import InputError
from morl_norms.logs.formats.delimited import TITLE
from morl_norms.logs.keys import Keys
from morl_norms.logs.rows import Rows
from morl_norms.norms.costs import cost_atom
from morl_norms.problem import Problem


@dataclass(frozen=True)
class Contents:
    """What is found on some row of a log."""

    acts: bool = False
    marks_endings: bool = False
    atoms: Names = NOTHING

    def with_rows(self, rows: Rows, atoms: tuple[str, ...]) -> Contents:
        return Contents(
            self.acts or bool(rows.values["action"].filled.any()),
            self.marks_endings or bool(rows.marked.any()),
            self.atoms.union(compress(atoms, (rows.labels | rows.events).any(axis=0))),
        )


def reads(rules: AtomRules, variable: str) -> bool:
    """Whether the rules may read one of their variables."""
    if rules.function or (rules.listed and variable == "next_obs"):
        return True
    return any(not isinstance(test, Comparison) or variable in test.reads for test in rules.tests.values())


class Coverage:
    def __init__(self, problem: Problem, keys: Keys, contents: Contents) -> None:
        observer = self._observer = problem.observer
        self.keys, self.contents = keys, contents
        book, fields = problem.rulebook, keys.fields
        read = frozenset(book.atoms).difference(map(cost_atom, book.costs))
        self.labels = read - keys.actions - keys.kinds["events"]
        """The atoms read that are labels, or may be."""
        own = observer.loose if observer.has_function else NOTHING
        self.own = own.union(*(rules.names for rules in observer.rules.values()))
        """The atoms that the problem's own rules give."""
        self.raw = any(observer.rules.values()) and "obs" in fields
        """Whether the log has what those rules read, as far as its keys tell."""
        if not any(reads(rules, obs) for rules in observer.rules.values() for obs in ("obs", "next_obs")):
            self.raw |= bool((read & self.own) - self._named())
        self.missing = read - self._named()
        """The atoms read that the log does not name."""
        says_next = "next_obs" in fields and not ("next_labels" in fields or keys.next_atoms)
        self.observes = (self.raw or not any(observer.rules.values())) and bool(
            self.missing or says_next or "info" in fields
        )
        self.reads_obs = self.raw and self.observes and "obs" in fields
        if (self.missing or book.costs) and keys.unread == keys.all:
            wanted = min(self.missing or book.costs)
            raise InputError(
                f"the norms read {wanted!r}, and no key of the log is understood: {_shown(keys)}. "
                f"Say what they mean with --columns. {TITLE}"
            )
        self._check()

    def holds_for(self, contents: Contents) -> bool:
        """Whether a log with these contents is read in the same way."""
        same = (contents.acts, contents.marks_endings) == (self.contents.acts, self.contents.marks_endings)
        return same and self.missing.isdisjoint(contents.atoms)

    def _named(self) -> Names:
        """The atoms of which the log says by name whether they hold."""
        keys = self.keys
        named = self.contents.atoms.union(keys.atoms.values())
        for kind in ("labels", "events"):
            if {kind, "atoms"} & keys.fields.keys():
                # Beside observations, a list may hold only what the environment reported.
                named |= (keys.kinds[kind] | self._observer.loose) - (self.own if self.raw else NOTHING)
        # A column for one action says nothing of the others.
        by_name = "action" in keys.fields or keys.actions.isdisjoint(keys.atoms.values())
        return named | keys.actions if by_name and self.contents.acts else named

    def _check(self) -> None:
        keys = self.keys
        for name in sorted(self.missing):
            if source := self._lacking(name):
                raise InputError(
                    f"the norms read {name!r}, and the log does not say when it holds: add {source}, or a "
                    f"column {name!r}, or say with --columns which key that is. It has {_shown(keys)}"
                )
        lacking = self.labels - self.missing - set(keys.next_atoms.values())
        if lacking and keys.next_atoms and "next_labels" not in keys.fields:
            raise InputError(f"it has {next(iter(keys.next_atoms))!r}, so it needs 'next_{min(lacking)}' too")

    def _lacking(self, name: str) -> str | None:
        """The keys, if any, that the observer still needs for an atom which the log does not name."""
        keys = self.keys
        kind = "events" if name in keys.kinds["events"] else "labels"
        if name in keys.actions:
            return "action"
        if name in self.own:
            return None if self.raw else f"{kind} or obs"
        if not self.observes:
            return f"{kind}, or info with obs"
        reported = keys.has_info(kind) or (name in self._observer.loose and keys.has_info("events"))
        return None if reported else f"{kind} or info"


def _shown(keys: Keys) -> str:
    return ", ".join(f"{key!r:.80}" for key in keys.all[:20]) or "no keys"
