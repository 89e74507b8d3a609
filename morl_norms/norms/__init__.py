"""Norms, formulas and reward machines, and the monitors that they compile to."""

from morl_norms.norms.compiler import compile_norms
from morl_norms.norms.machines import RewardMachine
from morl_norms.norms.monitor import Monitor
from morl_norms.norms.norm import Norm, Permission
from morl_norms.norms.rulebook import Rulebook

__all__ = ["Monitor", "Norm", "Permission", "RewardMachine", "Rulebook", "compile_norms"]
