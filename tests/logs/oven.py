"""An environment with labels, events and costs, and what the live product counts on random episodes of it."""

from contextlib import closing
from functools import cache

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from morl_norms import Norm, Permission, Problem, make, monitor

ACTIONS = ["vent", "wait", "fire"]


class Oven(gym.Env):
    """Its observation is a temperature and a draught. An episode terminates where it is too hot."""

    def __init__(self):
        self.observation_space = spaces.Box(-9, 9, (2,), np.float32)
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.random(2, np.float32)
        return self.state, {"heat": np.float32(0), "door": {"gap": 0.0}}

    def step(self, action):
        rng = self.np_random
        self.state = np.array([self.state[0] + (action - 0.8) * rng.random(), rng.random()], np.float32)
        info = {"heat": np.float32(max(0, rng.normal())), "door": {"gap": rng.random()}}
        return self.state, rng.normal(), bool(self.state[0] > 2), False, info


def wear(obs, action, reward, next_obs, info):
    return abs(float(obs[1])) * action + info["door"]["gap"]


def reading(**events):
    return {"actions": ACTIONS, "labels": {"hot": "obs[0] > 1"}, "events": {"loss": "reward < 0", **events}}


NORMS = [
    Norm("cool", forbid="hot"),
    Norm("since", forbid="fire", when="!vent S loss"),
    Norm("again", forbid="wait & Y wait"),
    Norm("ever", violation="F(hot & X loss)", then="continue"),
    Norm("single", forbid="loss", once=True),
    Norm("ration", forbid="fire", allow=1, per="vent"),
    Norm("soon", oblige="vent", when="hot", within=2),
    Norm("heat", cost="info.heat"),
    Norm("hot_heat", cost="max(0, info.heat - 0.5)", when="hot", unless="vent"),
    Norm("any_heat", cost="info.heat", once=True),
    Norm("wear", cost=wear),
    Norm("effort", cost="action * abs(reward)", weight=1),
    Norm("after_heat", forbid="violated(hot_heat) & fire"),
    Permission(permit="loss", excepts=["heat"]),
]
AHEAD = [Norm("rise", cost="max(0, next_obs[0] - obs[0])"), Norm("gusts", forbid="gust")]
"""Those that read ``next_obs``."""


@cache
def oven(ahead=True):
    events = {"gust": "next_obs[1] > obs[1]"} if ahead else {}
    return Problem(Oven, NORMS + AHEAD if ahead else NORMS, 0.9, **reading(**events))


def live(problem, episodes=12, longest=9):
    """Each step, with its ``counts`` and ``excused``."""
    rng, steps = np.random.default_rng(0), []
    with closing(make(problem)) as env:
        for episode in range(episodes):
            joined, _ = env.reset(seed=episode)
            for number in range(1, longest + 1):
                step = {"episode": episode, "step": number, "obs": env.layout.split(joined)[0]}
                step["action"] = int(rng.integers(3))
                joined, _, terminated, _, info = env.step(step["action"])
                step |= {"counts": info.pop("violated"), "excused": info.pop("excused"), "info": info}
                step |= {"next_obs": env.layout.split(joined)[0], "terminated": terminated}
                steps.append(step | {"truncated": number == longest and not terminated})
                if terminated:
                    break
    # The product's reward has the prices in it, so the environment's own comes from a replay.
    for step, reward in zip(steps, replayed(Oven(), steps), strict=True):
        step["reward"] = reward
    return steps


def replayed(env, steps):
    """Take the same steps in ``env``, and give the rewards."""
    rewards = []
    for step in steps:
        if step["step"] == 1:
            env.reset(seed=step["episode"])
        rewards.append(env.step(step["action"])[1])
    return rewards


@cache
def lived(ahead=True):
    return live(oven(ahead))


def d4rl(steps):
    """The arrays, under D4RL's names."""
    names = {"observations": "obs", "next_observations": "next_obs", "actions": "action", "rewards": "reward"}
    names |= {"terminals": "terminated", "timeouts": "truncated"}
    return {name: np.array([step[key] for step in steps]) for name, key in names.items()} | {
        "infos/heat": np.array([step["info"]["heat"] for step in steps]),
        "infos/door/gap": np.array([step["info"]["door"]["gap"] for step in steps]),
    }


def records(steps):
    return [{key: step[key] for key in step.keys() - {"counts", "excused"}} for step in steps]


def assert_as_live(log, problem=None, steps=None, **options):
    """Each step counts what it did live, to the last bit."""
    problem, steps = problem or oven(), steps or lived()
    audit = monitor(problem, log, **options)
    order = {episode.episode: number for number, episode in enumerate(audit.episodes)}
    found = [(order[each.episode], each.step, each.norm, each.count) for each in audit.findings]
    assert found == [(s["episode"], s["step"], *each) for s in steps for each in s["counts"].items()]
    return audit
