"""Reward machines (Toro Icarte et al. 2022): automata that pay for letters, as tasks or as norms."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Self

from morl_norms import checks
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.norms import payments
from morl_norms.norms.duties import Duty, duty_monitor
from morl_norms.norms.formula import Formula
from morl_norms.norms.machine_file import read_machine
from morl_norms.norms.monitor import Monitor, decided
from morl_norms.norms.parsing import SYNTAXES, parse_condition, parse_formula
from morl_norms.norms.recursion import working_on
from morl_norms.norms.verdicts import RESTARTS, THEN, TRANSLATORS, acceptor, formula_monitor, restarting


class RewardMachine:
    """A machine with edges ``(source, target, guard, reward)``, of which the first that matches is taken.

    States may have any names. A letter that matches no edge pays 0, and the machine stays where it is or,
    with ``otherwise="terminate"``, terminates. A terminal state pays nothing more.

    Examples:
        >>> RewardMachine([("empty", "full", "coffee", 0), ("full", "done", "office", 1)], terminal=["done"])
        <RewardMachine: 3 states over coffee, office>
    """

    monitor: Monitor  # whose counts are the payments
    written: tuple[Formula, ...]  # its guards or formulas, as the user wrote them
    adds: bool = False  # as a task, whether it pays on top of the environment's reward, not in its place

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
            monitor = payments.from_edges(
                checked, initial, checks.listed("`terminal`", terminal), otherwise == "stay"
            )
            self._set(monitor, (guard for _, _, guard, _ in checked))

    def _set(self, monitor: Monitor, written: Iterable[Formula], adds: bool = False) -> Self:
        self.monitor, self.written, self.adds = replace(monitor, pays=True), tuple(written), adds
        return self

    @classmethod
    def _of(cls, monitor: Monitor, written: Iterable[Formula], adds: bool = False) -> Self:
        return cls.__new__(cls)._set(monitor, written, adds)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read the text format of Toro Icarte et al., in which a letter that matches no edge terminates."""
        with working_on(str(path)):
            initial, terminal, edges = read_machine(path)
            return cls._of(
                payments.from_edges(edges, initial, terminal, stay=False), (edge[2] for edge in edges)
            )

    @classmethod
    def from_formula(
        cls,
        formula: str,
        reward: float = 1.0,
        *,
        then: str = "stop",
        translator: str | None = None,
        syntax: str | None = None,
    ) -> Self:
        """Pay ``reward`` once ``formula`` is true of every continuation, or of the finished trace.

        With ``then="stop"`` the machine terminates once it has paid.
        """
        with working_on("reward machine"):
            parsed = _formula(formula, then, translator, syntax)
            counting = formula_monitor(parsed, then, translator, terminates=True)
            return cls._of(payments.paying(counting, _reward(reward)), [parsed])

    @classmethod
    def from_obligation(cls, condition: str, obligation: str, deadline: str, *, reward: float = -1.0) -> Self:
        """After ``condition``, ``obligation`` must come before ``deadline``. Each miss pays ``reward``."""
        with working_on("reward machine"):
            written = [
                parse_condition(checks.text("a condition", each))
                for each in (obligation, condition, deadline)
            ]
            duty = Duty("achievement", written[0], written[1], written[2], lapses=True)
            return cls._of(payments.paying(duty_monitor(duty), _reward(reward)), written)

    @classmethod
    def restraining_bolt(
        cls,
        compliance: str,
        reward: float,
        *,
        then: str = "stop",
        translator: str | None = None,
        syntax: str | None = None,
    ) -> Self:
        """A classic bolt (De Giacomo et al. 2019): pay ``reward`` for each letter while the trace complies.

        ``then`` says what follows once no continuation can comply. The machine never terminates, and
        as a task it ``adds`` to the environment's reward.
        """
        with working_on("restraining bolt"):
            checks.choice("`then`", then, RESTARTS)
            parsed = _formula(compliance, then, translator, syntax)
            automaton = acceptor(parsed, translator)
            holding = restarting(automaton, decided(automaton, False), then, lambda edge: edge)
            return cls._of(payments.paying(holding, _reward(reward)), [parsed], adds=True)

    def __add__(self, other: RewardMachine) -> RewardMachine:
        """The machine that pays what both pay, and terminates when either does."""
        if not isinstance(other, RewardMachine):
            return NotImplemented
        with working_on("the sum of two reward machines"):
            monitor = payments.summed(self.monitor, other.monitor)
        return self._of(monitor, self.written + other.written, self.adds and other.adds)

    @cached_property
    def as_norm(self) -> Monitor:
        """The monitor that counts the size of each payment below 0."""
        return payments.counting(self.monitor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RewardMachine) and (self.monitor, self.adds) == (other.monitor, other.adds)

    def __hash__(self) -> int:
        return hash(self.monitor)

    def __repr__(self) -> str:
        return repr(self.monitor).replace("Monitor", "RewardMachine", 1)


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
    return checks.real("a reward", value)


def _formula(text: str, then: str, translator: str | None, syntax: str | None) -> Formula:
    checks.choice("`then`", then, THEN)
    checks.choice("`translator`", translator or "builtin", TRANSLATORS)
    checks.choice("`syntax`", syntax or "default", SYNTAXES)
    return parse_formula(checks.text("a formula", text), syntax)
