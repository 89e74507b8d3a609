"""What a shield allows, step by step. The same code runs at home and in an exported shield.

An action's *cost* is its expected count if the reference policy takes over afterwards, less that policy's
own. An episode's expected count is the policy's plus the expected costs, so it keeps a budget if the costs
never add up to more than the *credit*: what that policy leaves of the budget. A strict shield has no costs,
and lists only the compliant actions.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import le, sub
from typing import Any

from .states import Rows, StateNumbers, UnknownState

Offers = dict[int, tuple[float, ...]]
"""The actions that a state offers, the best for the task first, each with its cost for each budget."""
_MEMO_SIZE = 200_000


class ShieldTable:
    def __init__(
        self, numbers: StateNumbers, arrays: Mapping[str, Any], first_action: int, horizon: int | None
    ) -> None:
        self._numbers, self._rows, self._arrays = numbers, Rows(arrays["rows"]), arrays
        self._first_action, self._has_steps = first_action, bool(horizon)
        self._memo: dict[Hashable, Offers] = {}

    def offers(self, episode: Any, mask: Callable[[], Any]) -> Offers:
        """None in an unknown state. The environment's ``mask`` is asked for only if it tells states apart."""
        where = episode.key, episode.labels, episode.monitors, episode.steps if self._has_steps else 0
        return self._memo.get(where) or self.look_up(where, mask)

    def look_up(self, where: tuple[Any, ...], mask: Callable[[], Any]) -> Offers:
        key, labels, monitors, step = where
        found = {n: self._offers(n, step, monitors) for n in self._numbers.like(key, labels, None)}
        found = {number: offers for number, offers in found.items() if offers}
        if len(found) > 1:
            flags = mask()
            distances = {number: self._numbers.distance(number, labels, flags) for number in found}
            first, *others = (found[n] for n in found if distances[n] == min(distances.values()))
            if any(other != first for other in others):
                raise UnknownState(
                    f"the observation {key} stands for several states, in which the shield allows different "
                    "actions; give the environment's action mask, or observations that tell them apart"
                )
            return first
        if len(self._memo) >= _MEMO_SIZE:
            self._memo.clear()
        self._memo[where] = offers = next(iter(found.values()), {})
        return offers

    def _offers(self, number: int, step: int, monitors: Iterable[int]) -> Offers:
        rows, arrays = self._rows.at(number, step, monitors), self._arrays
        rows = rows[(-arrays["values"][rows]).argsort(kind="stable")]
        actions = (arrays["actions"][rows] + self._first_action).tolist()
        return dict(zip(actions, map(tuple, arrays["costs"][rows].tolist()), strict=True))


class Credit:
    """What is ``left`` of each budget in one episode."""

    def __init__(self, start: Iterable[float], ceiling: Iterable[float], discount: float) -> None:
        """Under a ``discount`` it grows. It stops at the ``ceiling``, where it covers every cost for ever."""
        self._start, self._ceiling, self._discount = list(start), list(ceiling), discount
        self.left = self._start

    def reset(self) -> None:
        self.left = self._start

    def _usable(self) -> list[float]:
        """The reference policy's action costs nothing, so it is allowed even after a debt."""
        left = self.left
        return [max(each, 0.0) for each in left] if left and min(left) < 0 else left

    def allowed(self, offers: Offers) -> list[int]:
        left = self._usable()
        return [action for action, cost in offers.items() if all(map(le, cost, left))]

    def correct(self, offers: Offers, action: int) -> int:
        if not self.left:
            return action if action in offers else next(iter(offers))
        left = self._usable()
        if (cost := offers.get(action)) is not None and all(map(le, cost, left)):
            return action
        for other, cost in offers.items():
            if all(map(le, cost, left)):
                return other
        raise ValueError("the shield's table is damaged: a state has no action that costs nothing")

    def spend(self, offers: Offers, action: int) -> None:
        """An action that is not offered leaves a debt that cannot be paid."""
        cost = offers.get(action)
        self.left = [-float("inf")] * len(self.left) if cost is None else [*map(sub, self.left, cost)]
        if self._discount < 1:
            self.left = [
                min(x / self._discount, most) for x, most in zip(self.left, self._ceiling, strict=True)
            ]
