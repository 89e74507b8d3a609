"""Reduced ordered decision diagrams with any values at their leaves (Bryant 1986; Fujita et al. 1997).

A diagram is an integer, and two diagrams of one ``Diagrams`` are the same function exactly when they are the
same integer. Variables are ordered by first use, which keeps the atoms of a clause together: sorted by name,
``a1 & b1 | a2 & b2 | …`` would take exponential room.
"""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from morl_norms.limits import limit, too_many
from morl_norms.norms.formula import VARIABLES, Formula, size, variables

NO, YES = 0, 1
LEAF = sys.maxsize  # the level of every leaf: below all variables

_FEW = 10  # variables: so few that any order will do, and guards may as well read as the user wrote them


def good_order(*formulas: Formula) -> list[Formula]:
    """The formulas' variables, those of the largest operand first, since it depends most on the order."""
    whole = Formula("&", formulas)
    if len(written := variables(whole)) <= _FEW:
        return written
    order, stack = [], [whole]
    while stack:
        if (part := stack.pop()).op in VARIABLES:
            order.append(part)
        else:
            stack += sorted(part.args, key=size, reverse=True)[::-1]
    return order


class Diagrams:
    """A store of diagrams. ``nodes[d]`` is (level, low, high), and children come before their parents."""

    def __init__(self, order: Iterable[Formula] = ()) -> None:
        self.levels = {variable: level for level, variable in enumerate(dict.fromkeys(order))}
        self.nodes: list[tuple[int, int, int]] = [(LEAF, NO, NO), (LEAF, YES, YES)]
        self.values: dict[int, Any] = {NO: False, YES: True}
        self._leaves: dict[Hashable, int] = {}
        self._unique: dict[tuple[int, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._room = limit("decision-diagram entries")

    def leaf(self, value: Hashable) -> int:
        # With its type, since a plain tuple of six flags can equal an edge.
        if (found := self._leaves.get(key := (type(value), value))) is None:
            found = self._leaves[key] = len(self.nodes)
            self.nodes.append((LEAF, found, found))
            self.values[found] = value
        return found

    def node(self, level: int, low: int, high: int) -> int:
        if low == high:
            return low
        if (found := self._unique.get(key := (level, low, high))) is None:
            found = self._unique[key] = len(self.nodes)
            if found > self._room:
                raise too_many("decision-diagram entries")
            self.nodes.append(key)
        return found

    def variable(self, variable: Formula) -> int:
        return self.node(self.levels.setdefault(variable, len(self.levels)), NO, YES)

    def choose(self, test: int, then: int, otherwise: int) -> int:
        """``then`` where the Boolean diagram ``test`` holds, and ``otherwise`` elsewhere."""
        if test == YES or then == otherwise:
            return then
        if test == NO:
            return otherwise
        if then == YES and otherwise == NO:
            return test
        if (found := self._choices.get(key := (test, then, otherwise))) is None:
            if len(self._choices) > self._room:
                raise too_many("decision-diagram entries")
            (i, i0, i1), (t, t0, t1), (e, e0, e1) = self.nodes[test], self.nodes[then], self.nodes[otherwise]
            top = min(i, t, e)
            if i != top:
                i0 = i1 = test
            if t != top:
                t0 = t1 = then
            if e != top:
                e0 = e1 = otherwise
            found = self._choices[key] = self.node(top, self.choose(i0, t0, e0), self.choose(i1, t1, e1))
        return found

    def both(self, first: int, second: int) -> int:
        return self.choose(first, second, NO)

    def either(self, first: int, second: int) -> int:
        return self.choose(first, YES, second)

    def negated(self, test: int) -> int:
        return self.choose(test, NO, YES)

    def of(
        self,
        formula: Formula,
        temporal: Callable[[Formula], int] | None = None,
        known: Mapping[Formula, int] | None = None,
    ) -> int:
        """The diagram of a condition, or of a formula whose ``temporal`` parts the caller translates.

        The variables that are ``known`` are replaced by their diagrams.
        """
        op = formula.op
        if op in VARIABLES:
            return known[formula] if known and formula in known else self.variable(formula)
        if op in ("true", "false"):
            return YES if op == "true" else NO
        if temporal and op not in ("!", "&", "|", "->", "<->"):
            return temporal(formula)
        *others, result = [self.of(operand, temporal, known) for operand in formula.args]
        for other in reversed(others):
            if op == "|":
                result = self.either(other, result)
            else:
                result = self.choose(
                    other, result, NO if op == "&" else YES if op == "->" else self.negated(result)
                )
        return self.negated(result) if op == "!" else result

    def tested(self, diagram: int) -> set[int]:
        """The variables on which ``diagram`` depends, each as its own diagram."""
        seen, stack = {diagram}, [diagram]
        while stack:
            stack += (new := set(self.nodes[stack.pop()][1:]) - seen)
            seen |= new
        return {self.node(self.nodes[node][0], NO, YES) for node in seen if node not in self.values}

    def pairer(self, combine: Callable[[Any, Any], int], absorbing: int = -1) -> Callable[[int, int], int]:
        """A function that lays two diagrams over each other, with the leaf ``combine(value, value)``.

        Wherever either has the leaf ``absorbing``, so has the result.
        """
        done: dict[tuple[int, int], int] = {}
        nodes, values, node = self.nodes, self.values, self.node

        def paired(first: int, second: int) -> int:
            if first == absorbing or second == absorbing:
                return absorbing
            if (found := done.get(key := (first, second))) is None:
                if len(done) > self._room:
                    raise too_many("decision-diagram entries")
                (a, a0, a1), (b, b0, b1) = nodes[first], nodes[second]
                if a < b:
                    found = node(a, paired(a0, second), paired(a1, second))
                elif b < a:
                    found = node(b, paired(first, b0), paired(first, b1))
                elif a == LEAF:
                    found = combine(values[first], values[second])
                else:
                    found = node(a, paired(a0, b0), paired(a1, b1))
                done[key] = found
            return found

        return paired

    def together(self, diagrams: Sequence[int], combine: Callable[..., int]) -> int:
        """The diagram that has the leaf ``combine(*values)`` where ``diagrams`` have those values."""
        appended = self.pairer(lambda values, value: self.leaf((*values, value)))
        whole = self.leaf(())
        for diagram in diagrams:
            whole = appended(whole, diagram)
        return self.mapper(lambda values: combine(*values))(whole)

    def mapper(self, replace: Callable[[Any], int]) -> Callable[[int], int]:
        """A function that replaces each leaf of a diagram by the leaf ``replace(value)``."""
        done: dict[int, int] = {}

        def mapped(diagram: int) -> int:
            if (found := done.get(diagram)) is None:
                level, low, high = self.nodes[diagram]
                found = done[diagram] = (
                    replace(self.values[diagram])
                    if level == LEAF
                    else self.node(level, mapped(low), mapped(high))
                )
            return found

        return mapped
