"""Reward machines (Toro Icarte et al. 2022): automata that pay for letters, as tasks or as norms."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

from morl_norms.errors import InputError, unknown
from morl_norms.norms import checks
from morl_norms.norms.diagrams import Diagrams, good_order
from morl_norms.norms.duties import Duty, duty_monitor
from morl_norms.norms.formula import Formula
from morl_norms.norms.limits import working_on
from morl_norms.norms.machine_file import read_machine
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import TERMINAL, Edge, Monitor
from morl_norms.norms.parsing import parse_condition, parse_formula
from morl_norms.norms.verdicts import THEN, TRANSLATORS, acceptor, decided, formula_monitor, restarting

_ENDED = object()  # the terminal state that has no name of its own


class RewardMachine:
    """A machine with edges ``(source, target, guard, reward)``, of which the first that matches is taken.

    States may have any names. A letter that matches no edge pays 0, and the machine stays where it is or,
    with ``otherwise="terminate"``, terminates. A terminal state pays nothing more.

    >>> RewardMachine([("empty", "full", "coffee", 0), ("full", "done", "office", 1)], terminal=["done"])
    <RewardMachine: 3 states over coffee, office>
    """

    monitor: Monitor  # whose counts are the payments
    written: tuple[Formula, ...]  # its guards or formulas, as the user wrote them

    def __init__(
        self,
        edges: Iterable[tuple[Hashable, Hashable, str, float]],
        *,
        initial: Hashable = None,
        terminal: Iterable[Hashable] = (),
        otherwise: str = "stay",
    ) -> None:
        """``initial`` defaults to the first edge's source."""
        with working_on("reward machine"):
            checks.choice("`otherwise`", otherwise, ("stay", "terminate"))
            checked = [
                _checked(number, edge) for number, edge in enumerate(checks.listed("`edges`", edges), 1)
            ]
            if not checked:
                raise InputError("it has no edges")
            initial = checked[0][0] if initial is None else initial
            monitor = _from_edges(
                checked, initial, checks.listed("`terminal`", terminal), otherwise == "stay"
            )
            self._set(monitor, (guard for _, _, guard, _ in checked))

    def _set(self, monitor: Monitor, written: Iterable[Formula]) -> Self:
        self.monitor, self.written = replace(monitor, pays=True), tuple(written)
        return self

    @classmethod
    def _of(cls, monitor: Monitor, written: Iterable[Formula]) -> Self:
        return cls.__new__(cls)._set(monitor, written)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read the text format of Toro Icarte et al., in which a letter that matches no edge terminates."""
        with working_on(str(path)):
            initial, terminal, edges = read_machine(path)
            return cls._of(_from_edges(edges, initial, terminal, stay=False), (edge[2] for edge in edges))

    @classmethod
    def from_formula(
        cls, formula: str, reward: float = 1.0, *, then: str = "stop", translator: str | None = None
    ) -> Self:
        """Pay ``reward`` once ``formula`` is true of every continuation, or of the finished trace.

        With ``then="stop"`` the machine terminates once it has paid.
        """
        with working_on("reward machine"):
            parsed = _formula(formula, then, translator)
            counting = formula_monitor(parsed, then, translator, terminates=True)
            return cls._of(_paying(counting, _reward(reward)), [parsed])

    @classmethod
    def from_obligation(cls, condition: str, obligation: str, deadline: str, *, reward: float = -1.0) -> Self:
        """After ``condition``, ``obligation`` must come before ``deadline``. Each miss pays ``reward``."""
        with working_on("reward machine"):
            written = [
                parse_condition(checks.text("a condition", each))
                for each in (obligation, condition, deadline)
            ]
            duty = Duty("achievement", written[0], written[1], written[2], lapses=True)
            return cls._of(_paying(duty_monitor(duty), _reward(reward)), written)

    @classmethod
    def restraining_bolt(
        cls, compliance: str, reward: float, *, then: str = "stop", translator: str | None = None
    ) -> Self:
        """A classic bolt (De Giacomo et al. 2019): pay ``reward`` for each letter while the trace complies.

        ``then`` says what follows once no continuation can comply. The machine never terminates.
        """
        with working_on("restraining bolt"):
            parsed = _formula(compliance, then, translator)
            automaton = acceptor(parsed, translator)
            holding = restarting(automaton, decided(automaton, False), then, lambda edge: edge)
            return cls._of(_paying(holding, _reward(reward)), [parsed])

    def __add__(self, other: "RewardMachine") -> "RewardMachine":
        """The machine that pays what both pay, and terminates when either does."""
        if not isinstance(other, RewardMachine):
            return NotImplemented
        diagrams = Diagrams(self.monitor.variables + other.monitor.variables)

        def summed(mine: Edge, theirs: Edge) -> int:
            ends = TERMINAL in (self.monitor.notes[mine.target], other.monitor.notes[theirs.target])
            target = _ENDED if ends else (mine.target, theirs.target)
            return diagrams.leaf(_payment(target, mine.amount + theirs.amount, mine.ending + theirs.ending))

        @cache
        def beside(mine: Edge) -> Callable[[int], int]:
            return other.monitor.loader(diagrams, lambda theirs: summed(mine, theirs))

        def rule(state: tuple[int, int]) -> int:
            if state is _ENDED:
                return diagrams.leaf(Edge(state))
            return self.monitor.loader(diagrams, lambda mine: beside(mine)(state[1]))(state[0])

        with working_on("the sum of two reward machines"):
            monitor = build(diagrams, (0, 0), rule, lambda state: TERMINAL * (state is _ENDED))
        return self._of(monitor, self.written + other.written)

    @cached_property
    def as_norm(self) -> Monitor:
        """The monitor that counts the size of each payment below 0."""

        def counted(edge: Edge) -> Edge:
            count, final = max(0.0, -edge.amount), max(0.0, -edge.ending)
            return Edge(edge.target, count, min(count, final), final * ending_matters)

        ending_matters = any(edge.ending < min(0.0, edge.amount) for edge in self.monitor.edges)
        if not any(edge.amount < 0 or edge.ending < 0 for edge in self.monitor.edges):
            raise InputError("its machine never pays less than 0, so nothing would violate it")
        return _relabelled(self.monitor, counted, keep_terminal=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RewardMachine) and (self.monitor, self.written) == (
            other.monitor,
            other.written,
        )

    def __hash__(self) -> int:
        return hash(self.monitor)

    def __repr__(self) -> str:
        return repr(self.monitor).replace("Monitor", "RewardMachine", 1)


def _payment(target: Hashable, reward: float, final: float | None = None) -> Edge:
    """An edge of a machine. Its ``ending`` is what it pays on an episode's final letter."""
    return Edge(target, reward, ending=reward if final is None else final)


