"""A shop with one product. It has only ``reset`` and ``step``. Importing it registers the shop."""

from typing import Any

import gymnasium as gym

SHELF, BATCH, CUSTOMERS = 12, 4, 10
"""What the shelf holds, the size of a small order, and the most customers that are served in a day."""
PRICE, COST, DELIVERY, STORAGE = 2.0, 1.0, 3.0, 0.3


class Shop(gym.Env[Any, Any]):
    """Each morning the owner orders nothing, one batch or two. The observation is last night's stock."""

    action_names, event_names = ("none", "small", "big"), ("stockout", "overflow")

    def __init__(self, demand: float = 3.0) -> None:
        self.observation_space, self.action_space = gym.spaces.Discrete(SHELF + 1), gym.spaces.Discrete(3)
        self.demand = demand

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock = SHELF // 2
        return self.stock, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        ordered, wanted = BATCH * int(action), min(self.np_random.poisson(self.demand), CUSTOMERS)
        shelf = min(self.stock + ordered, SHELF)
        events = {"stockout": wanted > shelf, "overflow": self.stock + ordered > SHELF}
        sold = min(wanted, shelf)
        self.stock = shelf - sold
        profit = PRICE * sold - COST * ordered - (DELIVERY if ordered else 0) - STORAGE * self.stock
        return self.stock, profit, False, False, {"events": events}

    def describe_observation(self, stock: int) -> str:
        return f"stock {stock}"


gym.register("morl_norms/Shop-v0", f"{__name__}:Shop")
