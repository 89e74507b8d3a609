"""Following every branch of chance: a run is repeated, and each draw gets its answer from a script."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from numbers import Real
from random import Random
from typing import Any, NoReturn

import numpy as np

from morl_norms.planning.accuracy import FEW_ROUNDINGS, ROUNDING

TAIL = ROUNDING / 2
"""A run that is less likely than this, 2⁻⁵³, is not followed through further draws."""


class Stop(BaseException):
    """Ends a run from inside the user's code, whose ``except Exception`` must not catch it."""


class Script:
    def __init__(self) -> None:
        self._path: list[int] = []
        self._widths: list[int] = []
        self._depth = 0
        self.chance = 1.0
        """Of the answers that this run has had."""
        self.breadth = 1
        """Of a guess, how many branches there are if all are like it."""
        self.escape: str | None = None
        """What the run did that cannot be followed. It stands even if a library swallows the ``Stop``."""

    def begin(self) -> None:
        """Go to the first branch."""
        self._path, self._widths, self._depth, self.chance, self.breadth = [], [], 0, 1.0, 1

    def advance(self) -> bool:
        """Go to the next branch, if there is one."""
        path, widths = self._path, self._widths
        if self._depth < len(path):
            self.escape = self.escape or _UNREPEATABLE
        while path and path[-1] + 1 == widths[-1]:
            del path[-1], widths[-1]
        if not path:
            return False
        path[-1] += 1
        self._depth, self.chance = 0, 1.0
        return True

    def pick(self, chances: Sequence[float]) -> int:
        """This run's answer to a draw with these chances, all of which are positive."""
        if len(chances) == 1:
            return 0
        depth = self._depth
        if depth == len(self._path):
            if self.chance < TAIL:
                raise Stop
            self._path.append(0)
            self._widths.append(len(chances))
        elif self._widths[depth] != len(chances):
            self.refuse(_UNREPEATABLE)
        self._depth, answer = depth + 1, self._path[depth]
        self.chance *= chances[answer]
        return answer

    def refuse(self, cause: str) -> NoReturn:
        self.escape = self.escape or cause
        raise Stop


class Guessing(Script):
    """Follows one branch of each run, at random."""

    def __init__(self) -> None:
        super().__init__()
        self._random = Random(0)

    def pick(self, chances: Sequence[float]) -> int:
        self.breadth *= len(chances)
        return self._random.choices(range(len(chances)), chances)[0]


_UNREPEATABLE = (
    "it draws differently when run again from the same attributes, so it has state or chance elsewhere"
)


class Uniform:
    """A number drawn from ``low`` to ``high``. Only its interval is known, which a comparison splits."""

    __array_ufunc__ = None  # so that an array leaves a comparison to us

    def __init__(self, script: Script, low: float = 0.0, high: float = 1.0) -> None:
        self._script, self._low, self._high = script, low, high

    def _below(self, bound: Any) -> Any:
        if bound is self:  # as NumPy's searchsorted asks
            return False
        low, high = self._low, self._high
        # Chances that add up to 1 often fall short of it by rounding, and leave a sliver that nobody meant.
        top = high - max(FEW_ROUNDINGS, getattr(bound, "size", 1) * ROUNDING) * (high - low)
        if type(bound) is float or isinstance(bound, Real):
            cuts = [float(bound)] if low < float(bound) < top else []
        elif isinstance(bound, np.ndarray) and bound.dtype.kind in "fiu":
            cuts = sorted({each for each in bound.ravel().tolist() if low < each < top})
        else:
            self.refuse()
        if cuts:
            edges = [low, *cuts, high]
            piece = self._script.pick([(b - a) / (high - low) for a, b in pairwise(edges)])
            self._low, self._high = low, _ = edges[piece : piece + 2]
        return bound > low

    __lt__ = _below

    def __le__(self, bound: Any) -> Any:
        return bound is self or self._below(bound)

    def __gt__(self, bound: Any) -> Any:
        if bound is self:
            return False
        below = self._below(bound)
        return not below if type(below) is bool else ~below

    def __ge__(self, bound: Any) -> Any:
        return bound is self or self > bound

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        self._script.refuse(
            "it calculates with a uniform random number, or keeps it. Only compare it with a chance, as in "
            "np_random.random() < 0.1, or draw with np_random.integers or np_random.choice"
        )


def refusing(kind: type, refuse: Callable[..., NoReturn]) -> None:
    """Make a class refuse each operator and conversion that it does not define."""
    binary = [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "divmod",
        "pow",
        "matmul",
        "and",
        "or",
        "xor",
    ]
    names = [
        *binary,
        *(f"r{name}" for name in binary),
        "lshift",
        "rshift",
        "rlshift",
        "rrshift",
        "neg",
        "pos",
    ]
    names += ["abs", "invert", "bool", "int", "float", "complex", "index", "round", "trunc", "floor", "ceil"]
    names += ["eq", "ne", "lt", "le", "gt", "ge", "hash", "str", "repr", "format", "reduce_ex"]
    for name in names:
        if vars(kind).get(f"__{name}__") is None:
            setattr(kind, f"__{name}__", refuse)


refusing(Uniform, Uniform.refuse)
