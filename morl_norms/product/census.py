"""Showing that a product is far past its limit without listing it, by how seldom random walks meet.

Of ``m`` independent draws from at most ``N`` states, at least about ``m² / 2N`` repeat an earlier one, and
fewest when all states are equally likely. ``m`` is chosen to make that 50. The chance of seeing at most 7,
and so of refusing a product that fits, is then below 10⁻¹².
"""

import math
from dataclasses import dataclass

import numpy as np

from morl_norms.norms import Rulebook
from morl_norms.norms.circuit import Circuit
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.product.kernels import Bits, advance
from morl_norms.sources.table import BaseTable
from morl_norms_envs.compiling import kernel

_EXPECTED, _FEW = 50, 7
_WALKS_AT_ONCE, _LENGTHS = 4096, (16, 64, 256)


@dataclass(frozen=True, eq=False)
class Walks:
    table: BaseTable
    letters: tuple[Indices, Bits, Indices, Bits]
    book: Rulebook
    horizon: int
    origins: Indices
    """States that can be reached, as rows of the base state, the joint state and the step."""
    joints: Indices

    def far_exceed(self, most: int) -> bool:
        """Whether walks show there to be over ``most`` states."""
        conceivable = self.table.n_states * math.prod(map(int, self.book.sizes)) * (self.horizon or 1)
        return conceivable > 4 * most and any(self._seldom_meet(most, steps) for steps in _LENGTHS)

    def _seldom_meet(self, most: int, steps: int) -> bool:
        table, book = self.table, self.book
        random, walks = np.random.default_rng(0), math.isqrt(2 * _EXPECTED * most) + 1
        rules = *self.letters, book.circuit, book.task_component, book.task_terminal, self.horizon
        moves = table.first_outcome[table.first_choice], table.next_state, table.terminated
        effect = np.empty(2 * len(book.names) + 1)
        ends: set[bytes] = set()
        for done in range(0, walks, _WALKS_AT_ONCE):
            origins = random.choice(self.origins, min(_WALKS_AT_ONCE, walks - done))
            walkers = np.column_stack([origins[:, 0], origins[:, 2], self.joints[origins[:, 1]]])
            _walk(*moves, *rules, random.random((len(walkers), steps)), effect, walkers)
            ends.update(map(bytes, walkers))
            if done + len(walkers) - len(ends) > _FEW:
                return False
        return True


@kernel()
def _walk(
    first: Indices,
    next_state: Indices,
    terminated: Mask,
    label_class: Indices,
    label_letters: Bits,
    move_class: Indices,
    move_letters: Bits,
    circuit: Circuit,
    task_component: int,
    task_terminal: Mask,
    horizon: int,
    draws: Floats,
    effect: Floats,
    walkers: Indices,
) -> None:
    """Move each walker along any outcome for each of its ``draws``, but for those that end the episode."""
    monitors, letter = np.empty(walkers.shape[1] - 2, np.int32), np.empty(label_letters.shape[1], np.uint8)
    for row in range(len(walkers)):
        walker, idle = walkers[row], -1  # a letter that leaves the monitors as they are
        for draw in draws[row]:
            base = walker[0]
            if first[base] == first[base + 1] or walker[1] + 1 == horizon:
                break
            outcome = first[base] + int(draw * (first[base + 1] - first[base]))
            if terminated[outcome]:
                continue
            labels, move = label_class[base], move_class[outcome]
            if labels * len(move_letters) + move != idle:
                for index in range(len(monitors)):
                    monitors[index] = walker[2 + index]
                for index in range(len(letter)):
                    letter[index] = label_letters[labels, index] | move_letters[move, index]
                if advance(
                    circuit, task_component, task_terminal, monitors, letter, letter, np.bool_(False), effect
                ):
                    continue
                idle = labels * len(move_letters) + move
                for index in range(len(monitors)):
                    if walker[2 + index] != monitors[index]:
                        walker[2 + index], idle = monitors[index], -1
            walker[0], walker[1] = next_state[outcome], walker[1] + (horizon > 0)
