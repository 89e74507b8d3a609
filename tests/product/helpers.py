"""Small environments as people write them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms.norms import Norm
from morl_norms.problem import Problem

HOLES = [5, 7, 11, 12]
NO_HOLE = Norm("no_hole", forbid="hole")


def lake(norms=(NO_HOLE,), discount=0.9, env="FrozenLake-v1", **keywords):
    keywords = {
        "labels": {"hole": HOLES, "goal": [15]},
        "actions": ["left", "down", "right", "up"],
    } | keywords
    return Problem(env, norms, discount, **keywords)


class Corridor(gym.Env):
    """Cells and actions numbered from ``first``: stay, or go right. The last cell pays 1 and ends."""

    def __init__(self, length=5, first=0, quirk=None):
        self.first, self.last, self.quirk = first, first + length - 1, quirk
        self.observation_space = spaces.Discrete(length, start=first)
        self.action_space = spaces.Discrete(2, start=first)
        self.P = {
            s: {
                first: [(1.0, s, 0.0, False)],
                first + 1: [(1.0, s + 1, float(s + 1 == self.last), s + 1 == self.last)],
            }
            for s in range(first, self.last)
        }

    def info(self):
        return {"distance": self.last - self.cell}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.clock = self.first, 0
        if self.quirk == "rare start" and self.np_random.random() < 1e-9:
            self.cell += 1
        return np.int64(self.cell), self.info()

    def step(self, action):
        outcomes = self.P[self.cell][action]
        chances = [outcome[0] for outcome in outcomes]
        if self.quirk == "even chances":
            chances = None
        if self.quirk == "stale chances":
            chances = [0.8, 0.2]
        index = self.np_random.choice(len(outcomes), p=chances) if len(outcomes) > 1 else 0
        _, self.cell, reward, terminated = outcomes[index]
        self.clock += 1
        if self.quirk == "clock" and self.clock == 200:
            terminated = True
        if self.quirk == "bonus" and self.cell == self.last - 1:
            reward += 1
        if self.quirk == "rare fine" and self.cell == self.last - 1 and self.np_random.random() < 0.002:
            reward -= 1000
        cut = (self.quirk == "pit" and self.cell == 2) or (self.quirk == "own limit" and self.clock == 9)
        return np.int64(self.cell), np.float32(reward), np.bool_(terminated), cut, self.info()


class Slider(gym.Env):
    """A point on a line, with one observation buffer that is reused."""

    def __init__(self):
        self.observation_space = spaces.Box(-100, 100, (2,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        self.buffer = np.zeros(2, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[:] = 0
        return self.buffer, {}

    def step(self, action):
        self.buffer[:] = self.buffer[0] + action[0], action[0]
        return self.buffer, float(action[0]), False, False, {"speed": abs(float(action[0]))}
