"""Which norms can be kept together, and where the priority orders lead.

A policy has a norm's fewest violations exactly when it makes only that norm's best choices. So a set of norms
can be kept together exactly when the choices that are best for all of them never run out, which the graph
decides: once each norm has been solved alone, conflicts cost no further solve.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.compliance import comply
from morl_norms.planning.model import Indices, Mask, Model
from morl_norms.planning.parallel import parallel_map
from morl_norms.progress import announce

Norms = frozenset[int]
type Together[Kept] = Callable[[Sequence[Kept]], bool]
"""Whether some norms can all be kept, given for each what that takes, such as its best choices."""


@dataclass(frozen=True, eq=False)
class Best:
    """What one norm could have if the others did not matter."""

    choices: Mask
    least: float
    certain: bool = True


Minimiser = Callable[[graph.Part, int], Best]


class TooMany(Exception):
    """The work that was allowed is used up."""


def minimise(part: graph.Part, norm: int) -> Best:
    """The part's choices that give a norm its fewest violations, undiscounted, from the start."""
    found = comply(part.model, 1.0, order=[norm])
    return Best(found.allowed, float(found.least[norm]), found.certain)


def compatible(model: Model, masks: Sequence[Mask]) -> bool:
    """Whether some policy makes only choices that are in all of the masks."""
    return not masks or bool(
        model.any_choice(model.invariant_set(np.logical_and.reduce(masks)))[model.starts].all()
    )


def _core[Kept](
    together: Together[Kept], masks: dict[int, Kept], norms: Norms, given: Sequence[Kept] = ()
) -> Norms:
    """A minimal subset of ``norms`` that cannot be kept together, or nothing if they all can."""
    if together([*given, *(masks[norm] for norm in norms)]):
        return frozenset()
    for spared in sorted(norms, reverse=True):
        if not together([*given, *(masks[norm] for norm in norms - {spared})]):
            norms -= {spared}
    return norms


def minimal_conflicts[Kept](
    together: Together[Kept], masks: dict[int, Kept], most_sets: int
) -> tuple[list[Norms], bool]:
    """The minimal sets that cannot be kept together, and whether ``most_sets`` tests found them all.

    The largest sets that hold no known conflict are tested until all pass.
    """
    found: list[Norms] = []
    passed: list[Norms] = []
    waiting = [frozenset(masks)]
    while waiting and len(passed) + len(found) < most_sets and len(waiting) < most_sets:
        announce("Looking for conflicts", len(found))
        if not (conflict := _core(together, masks, waiting[-1])):
            passed.append(waiting.pop())
            continue
        found.append(conflict)
        split = {norms - {norm} for norms in waiting if conflict <= norms for norm in conflict}
        waiting = [norms for norms in waiting if not conflict <= norms]
        for norms in sorted(split, key=lambda norms: (-len(norms), sorted(norms))):
            if not any(norms <= other for other in (*waiting, *passed)):
                waiting.append(norms)
    return sorted(found, key=lambda norms: (len(norms), sorted(norms))), not waiting


@dataclass(frozen=True, eq=False)
class Outcome:
    """Where one order leads."""

    order: tuple[int, ...]
    counts: dict[int, float]
    choices: Indices
    """Those of the whole model that are left."""


class Orders:
    """The outcomes of all priority orders, without trying them all.

    Only norms in conflict are put in each order. If the others can have their fewest violations in every
    outcome of those, then their places make no difference. If not, the ones that cannot are ordered too.
    """

    def __init__(self, model: Model, minimiser: Minimiser, most_solves: int) -> None:
        self._model, self._minimiser, self._left = model, minimiser, most_solves
        self._known: dict[tuple[bytes, Norms], list[Outcome]] = {}
        self.certain = True

    def follow(self, order: Sequence[int]) -> Outcome:
        part, counts = graph.whole(self._model), {}
        for norm in order:
            best = self._best(part, norm)
            part, counts[norm] = part.restrict(best.choices, from_start=True), best.least
        return Outcome(tuple(order), counts, part.choices)

    def outcomes(self) -> list[Outcome]:
        """One for each distinct result. Raises ``TooMany`` if that takes more solves than were allowed."""
        return self._outcomes(graph.whole(self._model), frozenset(range(self._model.n_norms)))

    def _best(self, part: graph.Part, norm: int) -> Best:
        best = self._minimiser(part, norm)
        if not best.certain:
            self.certain = False
        return best

    def _outcomes(self, part: graph.Part, norms: Norms) -> list[Outcome]:
        key = _digest(part.choices), norms
        if key not in self._known:
            self._left -= len(norms)
            if self._left < 0:
                raise TooMany
            announce("Trying priority orders", len(self._known))
            distinct = {_digest(outcome.choices): outcome for outcome in self._explore(part, norms)}
            self._known[key] = list(distinct.values())
        return self._known[key]

    def _explore(self, part: graph.Part, norms: Norms) -> Iterator[Outcome]:
        model, listed = part.model, sorted(norms)
        best = dict(zip(listed, parallel_map(model, partial(self._best, part), listed), strict=True))
        masks = {norm: each.choices for norm, each in best.items()}
        together = partial(compatible, model)
        ordered: Norms = frozenset()
        while core := _core(together, masks, norms - ordered):
            ordered |= core
        while True:
            heads = [] if ordered else [Outcome((), {}, part.choices)]
            for first in sorted(ordered):
                for rest in self._outcomes(part.restrict(masks[first], from_start=True), ordered - {first}):
                    heads.append(
                        Outcome((first, *rest.order), {first: best[first].least, **rest.counts}, rest.choices)
                    )
            heads = list({_digest(head.choices): head for head in heads}.values())
            left = [model.only(part.choices.searchsorted(head.choices).astype(np.int32)) for head in heads]
            others = norms - ordered
            cores = (_core(together, masks, others, [kept]) for kept in left)
            if not (core := next((each for each in cores if each), frozenset())):
                break
            squeezed = {
                norm for norm in others for kept in left if not compatible(model, [kept, masks[norm]])
            }
            ordered |= core | squeezed
        for head, kept in zip(heads, left, strict=True):
            kept = model.invariant_set(np.logical_and.reduce([kept, *(masks[norm] for norm in others)]))
            kept = graph.reached(model, kept)
            counts = head.counts | {norm: best[norm].least for norm in others}
            yield Outcome((*head.order, *sorted(others)), counts, part.choices[kept])


def _digest(choices: Indices) -> bytes:
    return blake2b(choices.tobytes(), digest_size=16).digest()
