"""Two walkers and a bridge with room for one, where every answer can be worked out by hand.

Each goes from 0 over the bridge, 1, to 2, and earns 1 there. At discount 0.9 that is worth 0.9, or 0.81 after
waiting for a step. So where the other goes at once, a bump gains 0.09.
"""

from gymnasium import spaces
from pettingzoo import ParallelEnv

import morl_norms

WAIT, GO = 0, 1
NORMS = [morl_norms.Norm("give_way", forbid="bump")]


class Bridge(ParallelEnv):
    action_names = ("wait", "go")
    label_names, event_names = ("on_bridge",), ("bump",)

    def __init__(self, prize=1.0, late=0):
        """``b`` enters after ``late`` steps."""
        self.metadata, self.possible_agents, self.prize, self.late = {}, ["a", "b"], prize, late
        self.spaces = {agent: (spaces.Discrete(9), spaces.Discrete(2)) for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.spaces[agent][0]

    def action_space(self, agent):
        return self.spaces[agent][1]

    def look(self, agents):
        at = self.at if self.steps >= self.late else {**self.at, "b": 2}  # as if it had crossed
        events = ["bump"] * (at["a"] == at["b"] == 1)
        return (
            {agent: 3 * at[agent] + at["b" if agent == "a" else "a"] for agent in agents},
            {agent: {"labels": ["on_bridge"] * (at[agent] == 1), "events": events} for agent in agents},
        )

    def reset(self, seed=None, options=None):
        self.agents, self.at, self.steps = ["a"] if self.late else ["a", "b"], {"a": 0, "b": 0}, 0
        return self.look(self.agents)

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.steps += 1
        for agent, action in actions.items():
            self.at[agent] += int(action)
        present = self.agents + ["b"] * (self.steps == self.late)
        done = {agent: self.at[agent] == 2 for agent in present}
        late = {agent: self.steps == 30 and not done[agent] for agent in present}
        self.agents = [agent for agent in present if not (done[agent] or late[agent])]
        observations, infos = self.look(present)
        return observations, {agent: self.prize * done[agent] for agent in present}, done, late, infos


def problem(norms=NORMS, env=Bridge, **keywords):
    return morl_norms.MultiAgentProblem(env, norms, 0.9, **keywords)


def hasty(observation):
    return GO


def polite(observation):
    return WAIT if observation == 0 else GO
