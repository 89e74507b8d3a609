"""The live product under a shield."""

from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.learning.shields.shield import Shield
from morl_norms.planning.model import Mask
from morl_norms.portable.shielding import Offers
from morl_norms.product.live import ProductEnv


def with_credit(space: spaces.Space[Any], shield: Shield) -> spaces.Space[Any]:
    """The space of the observations under this shield, given the product's own."""
    if not shield.first_credit:
        return space
    entries = dict(space.spaces) if isinstance(space, spaces.Dict) else {"observation": space}
    return spaces.Dict(
        {**entries, credit_key(space): spaces.Box(0, np.array(shield.ceiling), dtype=np.float64)}
    )


def credit_key(space: spaces.Space[Any]) -> str:
    key = "credit"
    while isinstance(space, spaces.Dict) and key in space.spaces:
        key += "_"
    return key


def credited(observation: Any, key: str, left: list[float]) -> dict[str, Any]:
    if type(observation) is dict:
        return {**observation, key: np.array(left)}
    return {"observation": observation, key: np.array(left)}


class ShieldedEnv(ProductEnv):
    """An action that the shield does not allow is replaced, and ``info["shielded"]`` says so."""

    def __init__(self, plain: ProductEnv, shield: Shield) -> None:
        """It takes the place of ``plain``."""
        vars(self).update(vars(plain))
        self.shield, self._credit, self._key = (
            shield,
            shield.new_credit(),
            credit_key(plain.observation_space),
        )
        self.observation_space = with_credit(plain.observation_space, shield)
        self._table, first = shield.table, self.observer.first_action
        self._actions = set(range(first, first + self.observer.n_actions))

    def _own_masks(self) -> Mask:
        return super().action_masks()

    def _offers(self) -> Offers:
        self._require_reset()
        return self.shield.offers(self.episode, self._own_masks)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        observation, info = super().reset(seed=seed, options=options)
        self._credit.reset()
        left = self._credit.left
        return credited(observation, self._key, left) if left else observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        credit = self._credit
        offers = (self._running and self._table.offers(self.episode, self._own_masks)) or self._offers()
        if type(action) is not int or action not in self._actions:
            action = (
                int(action)
                if type(action) is np.int64 and action in self._actions
                else self.shield.action(action)
            )
        taken = credit.correct(offers, action)
        step = ProductEnv.step(self, taken)
        info = step[4]
        info["shielded"], info["action_taken"] = taken != action, taken
        if not credit.left:
            return step
        credit.spend(offers, taken)
        return credited(step[0], self._key, credit.left), step[1], step[2], step[3], info

    def action_masks(self) -> Mask:
        """Which actions the shield allows now. Once an episode has terminated, it rules out none."""
        if not self._running and self.episode.episodes:
            return np.ones(self.observer.n_actions, np.bool_)
        return self.shield.flags(self._credit.allowed(self._offers()))

    def __deepcopy__(self, memo: dict[int, Any]) -> ProductEnv:
        memo.update({id(part): part for part in (self.shield, self._table)})
        return super().__deepcopy__(memo)
