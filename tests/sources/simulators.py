"""Simulators with only reset and step."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete

from morl_norms import Norm, Problem
from morl_norms.environment.observations import key_of


class Hidden(gym.Wrapper):
    """Under it, an environment's table cannot be trusted."""

    def step(self, action):
        return self.env.step(action)


class Crossing(gym.Env):
    """Running pays 1 more than walking, and crashes if ``crashes(env)`` says so."""

    observation_space, action_space = Discrete(4), Discrete(2)
    action_names, event_names = ("walk", "run"), ("crash",)

    def __init__(self, crashes, prepare=None, begin=None):
        self.crashes, self.begin = crashes, begin
        if prepare:
            prepare(self)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        if self.begin:
            self.begin(self, seed)
        return 0, {}

    def step(self, action):
        crashed = bool(action and self.crashes(self))
        self.cell += 1
        return self.cell, 1.0 + action, self.cell == 3, False, {"events": ["crash"] if crashed else []}


def crossing(*arguments, **keywords):
    own = {key: keywords.pop(key) for key in ("prepare", "begin") if key in keywords}
    return Problem(Crossing(*arguments, **own), [Norm("safe", forbid="crash")], 0.9, **keywords)


def chances_of(table):
    """A table without its numbering: the starts, and what each action does at each observation reached."""

    def seen(state):
        return key_of(table.observation(state)), frozenset(n for n, at in table.labels.items() if at[state])

    queue, found = np.flatnonzero(table.start).tolist(), {}
    reached = set(queue)
    found |= {("start", seen(state)): table.start[state] for state in queue}
    for state in queue:
        for choice in table.choices(state):
            for o in table.outcomes(choice):
                after, ends = int(table.next_state[o]), bool(table.terminated[o])
                events = frozenset(name for name, at in table.events.items() if at[o])
                step = (seen(state), int(table.action[choice]), table.action_of(choice, o))
                key = (*step, seen(after), *table.reward[o].tolist(), events, ends)
                found[key] = found.get(key, 0) + table.probability[o]
                if not ends and after not in reached:
                    reached.add(after)
                    queue.append(after)
    return found