def _relabelled(monitor: Monitor, output: Callable[[Edge], Edge], keep_terminal: bool) -> Monitor:
    diagrams = Diagrams()
    rule = monitor.loader(diagrams, lambda edge: diagrams.leaf(output(edge)))
    return build(
        diagrams, 0, rule, lambda state: TERMINAL * (keep_terminal and monitor.notes[state] == TERMINAL)
    )


def _paying(monitor: Monitor, reward: float) -> Monitor:
    """Pay ``reward`` for each count."""

    def paid(edge: Edge) -> Edge:
        return _payment(edge.target, reward * edge.amount + 0.0, reward * max(edge.amount, edge.ending) + 0.0)

    return _relabelled(monitor, paid, keep_terminal=True)


def _from_edges(
    edges: Sequence[tuple[Hashable, Hashable, Formula, float]],
    initial: Hashable,
    terminal: Sequence[Hashable],
    stay: bool,
) -> Monitor:
    leaving: dict[Hashable, list[tuple[Hashable, Formula, float]]] = {}
    for source, target, guard, reward in edges:
        leaving.setdefault(source, []).append((target, guard, reward))
    if initial in terminal or initial not in list(leaving):
        raise InputError(f"the initial state {initial!r} must have an edge and must not be terminal")
    if stay:  # a misspelt terminal state would leave the real one waiting for ever
        states = [state for edge in edges for state in edge[:2]]
        for state in terminal:
            if state not in states:
                raise InputError(unknown("terminal state", str(state), set(map(str, states))))
    diagrams = Diagrams(good_order(*(edge[2] for edge in edges)))
    ended = {_ENDED, *terminal}

    def rule(state: Hashable) -> int:
        diagram = diagrams.leaf(Edge(state if stay or state in ended else _ENDED))
        for target, guard, reward in reversed([] if state in ended else leaving.get(state, [])):
            diagram = diagrams.choose(diagrams.of(guard), diagrams.leaf(_payment(target, reward)), diagram)
        return diagram

    return build(diagrams, initial, rule, lambda state: TERMINAL * (state in ended))


def _checked(number: int, edge: object) -> tuple[Hashable, Hashable, Formula, float]:
    with working_on(f"edge {number}"):
        if (
            not isinstance(edge, tuple | list)
            or len(edge) != 4
            or not all(isinstance(s, Hashable) for s in edge)
        ):
            raise InputError(f"expected (source, target, guard, reward), got {edge!r}")
        return edge[0], edge[1], parse_condition(checks.text("a guard", edge[2])), _reward(edge[3])


def _reward(value: object) -> float:
    return checks.finite("a reward", value)


def _formula(text: str, then: str, translator: str | None) -> Formula:
    checks.choice("`then`", then, THEN)
    checks.choice("`translator`", translator or "builtin", TRANSLATORS)
    return parse_formula(checks.text("a formula", text))
