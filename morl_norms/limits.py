"""How large a norm or a file may be, so that one too large is refused before it fills the memory."""

import os

from morl_norms.errors import InputError

# What each limit counts: the environment variable that raises it, and its default.
_LIMITS = {
    "monitor states": ("MORL_NORMS_MAX_MONITOR_STATES", 50_000),
    "decision-diagram entries": ("MORL_NORMS_MAX_DIAGRAM_SIZE", 1_000_000),
    "levels of nesting": ("MORL_NORMS_MAX_FORMULA_DEPTH", 200),
    "symbols": ("MORL_NORMS_MAX_FORMULA_SYMBOLS", 5_000),
    "bytes in a problem file": ("MORL_NORMS_MAX_PROBLEM_BYTES", 10_000_000),
    "bytes in a machine file": ("MORL_NORMS_MAX_MACHINE_BYTES", 10_000_000),
    "bytes in a file of weights": ("MORL_NORMS_MAX_WEIGHTS_BYTES", 10_000_000),
    "bytes in a log": ("MORL_NORMS_MAX_LOG_BYTES", 100_000_000),
    "megabytes in MONA": ("MORL_NORMS_MAX_MONA_MEGABYTES", 2_000),
    "seconds in MONA": ("MORL_NORMS_MAX_MONA_SECONDS", 30),
}


def limit(what: str) -> int:
    """The most of ``what`` that is accepted."""
    variable, default = _LIMITS[what]
    value = os.environ.get(variable, str(default)).strip()
    if not value.isdecimal():
        raise InputError(f"the environment variable {variable} must be a whole number, got {value!r}")
    return int(value)


def too_many(what: str) -> InputError:
    """The refusal of something that has passed the limit on ``what``."""
    return InputError(
        f"it needs more than the limit of {limit(what):,} {what}; "
        f"make it smaller, or raise the limit with the environment variable {_LIMITS[what][0]}"
    )
