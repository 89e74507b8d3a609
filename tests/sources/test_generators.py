"""Every supported draw has the chances that the real generator gives it."""

import bisect
import random
from collections import Counter
from fractions import Fraction
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from morl_norms import Problem
from morl_norms.environment.observations import key_of
from tests.sources.simulators import chances_of

THIRDS = np.array([0.2, 0.5, 1.0])
NUMPY = {
    "compared": lambda g: g.random() < 0.3,
    "reflected": lambda g: np.float64(0.3) >= g.random(),
    "compared twice": lambda g: (u := g.random()) > 0.2 and (u < 0.7) + 2 * (u <= 0.1),
    "cumulative": lambda g: np.argmax(g.random() < THIRDS),
    "searchsorted": lambda g: np.searchsorted(THIRDS, g.random()),
    "bisect": lambda g: bisect.bisect([0.1, 0.25], g.random()),
    "array": lambda g: g.random(2) < [0.1, 0.6],
    "uniform": lambda g: g.uniform(-1, 3) > 2,
    "choice": lambda g: g.choice(3),
    "choice with chances": lambda g: g.choice(3, p=[0.1, 0, 0.9]),
    "choice of repeats": lambda g: g.choice([5, 5, 7]),
    "choice of words": lambda g: str(g.choice(["a", "bc"], p=[0.25, 0.75])),
    "choice of rows": lambda g: g.choice([[0, 1], [2, 3]]) if isinstance(g, np.random.Generator) else 0,
    "choice of several": lambda g: g.choice(3, 2),
    "choice without replacement": lambda g: g.choice(3, 2, replace=False, p=[0.1, 0.3, 0.6]),
    "permutation": lambda g: g.permutation(3),
    "shuffle": lambda g: (g.shuffle(deck := [1, 2, 2]), deck)[1],
    "binomial": lambda g: g.binomial(3, 0.2),
    "binomials": lambda g: g.binomial([1, 2], 0.4),
    "poisson": lambda g: min(g.poisson(1.5), 5),
    "no arrivals": lambda g: g.poisson(0),
    "geometric": lambda g: min(g.geometric(0.4), 4),
    "negative binomial": lambda g: min(g.negative_binomial(2, 0.6), 3),
    "hypergeometric": lambda g: g.hypergeometric(3, 2, 2),
    "multinomial": lambda g: g.multinomial(2, [0.2, 0.3, 0.5]),
    "until it fails": lambda g: min(sum(1 for _ in iter(lambda: g.random() < 0.5, False)), 3),
    "scipy": lambda g: stats.binom.rvs(2, 0.3, random_state=g),
}
DRAWS = [
    *((f"Generator {name}", np.random.default_rng, draw) for name, draw in NUMPY.items()),
    *((f"RandomState {name}", np.random.RandomState, draw) for name, draw in NUMPY.items()),
    ("integers", np.random.default_rng, lambda g: g.integers(-1, 2)),
    ("endpoint", np.random.default_rng, lambda g: g.integers(2, size=2, dtype=np.int8, endpoint=True)),
    ("bounds by entry", np.random.default_rng, lambda g: g.integers([1, 5], [3, 7])),
    ("legacy randint", np.random.RandomState, lambda g: g.randint(3) + 3 * (g.rand() < 0.2)),
    ("Random random", random.Random, lambda g: (g.random() < 0.3, g.uniform(2, 4) > 3.5)),
    ("Random randint", random.Random, lambda g: (g.randint(1, 2), g.randrange(0, 6, 2), g.getrandbits(1))),
    ("Random choice", random.Random, lambda g: (g.choice("aab"), *g.choices("xy", [1, 3], k=2))),
    ("Random sample", random.Random, lambda g: g.sample(range(3), 2)),
    ("Random shuffle", random.Random, lambda g: (g.shuffle(deck := [1, 2, 3]), deck)[1]),
]


class Once(gym.Env):
    """One step, which shows what was drawn."""

    action_space = gym.spaces.Discrete(1)

    def __init__(self, generator, draw, values):
        self.held, self.draw, self.values = {"generators": [generator]}, draw, values
        self.observation_space = gym.spaces.Discrete(len(values))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return self.values.index(key_of(self.draw(self.held["generators"][0]))), 0.0, True, False, {}


@pytest.mark.parametrize(("make", "draw"), [each[1:] for each in DRAWS], ids=[each[0] for each in DRAWS])
def test_a_draw_has_the_real_generators_frequencies(make, draw):
    real, tries = make(0), 4000
    seen = Counter(key_of(draw(real)) for _ in range(tries))
    table = Problem(Once(make(1), draw, list(seen)), [], 0.9).table
    chances = {table.observation(s): p for s, p in zip(table.next_state, table.probability, strict=True)}
    assert len(chances) == len(seen)
    for value, count in enumerate(seen.values()):
        assert stats.binomtest(count, tries, min(chances[value], 1)).pvalue > 1e-6


