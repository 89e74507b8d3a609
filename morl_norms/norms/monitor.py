"""The one machine that every norm, formula and reward machine compiles to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from morl_norms.norms.diagrams import Diagrams
from morl_norms.norms.formula import Formula
from morl_norms.result import reporting

PENDING, TERMINAL = "pending", "terminal"


class Edge(NamedTuple):
    """Where one letter leads from one state, and what it counts (in a reward machine, what it pays)."""

    target: Any  # a state's number; while a monitor is being built, whatever names the state
    amount: float = 0.0
    closing: float = 0.0  # the count on an episode's final letter, of which the least over actions is taken
    ending: float = 0.0  # what ending the episode here counts, which is read with no action
    excused: bool = False  # whether a permission, an override or an allowance cancels those three
    signal: bool = False  # what it tells later monitors: that its duty stands, or a fact of the past


@dataclass(frozen=True, repr=False)
class Monitor:
    """A minimal machine, state × letter → state, count, whose initial state is 0.

    States are numbered breadth first, each state's successors in the order of the least letter that reaches
    them, so that the numbers depend on the behaviour alone. Each state has an ordered decision diagram: a
    reference ``r >= 0`` is the test ``nodes[r]``, and ``r < 0`` is the outcome ``edges[~r]``.
    """

    variables: tuple[Formula, ...]
    nodes: tuple[tuple[int, int, int], ...]  # a variable's index, where to go if false, where if true
    edges: tuple[Edge, ...]
    roots: tuple[int, ...]
    notes: tuple[str, ...]  # for each state: PENDING, TERMINAL or nothing
    pays: bool = False  # a reward machine's: counts are payments, and `ending` is the final letter's

    @property
    def n_states(self) -> int:
        return len(self.roots)

    @property
    def atoms(self) -> tuple[str, ...]:
        """What its guards test, as written in a condition."""
        return tuple(map(str, self.variables))

    def transitions(self, state: int) -> list[Any]:
        """The ways out of ``state``, with their guards and effects in words."""
        return reporting("monitors").transitions(self, state)

    def table(self, max_states: int = 50) -> Any:
        """A row for each transition of the first ``max_states`` states."""
        return reporting("monitors").table(self, max_states)

    def to_dot(self, name: str = "monitor") -> str:
        """The state diagram, for Graphviz."""
        return reporting("monitors").to_dot(self, name)

    def loader(self, diagrams: Diagrams, replace: Callable[[Edge], int]) -> Callable[[int], int]:
        """A function from a state to its diagram in ``diagrams``, with ``replace(edge)`` for each edge."""
        tests = [diagrams.variable(variable) for variable in self.variables]
        levels = [diagrams.levels[variable] for variable in self.variables]
        nodes = diagrams.nodes
        done: dict[int, int] = {}

        def load(reference: int) -> int:
            if reference not in done:
                if reference < 0:
                    done[reference] = replace(self.edges[~reference])
                else:
                    index, low, high = self.nodes[reference]
                    low, high, level = load(low), load(high), levels[index]
                    on_top = level < nodes[low][0] and level < nodes[high][0]
                    done[reference] = (
                        diagrams.node(level, low, high)
                        if on_top
                        else diagrams.choose(tests[index], high, low)
                    )
            return done[reference]

        return lambda state: load(self.roots[state])

    def __repr__(self) -> str:
        states = "1 state" if self.n_states == 1 else f"{self.n_states:,} states"
        return f"<Monitor: {states} over {', '.join(self.atoms) or 'no atom'}>"


def decided(automaton: Monitor, verdict: bool) -> Edge | None:
    """The edge, if any, after which every continuation has this ``verdict``, the empty one included.

    The automaton is minimal, so there is at most one state from which the verdict never changes.
    """
    for state, root in enumerate(automaton.roots):
        if root < 0 and automaton.edges[~root] == Edge(state, float(verdict)):
            return automaton.edges[~root]
    return None
