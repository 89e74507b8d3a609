"""Whether norms can be kept together by an agent that finishes its episode.

Putting a duty off for ever, or until the horizon, breaks no norm and so can hide a conflict. An agent is
asked to finish only as far as some policy can: for certain if that is possible, and otherwise with some
chance. Where nothing ever ends, every agent passes.
"""

from collections.abc import Sequence

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.model import END, Mask
from morl_norms.product.planned import Product


class Finishing:
    def __init__(self, product: Product) -> None:
        self._model = model = product.model
        ends = model.successor == END
        runs_out = np.zeros(len(ends), np.bool_)
        if product.horizon:
            last = np.repeat(
                product.step_number[model.owner] == product.horizon - 1, np.diff(model.first_outcome)
            )
            runs_out = last & ~product.table.terminated[product.table.outcomes_of(product.base_state)]
        self._finishes = model.any_outcome(ends & ~runs_out)
        self._choices, self._asked = ~model.any_outcome(runs_out), np.ones(model.n_states, np.bool_)
        if not self.together([]):
            self._choices = model.every_choice()
            self._asked = self._can_finish(self._choices)
            if product.horizon:
                # After enough bad luck any agent is out of time, and that is not to put things off.
                self._asked &= model.start > 0

    def together(self, masks: Sequence[Mask]) -> bool:
        """Whether some policy that finishes makes only choices that are in all of the masks."""
        model, allowed = self._model, np.logical_and.reduce([self._choices, *masks])
        while True:
            allowed = model.invariant_set(allowed)
            if not model.any_choice(allowed)[model.starts].all():
                return False
            stalls = allowed & (self._asked & ~self._can_finish(allowed))[model.owner]
            if not stalls.any():
                return True
            allowed = allowed & ~stalls

    def _can_finish(self, allowed: Mask) -> Mask:
        return graph.distances(self._model, allowed, self._model.any_choice(allowed & self._finishes)) >= 0
