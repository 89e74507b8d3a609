"""NumPy's and Python's generators, with every discrete draw answered by a script."""

import operator
import random
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from morl_norms.sources.enumeration.freezing import ATOMS
from morl_norms.sources.enumeration.script import TAIL, Script, Uniform

_WIDEST, _LONGEST = 100_000, 64
"""The most values of one draw, and the most draws in one array."""
_Table = tuple[Any, Any]
"""Values, and their chances."""


@lru_cache(256)
def _evenly(count: int) -> Sequence[float]:
    return (1 / count,) * count


@lru_cache(4096, typed=True)
def _merged(values: tuple[Any, ...], chances: tuple[float, ...] | None, kind: Any) -> _Table:
    """The distinct values that ``choice`` can give, in its types, with their chances."""
    np.random.Generator(np.random.PCG64(0)).choice(len(values), p=chances)  # which refuses what it would
    totals: dict[Any, float] = {}
    for value, chance in zip(np.array(values, kind), chances or [1] * len(values), strict=True):
        if chance:
            totals[value] = totals.get(value, 0) + chance
    return list(totals), [each / sum(totals.values()) for each in totals.values()]


@lru_cache(4096)
def _counted(name: str, *parameters: float) -> _Table | None:
    """The values of one of SciPy's discrete distributions up to its far tail, unless those are too many."""
    from scipy import stats

    law = getattr(stats, name)(*parameters)
    low, high = law.support()
    if not np.isfinite(low):
        raise ValueError(f"{parameters} are no parameters of the distribution {name}")
    count = 64
    while low + count <= high and law.sf(low + count - 1) >= TAIL:
        if (count := 2 * count) > _WIDEST:
            return None
    values = np.arange(low, min(low + count, high + 1), dtype=np.int64)
    if high == np.inf:
        values = values[law.sf(values - 1) >= TAIL]
    chances = law.pmf(values)
    return values[chances > 0].tolist(), (chances[chances > 0] / chances.sum()).tolist()


class _Draws:
    """What all the scripted generators share."""

    script: Script

    def _below(self, count: int) -> int:
        if count < 1:
            raise ValueError("there is nothing to draw from")
        if count > _WIDEST:
            self.script.refuse(f"it draws one of {count:,} values, and at most {_WIDEST:,} are followed")
        return self.script.pick(_evenly(count))

    def _one_of(self, table: _Table | None) -> Any:
        if table is None:
            self.script.refuse(f"it draws one of more than {_WIDEST:,} values")
        return table[0][self.script.pick(table[1])]

    def _places(self, weights: Any, count: int, replace: bool) -> list[int]:
        left, places = np.array(weights, float), []
        for _ in range(count):
            if (left < 0).any() or not left.sum() > 0:
                raise ValueError("there is too little to draw from")
            places.append(int(self._one_of((possible := np.flatnonzero(left), left[possible] / left.sum()))))
            left[places[-1]] *= replace
        return places

    def shuffle(self, x: Any) -> None:
        # Equal numbers or texts are one branch, and the first of them stands for all.
        kinds = [(type(each), each) if type(each) in ATOMS else place for place, each in enumerate(x)]
        left, order = np.bincount([kinds.index(each) for each in kinds]), []
        for _ in kinds:
            order += self._places(left, 1, replace=True)
            left[order[-1]] -= 1
        for place, item in enumerate(x[order] if isinstance(x, np.ndarray) else [x[each] for each in order]):
            x[place] = item


