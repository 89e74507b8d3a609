"""Costs: norms whose count on a step is a number that the step gives.

A cost's monitor reads one atom, which holds where the number is above 0, and counts 1 for it. So triggers,
permissions and ``violated(…)`` treat it like any prohibition. The count is then multiplied by the number.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from morl_norms.norms.parsing import normal

CostRule = str | Callable[..., Any]


def cost_atom(norm: str) -> str:
    """The atom that holds on a step on which this norm's cost is above 0."""
    return f"cost:{normal(norm)}"


class Cost(str):
    """The event that a step had a cost of this size, which may be 0.

    It travels with the step's other events, so whatever tells steps apart by those goes by costs too.
    """

    norm: str
    size: float

    def __new__(cls, norm: str, size: float) -> Self:
        size = float(size) + 0.0
        event = super().__new__(cls, f"cost:{norm}={size!r}")
        event.norm, event.size = norm, size
        return event

    def __getnewargs__(self) -> tuple[str, float]:  # type: ignore[override]
        return self.norm, self.size


def with_costs(events: Iterable[str], sizes: Mapping[str, float]) -> frozenset[str]:
    return frozenset([*events, *(Cost(norm, size) for norm, size in sizes.items())])


def apart(events: Iterable[str]) -> tuple[frozenset[str], dict[str, float]]:
    """The plain events, and the size of each cost in the order of their names."""
    events = frozenset(events)
    costs = [each for each in events if isinstance(each, Cost)]
    return events.difference(costs), dict(sorted((each.norm, each.size) for each in costs))
