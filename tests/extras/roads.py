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
