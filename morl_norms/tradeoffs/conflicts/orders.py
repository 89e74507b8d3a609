"""Groups of priority orders. An order picks, of all outcomes, the one that is lexicographically least."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np

from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Floats
from morl_norms.tradeoffs.conflicts.result import Group

_EVERY_ORDER = 4
_MOST_CLAUSES = 6


class Ranking:
    """Several outcomes' counts, with what is equal to within rounding made equal."""

    def __init__(self, counts: Floats, noise: Floats) -> None:
        """``counts`` has a row for each outcome. Those within ``noise`` of each other are equal too."""
        ranks = np.zeros(counts.shape, int)
        for norm, column in enumerate(counts.T):
            floor, rank = -1.0, -1
            for row in np.argsort(column):
                if column[row] > floor:
                    floor = column[row] * (1 + SAME) + noise[row, norm]
                    rank += 1
                ranks[row, norm] = rank
        self.ranks, self.first = np.unique(ranks, axis=0, return_index=True)
        """A row for each group of equal outcomes, and the first outcome in it."""

    def pick(self, order: Sequence[int]) -> int:
        """The group that an order leads to."""
        return int(np.lexsort(self.ranks[:, list(order)[::-1]].T)[0]) if len(order) else 0

    def shares(self) -> list[float]:
        """The share of all orders that leads to each group. Of the norms that matter, any may come first."""

        @cache
        def among(groups: tuple[int, ...]) -> Counter[int]:
            ranks = self.ranks[list(groups)]
            least = ranks == ranks.min(axis=0)
            deciding = least.T[~least.all(axis=0)]
            shares: Counter[int] = Counter({} if len(deciding) else groups)
            for left in deciding:
                for group, share in among(tuple(np.array(groups)[left].tolist())).items():
                    shares[group] += share / len(deciding)  # type: ignore[assignment]
            return shares

        found = among(tuple(range(len(self.ranks))))
        return [float(found[group]) for group in range(len(self.ranks))]

    def condition(self, group: int, names: Sequence[str]) -> str | None:
        """Exactly which orders lead to a group, unless that takes too many words.

        Against each rival, some norm that is better off here must come before all that are worse off.
        """
        own = self.ranks[group]
        clauses = {
            (frozenset(np.flatnonzero(own < rival).tolist()), int(worse))
            for rival in self.ranks
            for worse in np.flatnonzero(own > rival)
        }
        before: dict[frozenset[int], list[int]] = {}
        for better, worse in sorted(clauses, key=lambda clause: (clause[1], sorted(clause[0]))):
            if not any(other < better and norm == worse for other, norm in clauses):
                before.setdefault(better, []).append(worse)
        if len(before) > _MOST_CLAUSES:
            return None
        name = names.__getitem__
        phrases = [
            f"{' or '.join(map(name, sorted(better)))} before {' and '.join(map(name, worse))}"
            for better, worse in before.items()
        ]
        return "; ".join(phrases) or "any"


def grouped(
    ranking: Ranking, outcome: Callable[[int], Group], names: Sequence[str], complete: bool
) -> tuple[list[Group], dict[str, dict[str, float]]]:
    """The ``groups`` and ``orders`` of a result. The first outcome is that of the problem's own order."""
    groups = [replace(outcome(first), current=bool(first == 0)) for first in ranking.first]
    if complete:
        groups = [
            replace(group, condition=ranking.condition(number, names), share=share)
            for number, (group, share) in enumerate(zip(groups, ranking.shares(), strict=True))
        ]
    picked = {group.order: group for group in groups}
    if complete and len(names) <= _EVERY_ORDER:
        picked = {
            tuple(names[norm] for norm in order): groups[ranking.pick(order)]
            for order in permutations(range(len(names)))
        }
    orders = {
        " > ".join(order): {name: group.violations[name] for name in order} for order, group in picked.items()
    }
    return sorted(groups, key=lambda group: (not group.current, -(group.share or 0))), orders
