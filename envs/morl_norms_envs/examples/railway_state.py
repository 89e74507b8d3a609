"""What a train's table is indexed by."""

from bisect import bisect
from typing import Any


def state(obs: Any, info: Any) -> tuple[int, int, int, int]:
    """The outlook on both branches, and roughly how far it is and how much further by the other branch."""
    ahead, other, distance, detour = obs.tolist()
    return ahead, other, bisect((10, 25), distance), bisect((5,), detour)
