"""Pacman's exact model by the plainest means: every step is run once for each way that its draws can fall."""

import copy
from functools import cache

import numpy as np

from morl_norms.sources.outcomes import table_from_outcomes
from morl_norms_envs.pacman.env import Pacman


class Script:
    """Stands in for ``np_random``. It gives the listed draws and then zeros, and notes the alternatives."""

    def __init__(self, draws):
        self.draws, self.made, self.untried, self.chance = draws, (), [], 1.0

    def integers(self, n):
        if len(self.made) < len(self.draws):
            draw = self.draws[len(self.made)]
        else:
            draw = 0
            self.untried += [(*self.made, other) for other in range(1, n)]
        self.made += (draw,)
        self.chance /= n
        return draw


def branches(env, action):
    """Each way that a step can go: its chance, the environment afterwards, and what ``step`` returned."""
    scripts = [()]
    for draws in scripts:
        after = copy.copy(env)  # shallow, which is enough since no attribute is changed in place
        after.np_random = script = Script(draws)
        returned = after.step(action)
        scripts += script.untried
        yield script.chance, after, returned


@cache
def pacman_table(layout="small", scared_steps=None):
    """States are numbered breadth-first, and there is one outcome for each run of ``step``."""
    env = Pacman(layout, scared_steps)
    first, info = env.reset(seed=0)
    numbers, labels = {tuple(first.tolist()): 0}, [info["labels"]]
    queue, rows, events = [(0, env)], [], []
    for state, before in queue:
        for action in range(env.action_space.n):
            for chance, after, (observation, reward, terminated, _, info) in branches(before, action):
                key = tuple(observation.tolist())
                if key not in numbers:
                    numbers[key] = len(numbers)
                    labels.append(info["labels"])
                    if not terminated:
                        queue.append((numbers[key], after))
                rows.append((state, action, numbers[key], chance, reward, terminated))
                events.append(info["events"])
    columns = ("state", "action", "next_state", "probability", "reward", "terminated")
    return table_from_outcomes(
        **dict(zip(columns, zip(*rows, strict=True), strict=True)),
        start=np.arange(len(numbers)) == 0,
        labels={name: [name in held for held in labels] for name in env.label_names},
        events={name: [name in held for held in events] for name in env.event_names},
        observations=np.array(list(numbers)),
        action_names=env.action_names,
    )
