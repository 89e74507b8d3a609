"""One-step Q-learning under a shield. The tables have only the actions that the shield can allow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from morl_norms.learners import q_kernels as k
from morl_norms.learners.online import Live, OnModel
from morl_norms.learning.policies.protocol import place_of
from morl_norms.learning.shields.shield import Shield
from morl_norms.planning import graph
from morl_norms.planning.accuracy import ROUGH
from morl_norms.planning.model import END
from morl_norms.portable.shielding import Offers


class ShieldedOnModel(OnModel):
    """For a strict shield that was made on the model."""

    def __init__(self, shield: Shield, *given: Any) -> None:
        self._shield = shield
        super().__init__(*given)

    def _explored(self) -> graph.Part:
        product, first_action = self.problem.product, self.problem.observer.first_action
        model, mask = product.model, np.zeros(self.problem.observer.n_actions, np.bool_)
        queue, allowed = model.starts.tolist(), ~model.every_choice()
        reached = {END, *queue}
        for state in queue:
            choices = range(*model.first_choice[state : state + 2].tolist())
            actions = model.action[choices.start : choices.stop].tolist()
            mask[:], mask[actions] = False, True
            if not (offers := self._shield.planned_offers(product, state, mask)):
                raise self._shield.unknown(*place_of(product, state))
            for action in offers:
                allowed[choice := choices[actions.index(action - first_action)]] = True
                successors = model.successor[slice(*model.first_outcome[choice : choice + 2])].tolist()
                queue += (new := set(successors) - reached)
                reached |= new
        return graph.restrict(model, allowed, from_start=False)


class ShieldedLive(Live):
    """Under budgets the credit can refuse a choice, which is then worth a little less than its replacement.

    Otherwise a first value that nothing ever corrects would draw the learner to that state.
    """

    def __init__(self, shield: Shield, *given: Any) -> None:
        super().__init__(*given)
        self._shield, self._credit, self._guard = shield, shield.new_credit(), self._guarded
        self._offers: dict[tuple[int, ...], Offers] = {}

    def _where(self, row: tuple[int, ...]) -> tuple[Any, ...]:
        key, labels, *_ = self.recorder.described[row[0]]
        return key, labels, row[2:], row[1]

    def _choosable(self, row: tuple[int, ...]) -> Sequence[int]:
        """In a state that the shield does not know, all: only to act there is an error."""
        every, first = super()._choosable(row), self.problem.observer.first_action
        mask = self._shield.flags([action + first for action in every])
        offers = self._shield.table.look_up(self._where(row), lambda: mask)
        self._offers[row] = {
            action - first: cost for action, cost in offers.items() if action - first in every
        }
        return sorted(self._offers[row]) or every

    def _guarded(self, state: int, picked: int, age: int) -> int:
        row, credit = self._rows[state], self._credit
        if not (offers := self._offers[row]):
            raise self._shield.unknown(*self._where(row))
        if not credit.left:
            return picked
        if not age:
            credit.reset()
        first = int(self.states[state, k.FIRST])
        taken = credit.correct(offers, self._actions[first + picked])
        credit.spend(offers, taken)
        if (made := self._actions.index(taken, first) - first) != picked:
            refused = self.q[first + picked]
            refused[:] = self.q[first + made]
            refused[0] -= ROUGH * (1 + abs(refused[0]))
        return made
