"""Small models written by hand or drawn at random."""

import numpy as np

from morl_norms.planning.graph import restrict
from morl_norms.planning.model import END, Model


def model_of(states, start=None):
    """``states[s][a]`` lists an action's outcomes as ``(chance, next state or END, task, *counts)``."""
    actions = [outcomes for state in states for outcomes in state]
    table = np.array([outcome for outcomes in actions for outcome in outcomes], float)
    charges, charge = np.unique(table[:, 3:], axis=0, return_inverse=True)
    model = Model(
        first_choice=np.cumsum([0, *map(len, states)], dtype=np.int32),
        action=np.concatenate([np.arange(len(state), dtype=np.int32) for state in states]),
        first_outcome=np.cumsum([0, *map(len, actions)], dtype=np.int32),
        successor=table[:, 1].astype(np.int32),
        probability=table[:, 0].copy(),
        task=table[:, 2:3].copy(),
        charge=charge.astype(np.int32),
        charges=np.ascontiguousarray(charges),
        start=np.eye(1, len(states))[0] if start is None else np.array(start, float),
    )
    return restrict(model, np.ones(model.n_choices, bool), from_start=True).model


def random_model(rng, *, stochastic, cyclic, n_norms, n_states=None):
    """Few distinct rewards and chances, so that ties, zero counts and endless loops are all common."""
    n_states = n_states or rng.integers(3, 7)
    offence = rng.choice([0.2, 0.5])

    def outcomes(state):
        chances = [[1.0], [0.5, 0.5], [0.25, 0.75], [0.1, 0.3, 0.6]][rng.integers(4) if stochastic else 0]
        targets = [END, *range(0 if cyclic else state + 1, n_states), *range(state + 1, n_states)]
        return [
            (p, rng.choice(targets), rng.integers(-3, 6), *(rng.random(n_norms) < offence)) for p in chances
        ]

    states = [[outcomes(state) for _ in range(rng.choice([1, 2, 2, 3]))] for state in range(n_states)]
    two_starts = np.append([0.25, 0.75], np.zeros(n_states - 2))
    return model_of(states, two_starts if stochastic and rng.random() < 0.3 else None)


def slippery_grid(side, *, slip=0.2, step_reward=-1.0, seed=0):
    """From one corner to the other, past scattered cells that one norm forbids."""
    forbidden = np.random.default_rng(seed).random(side * side) < 0.1
    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]

    def outcome(state, move, chance):
        row, column = np.clip(np.add(divmod(state, side), moves[move % 4]), 0, side - 1)
        target = row * side + column
        last = target == side * side - 1
        return chance, END if last else target, 10.0 if last else step_reward, forbidden[target]

    ways = [(0, 1 - slip), (1, slip / 2), (-1, slip / 2)]
    return model_of(
        [[[outcome(s, a + turn, p) for turn, p in ways] for a in range(4)] for s in range(side**2 - 1)]
    )