def test_a_poisson_tail_is_followed_as_far_as_floating_point_goes():
    table = Problem(Once(np.random.default_rng(), lambda g: g.poisson(3), range(99)), [], 0.9).table
    values = np.array([table.observation(state) for state in table.next_state])
    assert table.probability == pytest.approx(stats.poisson.pmf(values, 3), rel=1e-12)
    assert stats.poisson.sf(values.max(), 3) < 2**-53 < stats.poisson.sf(values.max() - 1, 3)


# Each way of drawing 0, 1 or 2, with its exact chances.
WAYS = [
    (lambda env: int(env.np_random.integers(3)), ["1/3", "1/3", "1/3"]),
    (lambda env: int(env.np_random.choice(3, p=[0.5, 0.4999, 0.0001])), ["1/2", "4999/10000", "1/10000"]),
    (lambda env: int(np.argmax(env.np_random.random() < THIRDS)), ["1/5", "3/10", "1/2"]),
    (lambda env: env.np_random.binomial(2, 0.25), ["9/16", "6/16", "1/16"]),
    (lambda env: min(env.np_random.geometric(0.5) - 1, 2), ["1/2", "1/4", "1/4"]),
    (lambda env: int(env.np_random.permutation(3)[1]), ["1/3", "1/3", "1/3"]),
    (lambda env: int(env.action_space.sample()), ["1/2", "1/2", "0"]),
    (lambda env: random.choices(range(3), [1, 1, 2])[0], ["1/4", "1/4", "1/2"]),
    (lambda env: 2 * int(np.random.rand() < 0.125), ["7/8", "0", "1/8"]),
    (lambda env: env.own.randrange(1, 3), ["0", "1/2", "1/2"]),
    (lambda env: 1, ["0", "1", "0"]),
]


class Place:
    __slots__ = ("cell",)


# Each way of keeping the state: how to make it, read it and change it in place.
KEEPERS = [
    (lambda: [0], lambda kept: kept[0], lambda kept, cell: kept.__setitem__(0, cell)),
    (lambda: np.zeros((2, 2), int), lambda kept: kept[1, 0], lambda kept, cell: kept[1].fill(cell)),
    (
        lambda: {"at": {"cell": 0}},
        lambda kept: kept["at"]["cell"],
        lambda kept, cell: kept["at"].update(cell=cell),
    ),
    (Place, lambda kept: kept.cell, lambda kept, cell: setattr(kept, "cell", cell)),
    (set, max, lambda kept, cell: (kept.clear(), kept.add(cell))),
    (Counter, lambda kept: kept["cell"], lambda kept, cell: kept.__setitem__("cell", cell)),
    # Two names for one list.
    (lambda: (one := [0], one), lambda kept: kept[0][0], lambda kept, cell: kept[1].__setitem__(0, cell)),
]


class Generated(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self, rng):
        self.make, self.read, self.write = KEEPERS[rng.integers(len(KEEPERS))]
        self.ways = rng.integers(len(WAYS), size=(5, 2, 2))
        self.after, self.pays = rng.integers(5, size=(5, 2, 5)), rng.integers(3, size=(5, 2, 5))
        self.own, self.kept, self.anew = random.Random(0), self.make(), rng.random() < 0.5
        self.steps, self.history, self.last_action = 0, [], None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.kept = self.make() if self.anew else self.kept
        self.write(self.kept, cell := WAYS[self.ways[4, 0, 0]][0](self))
        return cell, {}

    def step(self, action):
        cell = self.read(self.kept)
        drawn = sum(WAYS[way][0](self) for way in self.ways[cell, action])
        self.write(self.kept, after := int(self.after[cell, action, drawn]))
        self.steps += 1
        self.history.append(action)
        self.last_action = action
        return after, float(self.pays[cell, action, drawn]), after == 4, False, {"steps": self.steps}

    def exact(self):
        def chances(way):
            return [(value, Fraction(chance)) for value, chance in enumerate(WAYS[way][1]) if chance != "0"]

        found = Counter({("start", (cell, frozenset())): p for cell, p in chances(self.ways[4, 0, 0])})
        queue = [cell for cell, _ in chances(self.ways[4, 0, 0])]
        for cell, action in ((cell, action) for cell in queue for action in range(2)):
            for (one, p), (other, q) in product(*map(chances, self.ways[cell, action])):
                after, pays = self.after[cell, action, one + other], self.pays[cell, action, one + other]
                found[
                    (cell, frozenset()), action, action, (after, frozenset()), pays, frozenset(), after == 4
                ] += p * q
                if after != 4 and after not in queue:
                    queue.append(after)
        return {key: float(chance) for key, chance in found.items()}


@pytest.mark.parametrize("seed", range(40))
def test_generated_simulators_give_their_exact_tables(seed):
    env = Generated(np.random.default_rng(seed))
    assert chances_of(Problem(env, [], 0.9).table) == pytest.approx(env.exact(), rel=1e-12)
