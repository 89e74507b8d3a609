"""Small environments that offer only reset and step."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import morl_norms
from morl_norms import Norm, Problem


class Graph(gym.Env):
    """Plays ``edges[state][action] = [(chance, next state, reward)]``. A state with no edges terminates."""

    def __init__(self, edges, blur=None):
        self.edges, self.blur, self.taken = edges, blur or {}, []
        self.observation_space = spaces.Discrete(100)
        self.action_space = spaces.Discrete(max(max(actions) for actions in edges.values()) + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {"true": 0}

    def action_masks(self):
        return np.array([action in self.edges.get(self.state, ()) for action in range(self.action_space.n)])

    def step(self, action):
        luck = self.np_random.random()
        for chance, self.state, reward in self.edges[self.state][action]:  # noqa: B007, B020
            if (luck := luck - chance) < 0:
                break
        reward = reward(self.np_random) if callable(reward) else reward
        seen = self.blur.get(self.state, self.state)
        return seen, reward, self.state not in self.edges, False, {"true": self.state}


def to(state, reward=0.0):
    return [(1.0, state, reward)]


def graph(edges, bad, discount=0.9, blur=None, **keywords):
    """The problem of keeping out of the states ``bad``."""
    return Problem(
        Graph(edges, blur),
        [Norm("keep_out", forbid="bad")],
        discount,
        labels={"bad": bad},
        max_runs=0,
        **keywords,
    )


def shortcut(**keywords):
    """The way through state 1 pays 10 where the other pays 4, so the threshold is 6."""
    return graph({0: {0: to(1), 1: to(2)}, 1: {0: to(9, 10.0)}, 2: {1: to(9, 4.0)}}, [1], **keywords)


class Counting(gym.Wrapper):
    """Hides the model, and counts the steps of all its copies. At step ``stop`` the user presses Ctrl-C."""

    steps, stop = 0, None

    def step(self, action):
        Counting.steps += 1
        if Counting.steps == Counting.stop:
            raise KeyboardInterrupt
        return self.env.step(action)


def without_model(name, stop=None):
    problem = morl_norms.load(name)
    Counting.steps, Counting.stop = 0, stop
    return problem.replace(env=Counting(problem.env), max_runs=0)
