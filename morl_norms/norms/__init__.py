"""Norms, formulas and reward machines, and the monitors that they compile to."""

from typing import TYPE_CHECKING, Any

from morl_norms.norms.circuit import Circuit
from morl_norms.norms.compiler import compile_norms
from morl_norms.norms.machines import RewardMachine
from morl_norms.norms.monitor import Monitor
from morl_norms.norms.norm import Norm, Permission
from morl_norms.norms.rulebook import Reading, Rulebook

if TYPE_CHECKING:
    from morl_norms.norms.kernels import read, read_final

__all__ = [
    "Circuit",
    "Monitor",
    "Norm",
    "Permission",
    "Reading",
    "RewardMachine",
    "Rulebook",
    "compile_norms",
    "read",
    "read_final",
]


def __getattr__(name: str) -> Any:
    # The kernels bring numba, which writing a norm does not need.
    if name in ("read", "read_final"):
        from morl_norms.norms import kernels

        return getattr(kernels, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
