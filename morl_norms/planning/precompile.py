"""``python -m morl_norms.planning.precompile`` compiles the solvers into their cache.

It takes first the kernels that a command needs last, so that the two can share the work.
"""

import numpy as np

from morl_norms.planning import graph
from morl_norms.planning.evaluation import evaluate
from morl_norms.planning.model import END, Model
from morl_norms.planning.solver import solve


def _two_steps(then: int) -> Model:
    rows = np.arange(3, dtype=np.int32)
    return Model(
        first_choice=rows,
        action=np.zeros(2, np.int32),
        first_outcome=rows,
        successor=np.array([1, then], np.int32),
        probability=np.ones(2),
        task=np.ones((2, 1)),
        charge=np.zeros(2, np.int32),
        charges=np.zeros((1, 1)),
        start=np.eye(2)[0],
    )


def precompile() -> None:
    ending, cycling, weights = _two_steps(END), _two_steps(0), np.ones(2)
    values = evaluate(ending, ending.choices, 0.5)
    solve(ending, weights, 0.5).compare(ending.choices)
    graph.reach(ending, ending.invariant_set(ending.can_end))
    values.advantages(ending.choices)
    graph.surely_arriving(ending, ending.can_end)
    evaluate(cycling, solve(cycling, weights, 0.5).policy, 0.5)


if __name__ == "__main__":
    precompile()
