"""Solving a model's strongly connected components one at a time, with successors first.

The values beyond a component are final when its turn comes, so they join its rewards, and it becomes a model
of its own (topological value iteration, after Dai and Goldsmith). A state on no cycle takes one backup, and
so does one whose only cycle is to stay put. Small components are solved in compiled code, and the others by
``Iteration``.
"""

import numpy as np

from morl_norms.planning import topological_kernels as kernels
from morl_norms.planning.accuracy import Undecided
from morl_norms.planning.iteration import Iteration
from morl_norms.planning.model import Model

_NEARLY_ALL, _FEW = 0.9, 100
"""A component with this share of the states is not worth copying, and the whole model is iterated in place.
Sweeps then lose the order of the states that lead to it, so there must be few of those."""
_STRETCH = 1 << 20
"""After about this many states, compiled code returns so that Ctrl-C can be seen."""


def settle(whole: Iteration, tolerance: float, warm: bool) -> None:
    """Make values and policy optimal, to within ``tolerance``. If ``warm``, the policy is a good one."""
    model = whole.model
    order, _, cyclic = model.blocks
    if cyclic.any():
        block = 0
        while block < len(cyclic):
            block = _solve_from(whole, block, tolerance, warm)
    else:
        kernels.back_pass(*model.rows, *whole.rewards, model.loops, order, *whole.vectors)
    if not np.isfinite(whole.size.max()):
        raise Undecided("too_long" if whole.discount == 1 and not model.acyclic else "overflow")


def _solve_from(whole: Iteration, block: int, tolerance: float, warm: bool) -> int:
    """Solve this block and perhaps some more, and return the next."""
    model = whole.model
    order, bounds, cyclic = model.blocks
    end = min(int(np.searchsorted(bounds, bounds[block] + _STRETCH)), len(cyclic))
    structure = model.loops, order, model.place, bounds[: end + 1], cyclic
    block = kernels.solve_blocks(
        *model.rows, *whole.rewards, *structure, block, tolerance, whole.size_tolerance, *whole.vectors
    )
    if block == end:
        return end
    low, high = map(int, bounds[block : block + 2])
    if high - low >= _NEARLY_ALL * model.n_states and model.n_states - high <= _FEW:
        whole.settle(tolerance, warm)
        return len(cyclic)
    states = order[low:high][::-1]
    *rows, reward, size, policy, value, sizes = kernels.cut_out(
        *model.rows, *whole.rewards, order, model.place, low, high, *whole.vectors
    )
    part = Iteration(Model.of_moves(*rows), whole.discount, reward, size, policy, value, sizes)
    part.settle(tolerance, warm)
    whole.value[states], whole.size[states] = value[:-1], sizes[:-1]
    whole.policy[states] = policy - rows[0][:-1] + model.first_choice[states]
    return block + 1
