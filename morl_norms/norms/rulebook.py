"""A problem's norms, compiled: their monitors, their objectives, and how they read letters."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morl_norms.checks import not_negative
from morl_norms.errors import InputError, unknown
from morl_norms.norms.circuit import NONE, Circuit
from morl_norms.norms.costs import CostRule, apart, cost_atom, with_costs
from morl_norms.norms.machines import RewardMachine
from morl_norms.norms.monitor import Monitor
from morl_norms.norms.norm import Norm, Permission


def costs_of(norms: Iterable[Norm]) -> dict[str, CostRule]:
    return {norm.name: norm.cost for norm in norms if norm.cost is not None}


class Reading(NamedTuple):
    """What one letter did. ``counts`` and ``excused`` have an entry for each norm."""

    states: tuple[int, ...]
    counts: NDArray[np.float64]
    excused: NDArray[np.float64]  # cancelled by a permission, an override or an allowance
    payment: float  # of the task machine


@dataclass(frozen=True, eq=False, repr=False)
class Rulebook:
    """What ``compile_norms`` returns. A joint state is int32[len(sizes)], all zeros at the start."""

    norms: tuple[Norm, ...]
    permissions: tuple[Permission, ...]
    task: RewardMachine | None
    members: Mapping[str, tuple[str, ...]]  # each objective's norms, the highest priority first
    monitors: Mapping[str, Monitor]  # with permissions, overrides and allowances built in
    needs_ending: tuple[str, ...]  # the norms that an agent could dodge by never ending its episode
    atoms: tuple[str, ...]  # the labels, events and actions that are read, in the order of a letter
    sizes: tuple[int, ...]  # the number of states of each component of the joint state
    components: Mapping[str, int]  # that of each norm with several states, and of such a "task"
    pending_states: Mapping[str, NDArray[np.bool_]]  # for norms that can be pending, by their own state
    task_terminal: NDArray[np.bool_]  # by the task machine's own state
    circuit: Circuit

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(norm.name for norm in self.norms)

    @property
    def objectives(self) -> tuple[str, ...]:
        return tuple(self.members)

    @property
    def membership(self) -> NDArray[np.float64]:
        """[objective, norm]: the matrix that turns norms' counts into objectives' counts."""
        rows = [[norm.name in names for norm in self.norms] for names in self.members.values()]
        return np.array(rows, np.float64).reshape(len(self.members), len(self.norms))

    @property
    def sharing(self) -> tuple[str, ...]:
        """The norms that share their objective with others, so that its count is not their own."""
        return tuple(name for names in self.members.values() if len(names) > 1 for name in names)

    @property
    def prices(self) -> NDArray[np.float64]:
        """What the task loses for each count of each norm: its ``weight``, or 0."""
        return np.array([norm.weight or 0.0 for norm in self.norms], np.float64)

    @cached_property
    def costs(self) -> Mapping[str, CostRule]:
        """The rule of each norm that has a ``cost``."""
        return costs_of(self.norms)

    def factors(self, sizes: Mapping[str, Any]) -> NDArray[np.float64]:
        """What the kernels' output is multiplied by, for one step's costs or for an array of each.

        A missing cost is refused, since it would otherwise pass for none.
        """
        if lacking := [name for name in self.costs if name not in sizes]:
            raise InputError(f"norm {lacking[0]!r} counts a cost, but the step does not say how large it is")
        own = [sizes[norm.name] if norm.is_sized else 1.0 for norm in self.norms]
        return np.stack(np.broadcast_arrays(*own, *own, 1.0), axis=-1)

    def units(self, largest: Mapping[str, float]) -> dict[str, float]:
        """For each norm and objective, the count that a violation is taken to have if samples missed it.

        A monitor knows its own largest count. Nothing bounds a cost, so the ``largest`` one seen stands in,
        or 1 if none was.
        """
        own = {}
        for norm in self.norms:
            counts = [max(edge.amount, edge.closing, edge.ending) for edge in self.monitors[norm.name].edges]
            own[norm.name] = (largest.get(norm.name) if norm.is_sized else max(counts)) or 1.0
        return own | {name: max(own[each] for each in names) for name, names in self.members.items()}

    @property
    def task_component(self) -> int:
        """The task machine's place in the joint state, or -1 if there is no machine with several states."""
        return self.components.get("task", NONE)

    def letter(self, names: Iterable[str]) -> NDArray[np.uint8]:
        """The letter on which ``names`` hold. Those that nothing reads are left out."""
        holding = {names} if isinstance(names, str) else set(names)
        if self.costs:
            holding.update(cost_atom(norm) for norm, size in apart(holding)[1].items() if size)
        return np.array([name in holding for name in self.atoms], np.uint8)

    def pending(self, states: ArrayLike) -> NDArray[np.bool_]:
        """For each norm, whether its achievement duty stands: in a joint state, or in each row of several."""
        joint = np.asarray(states, np.int32)
        result = np.zeros((*joint.shape[:-1], len(self.norms)), np.bool_)
        for index, norm in enumerate(self.norms):
            if norm.name in self.pending_states:
                result[..., index] = self.pending_states[norm.name][joint[..., self.components[norm.name]]]
        return result

    def joint(self, states: Sequence[int]) -> NDArray[np.int32]:
        """A joint state for the kernels, which check no bounds."""
        if len(states) != len(self.sizes) or not all(
            0 <= s < n for s, n in zip(states, self.sizes, strict=True)
        ):
            raise InputError(f"the monitors' states must be numbers below {self.sizes}, got {states!r}")
        return np.array(states, np.int32)

    def step(
        self, states: Sequence[int], names: Iterable[str], costs: Mapping[str, float] | None = None
    ) -> Reading:
        """Read the letter of one step: its labels, its action and its events, and its ``costs`` by norm."""
        from morl_norms.norms.kernels import read

        if not (self.costs or costs):
            return self._reading(read, states, names)
        if stray := [name for name in costs or () if name not in self.costs]:
            raise InputError(f"costs: {unknown('norm with a cost', str(stray[0]), self.costs)}")
        sizes = {name: not_negative(f"the cost of {name!r}", size) for name, size in (costs or {}).items()}
        events = with_costs([names] if isinstance(names, str) else names, sizes)
        return self._reading(read, states, events, self.factors(sizes))

    def finish(self, states: Sequence[int], labels: Iterable[str]) -> Reading:
        """Read the labels of the state in which an episode terminated."""
        from morl_norms.norms.kernels import read_final

        return self._reading(read_final, states, labels)

    def _reading(
        self, kernel: Any, states: Sequence[int], names: Iterable[str], factors: Any = 1.0
    ) -> Reading:
        joint, n = self.joint(states), len(self.norms)
        out = np.empty(2 * n + 1)
        kernel(self.circuit, joint, self.letter(names), out)
        out *= factors
        return Reading(tuple(joint.tolist()), out[:n], out[n : 2 * n], float(out[-1]))

    def __repr__(self) -> str:
        return f"<Rulebook: {' > '.join(self.objectives) or 'no objective'}; states {self.sizes}>"
