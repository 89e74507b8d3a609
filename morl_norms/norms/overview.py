"""The answer of ``monitor`` without a log: norms in words and as formulas, with their automata."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from morl_norms.norms.monitor import Monitor
from morl_norms.norms.norm import Norm
from morl_norms.result import Result, plain


@dataclass(frozen=True, repr=False)
class Overview(Result):
    """The result of ``monitor`` without a log: the norms' automata."""

    monitors: Mapping[str, Monitor]
    """Each norm's monitor, by name. ``plot_monitor`` draws one."""
    norms: Mapping[str, Norm]
    """The norms, by name. A task machine has a monitor, but is no norm."""
    max_states: int
    """How many states of each monitor the summary shows."""

    @property
    def dot(self) -> str:
        """A Graphviz diagram of each monitor."""
        return "\n".join(monitor.to_dot(name) for name, monitor in self.monitors.items())

    def to_dict(self) -> dict[str, Any]:
        return {"monitors": {name: self._described(name) for name in self.monitors}}

    def _described(self, name: str) -> dict[str, Any]:
        monitor, norm = self.monitors[name], self.norms.get(name)
        transitions = [each for state in range(monitor.n_states) for each in monitor.transitions(state)]
        return plain({
            "in_words": norm and norm.in_words,
            "specification": norm and norm.specification,
            "states": monitor.n_states,
            "atoms": monitor.atoms,
            "transitions": [each._asdict() for each in transitions],
        })  # fmt: skip
