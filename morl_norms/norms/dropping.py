"""``unless`` on a formula or a machine, which works as it does on the obligation that they spell out."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from morl_norms.norms.diagrams import Diagrams
from morl_norms.norms.formula import Formula
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor, decided
from morl_norms.norms.verdicts import STOPPED


class _OnlyFromTheStart(Exception):
    """Ends a search, whose states are pairs, at the first trace that settles it."""


@lru_cache(maxsize=256)
def dropping(monitor: Monitor, unless: Formula, afresh: bool) -> Monitor:
    """``monitor``, which counts nothing where ``unless`` holds, and then starts ``afresh`` or else stops."""
    diagrams = Diagrams(monitor.variables)
    dropped, load = diagrams.of(unless), monitor.loader(diagrams, diagrams.leaf)
    silent = decided(monitor, False)

    def rule(state: int) -> int:
        if state == STOPPED or (silent and state == silent.target):
            return diagrams.leaf(Edge(STOPPED))
        return diagrams.choose(dropped, diagrams.leaf(Edge(0 if afresh else STOPPED)), load(state))

    return build(diagrams, 0, rule)


@lru_cache(maxsize=256)
def applies_throughout(acceptor: Monitor) -> bool:
    """Whether a violation is one whatever came before it, as with ``F(…)``, and not only from the start.

    That is so if no trace is accepted on its own and rejected after one more letter in front.
    """
    diagrams = Diagrams(acceptor.variables)

    def together(alone: Edge, after: Edge) -> int:
        return diagrams.leaf(Edge(STOPPED if alone.amount > after.amount else (alone.target, after.target)))

    @cache
    def beside(alone: Edge) -> Callable[[int], int]:
        return acceptor.loader(diagrams, lambda after: together(alone, after))

    def rule(pair: Any) -> int:
        if pair == STOPPED:
            raise _OnlyFromTheStart
        if pair is None:
            return acceptor.loader(diagrams, lambda first: diagrams.leaf(Edge((0, first.target))))(0)
        return acceptor.loader(diagrams, lambda alone: beside(alone)(pair[1]))(pair[0])

    try:
        build(diagrams, None, rule)
    except _OnlyFromTheStart:
        return False
    return True
