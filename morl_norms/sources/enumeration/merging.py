"""Making one state of the snapshots that an agent cannot tell apart.

That is right if they behave alike: each action has the same chance of each reward, event and next
observation. Failing that, it is still right if all *beliefs* with one observation behave alike. A belief is
the distribution over snapshots given all that an episode has shown, so a card that is dealt face down does no
harm. Under a time limit the step number may be taken into the state too.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, product
from math import isclose
from numbers import Real
from typing import Any

import numpy as np

from morl_norms.environment.atoms import NOTHING, Names
from morl_norms.environment.failures import HiddenState, NoModel
from morl_norms.environment.observations import in_words
from morl_norms.planning.accuracy import NEGLIGIBLE
from morl_norms.progress import announce
from morl_norms.sources.enumeration.search import TERMINATED, TRUNCATED, Search

_Belief = tuple[tuple[int, float], ...]
_Behaviour = dict[tuple[int, int, int], float]
"""The chance of each effect and next state, for each action."""
_BELIEFS_PER_NODE = 20


class Unlike(Exception):
    def __init__(self, one: _Belief, other: _Belief) -> None:
        self.beliefs = one, other


def _alike(one: dict[Any, float], other: dict[Any, float]) -> bool:
    return one == other or (
        one.keys() == other.keys() and all(isclose(one[key], other[key], rel_tol=NEGLIGIBLE) for key in one)
    )


class Merged:
    """The states and their outcomes. It raises ``Unlike`` if they cannot be made in this way."""

    def __init__(self, search: Search, steps: int | None, by_step: bool, mixing: bool) -> None:
        self.search, self.steps, self.by_step, self._mixing = search, steps, by_step, mixing
        self._numbers: dict[Any, int] = {}
        self.views: list[int] = []
        """One of each state's."""
        self.ended, self.first = bytearray(), list[_Belief | None]()
        self.varying: Names = NOTHING
        """The labels that differ within a state."""
        self.source, self.action, self.effect, self.target = (array("i") for _ in range(4))
        self.chance = array("d")
        self.start: dict[int, float] = {}
        self._merge()

    def _state(self, node: int, step: int) -> int:
        search = self.search
        view, ended = search.views[number := search.view_of[node]], search.keys[node] is TERMINATED
        key = -1 - number if ended else (view.observation, step) if self.by_step else view.observation
        if (state := self._numbers.get(key)) is None:
            state = self._numbers[key] = len(self.views)
            self.views.append(number)
            self.ended.append(ended)
            self.first.append(None)
        elif self.views[state] != number:
            self.varying |= view.labels ^ search.views[self.views[state]].labels
        return state

    def _beliefs(self, shown: dict[Any, dict[int, float]]) -> Iterator[_Belief]:
        """Given the nodes that there can be after each thing that can be shown."""
        for nodes in shown.values():
            if self._mixing and len(nodes) > 1:
                total = sum(nodes.values())
                yield tuple((node, float(f"{nodes[node] / total:.14g}")) for node in sorted(nodes))
            else:
                yield from (((node, 1.0),) for node in nodes)

    def _behaviour(self, belief: _Belief, step: int) -> tuple[_Behaviour, Iterator[_Belief]]:
        search = self.search
        rows: _Behaviour = defaultdict(float)
        shown: dict[Any, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for node, share in belief:
            for outcome in search.spans[node] or ():
                target, chance = search.target[outcome], share * search.chance[outcome]
                row = search.action[outcome], search.effect[outcome], self._state(target, step + 1)
                rows[row] += chance
                if type(search.keys[target]) is tuple:
                    shown[self._mixing and (row, search.views[search.view_of[target]].allowed)][target] += (
                        chance
                    )
        return rows, self._beliefs(shown)

    def _starts(self) -> Iterator[_Belief]:
        search = self.search
        for nodes in search.starts:
            start: dict[int, float] = defaultdict(float)
            shown: dict[Any, dict[int, float]] = defaultdict(dict)
            for node, chance in nodes.items():
                start[state := self._state(node, 0)] += chance
                shown[state, search.views[search.view_of[node]].allowed][node] = chance
            if not _alike(self.start or start, start):
                raise search.carries_over()
            self.start = start
            yield from self._beliefs(shown)

    def _merge(self) -> None:
        level = dict.fromkeys(self._starts())
        seen, done, spans = set(level), 0, dict[int, range]()
        for step in count() if self.steps is None else range(self.steps):
            following: dict[_Belief, None] = {}
            for belief in level:
                state, (rows, after) = self._state(belief[0][0], step), self._behaviour(belief, step)
                if (first := self.first[state]) is None:
                    self.first[state], spans[state] = belief, self.record(state, rows)
                else:
                    known = {
                        (self.action[o], self.effect[o], self.target[o]): self.chance[o] for o in spans[state]
                    }
                    if not _alike(known, rows) or (
                        self._mixing and len(seen) > 1000 + _BELIEFS_PER_NODE * len(self.search.keys)
                    ):
                        raise Unlike(first, belief)
                following.update({each: None for each in after if self.by_step or each not in seen})
                if not (done := done + 1) % 20_000:
                    announce("Merging the simulator's states", done)
            seen.update(following)
            if not (level := following):
                break

    def record(self, state: int, rows: _Behaviour) -> range:
        for (action, effect, target), chance in rows.items():
            self.source.append(state)
            self.action.append(action)
            self.effect.append(effect)
            self.target.append(target)
            self.chance.append(chance)
        return range(len(self.chance) - len(rows), len(self.chance))

    @property
    def unfinished(self) -> list[int]:
        """The states that an episode enters only as its time runs out."""
        return [state for state, first in enumerate(self.first) if first is None and not self.ended[state]]


def _listed(names: Any) -> str:
    return " and ".join(map(repr, list(names)[:3]))


def _layers(search: Search) -> int | None:
    """The length of the longest episode, if each node is met at only one step."""
    level, seen = {node for start in search.starts for node in start}, set[int]()
    steps = 0
    while level:
        steps += 1
        if not seen.isdisjoint(level):
            return None
        seen |= level
        targets = (search.target[outcome] for node in level for outcome in search.spans[node] or ())
        level = {each for each in targets if type(search.keys[each]) is tuple}
    return steps


def merged(search: Search) -> Merged:
    """By observation if that is right, and otherwise by step number too."""
    if TRUNCATED in search.keys and (search.clock.irregular or _layers(search) is None):
        raise NoModel(
            "it truncates some episodes sooner than others, which is no time limit; return terminated for "
            "an ending"
        )
    return merged_up_to(search, search.clock.limit or search.reach.steps)


def merged_up_to(search: Search, steps: int | None) -> Merged:
    """For episodes of so many steps. If that cannot be done, it cannot for longer ones either."""
    for by_step, mixing in product([False, True] if steps else [False], [False, True]):
        try:
            return Merged(search, steps, by_step, mixing)
        except Unlike as error:
            beliefs = error.beliefs
    raise _hidden(search, beliefs, steps)


def _hidden(search: Search, beliefs: tuple[_Belief, _Belief], steps: int | None) -> HiddenState:
    def values(belief: _Belief, place: int) -> dict[Any, float]:
        chances: dict[Any, float] = defaultdict(float)
        for node, share in belief:
            chances[search.keys[node][place]] += share
        return chances

    names = [
        name
        for place, name in enumerate(search.simulator.names)
        if not _alike(*(values(each, place) for each in beliefs))
    ]
    names = names or search.simulator.names
    remedy = f"Let the agent see it, with observe = {names[:3]}".replace("'", '"')
    sample = dict(zip(search.simulator.names, search.keys[beliefs[0][0][0]], strict=True))
    if not all(isinstance(sample[name], Real | np.bool_ | None) for name in names):
        remedy += ", or with a function for each that makes numbers of it"
    if steps is None and (longest := _layers(search)):
        try:
            Merged(search, longest, by_step=True, mixing=True)
            remedy = f"The step number tells it, so set horizon = {longest}"
        except Unlike:
            pass
    seen = search.observations[search.views[search.view_of[beliefs[0][0][0]]].observation]
    return HiddenState(
        f"the observation hides part of the state: what follows {in_words(seen)} depends on "
        f"{_listed(names)}. {remedy}"
    )