class _NumPy(_Draws):
    def _each(self, draw: Callable[..., Any], size: Any, *parameters: Any) -> Any:
        """One draw, or an array of them if there is a ``size`` or a parameter is an array."""
        if size is None and all(type(each) in (int, float) or not np.ndim(each) for each in parameters):
            return draw(*parameters)
        shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
        if np.prod(shape) > _LONGEST:
            self.script.refuse(f"it draws {np.prod(shape):,} numbers at once; draw each when it is needed")
        columns = [np.broadcast_to(each, shape).ravel().tolist() for each in (*parameters, 0)]
        return np.array([draw(*row[:-1]) for row in zip(*columns, strict=True)]).reshape(shape)

    def _law(self, name: str, size: Any, *parameters: Any) -> Any:
        return self._each(lambda *each: self._one_of(_counted(name, *map(float, each))), size, *parameters)

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return Uniform(self.script) if size is None else self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._each(lambda *ends: Uniform(self.script, *sorted(map(float, ends))), size, low, high)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        drawn = self._each(lambda a, b: int(a) + self._below(int(b) - int(a) + endpoint), size, low, high)
        return dtype(drawn) if type(drawn) is int and isinstance(dtype, type) else np.array(drawn, dtype)[()]

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0) -> Any:
        if axis:
            self.script.refuse("it gives choice() an axis; draw the index instead")
        if size is None and p is None and type(a) is list and {int}.issuperset(map(type, a)):
            return self._one_of(_merged(tuple(a), None, int))
        items = np.asarray(a)
        if not items.ndim and size is None and p is None:
            return self._below(operator.index(a))
        if not items.ndim:
            self._below(1 if a <= _WIDEST else a)
        pool = items if items.ndim else np.arange(a)
        if p is not None and getattr(p, "dtype", None) == np.float32:  # of which NumPy asks less
            np.random.Generator(np.random.PCG64(0)).choice(len(pool), p=p)
            p = p / p.sum(dtype=np.float64).reshape(1)
        chances = None if p is None else tuple(np.asarray(p, float).tolist())
        if size is None and pool.ndim == 1 and pool.dtype != object:
            drawn = self._one_of(_merged(tuple(pool.tolist()), chances, pool.dtype))
            return drawn if items.ndim else int(drawn)
        _merged(tuple(range(len(pool))), chances, None)
        shape = () if size is None else size
        return pool[
            np.reshape(
                self._places(chances or np.ones(len(pool)), int(np.prod(shape)), replace), shape
            ).astype(int)[()]
        ]

    def permutation(self, x: Any) -> Any:
        self.shuffle(items := np.array(x) if np.ndim(x) else np.arange(x))
        return items

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._law("binom", size, n, p)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._law("poisson", size, lam)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return self._law("geom", size, p)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._law("nbinom", size, n, p)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return self._law("hypergeom", size, np.add(ngood, nbad), ngood, nsample)

    def multinomial(self, n: int, pvals: Any) -> Any:
        """As in NumPy, the last kind has whatever chance the others leave."""
        counts, rest = list[int](), 1.0
        for chance in np.asarray(pvals, float)[:-1].tolist():
            counts.append(self.binomial(n - sum(counts), chance / rest if chance < rest - 4 * TAIL else 1.0))
            rest -= chance
        return np.array([*counts, n - sum(counts)])


class _Generator(_NumPy, np.random.Generator):  # type: ignore[misc]
    pass


class _RandomState(_NumPy, np.random.RandomState):  # type: ignore[misc]
    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)

    def rand(self, *shape: Any) -> Any:
        return self.random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)


class _Random(_Draws, random.Random):
    """What is not written here, such as ``gauss``, calculates with ``random()`` and so is refused."""

    def random(self) -> Any:
        return Uniform(self.script)

    def uniform(self, a: float, b: float) -> Any:
        return Uniform(self.script, *sorted((a, b)))

    def getrandbits(self, k: int) -> int:
        return self._below(2**k)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        return int(self.choice(range(start) if stop is None else range(start, stop, step)))

    def randint(self, a: int, b: int) -> int:
        return self.randrange(a, b + 1)

    def choice(self, seq: Any) -> Any:
        return seq[self._below(len(seq))]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        if counts is not None:
            population = [each for each, count in zip(population, counts, strict=True) for _ in range(count)]
        return [population[place] for place in self._places(np.ones(len(population)), k, replace=False)]

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        if weights is None:
            weights = np.ones(len(population)) if cum_weights is None else np.diff(cum_weights, prepend=0)
        return [population[place] for place in self._places(list(weights), k, replace=True)]


def _unfollowed(script: Script, name: str, *_: Any, **__: Any) -> None:
    script.refuse(
        f"it calls {name}() on a generator, which cannot be followed branch by branch. Draw with integers, "
        "choice, binomial or poisson, or compare random() with a chance"
    )


def _seed(script: Script, seed: Any = None, **_: Any) -> None:
    if seed is not None:
        script.refuse("it gives a generator a seed of its own; seed it only with the seed that reset() gets")


def scripted(script: Script) -> dict[type, Any]:
    """For each class of generator, one that stands in for all its instances."""
    made: dict[type, Any] = {
        np.random.Generator: _Generator(np.random.PCG64(0)),
        np.random.RandomState: _RandomState(0),
        random.Random: _Random(0),
    }
    for kind, generator in made.items():
        ours = {
            name for each in type(generator).__mro__ if each.__module__ == __name__ for name in vars(each)
        }
        for name in dir(kind) if kind is not random.Random else ("getstate", "setstate"):
            if name not in ours and not name.startswith("_") and callable(getattr(kind, name)):
                setattr(generator, name, partial(_unfollowed, script, name))
        generator.script = script
        if hasattr(kind, "seed"):
            generator.seed = partial(_seed, script)
    return made
