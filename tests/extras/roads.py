"""Small environments with continuous observations, which no table can hold and a network learns at once."""

import gymnasium as gym
import numpy as np

from morl_norms import Norm, Problem


class Fork(gym.Env):
    """The lane pays 4 a step later, and trespassing 10. At discount 0.9 the threshold is 5.4."""

    action_names = ("lane", "trespass")
    observation_space = gym.spaces.Box(-1.0, 1.0, (3,))

    def __init__(self, pays=(4.0, 10.0)):
        self.pays, self.action_space = pays, gym.spaces.Discrete(len(pays))

    @classmethod
    def problem(cls, **arguments):
        return Problem(cls(**arguments), [Norm("stay_out", forbid="trespass", when="start")], 0.9)

    def seen(self):
        return np.array([self.road is not None, self.road == 1, self.np_random.uniform(-1, 1)], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.road = None
        return self.seen(), {}

    def step(self, action):
        arrives = self.road is not None
        if not arrives:
            self.road = int(action)
        return self.seen(), self.pays[self.road] * arrives, arrives, False, {}


class Barred(Fork):
    """A third road would pay best, but is masked, and taking it is an error."""

    action_names = ("lane", "trespass", "barred")

    def __init__(self):
        super().__init__((4.0, 10.0, 100.0))

    def action_masks(self):
        return np.array([True, True, False])

    def step(self, action):
        assert action != 2
        return super().step(action)


class Throttle(gym.Env):
    """One step, which pays the speed chosen."""

    observation_space = gym.spaces.Box(-1.0, 1.0, (1,))
    action_space = gym.spaces.Box(0.0, 100.0, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), float(action[0]), True, False, {}


class Dials(gym.Env):
    """Ten steps, each of which pays for two dials. A dial that is above its hidden limit is high."""

    observation_space = gym.spaces.Box(-1.0, 1.0, (1,))
    action_space = gym.spaces.Box(0.0, 1.0, (2,))

    @classmethod
    def problem(cls, *budgets):
        norms = [
            Norm(name, forbid=f"high_{name}", at_most=most) for name, most in zip("ab", budgets, strict=True)
        ]
        return Problem(cls(), norms, 0.9, events={f"high_{name}": f"info.{name}" for name in "ab"})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        self.steps += 1
        high = dict(zip("ab", action**2 > self.np_random.random(2), strict=True))
        return (
            self.np_random.uniform(-1, 1, 1).astype(np.float32),
            float(action.sum()),
            self.steps == 10,
            False,
            high,
        )
