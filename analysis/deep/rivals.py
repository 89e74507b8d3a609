"""What people do without morl-norms: Stable-Baselines3's PPO under a fixed penalty, or a plain Lagrangian.

The rivals get our encoding of observations and the sizes of our PPO, and have their rewards normalised.
"""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from morl_norms import DeepPolicy
from morl_norms.learning.deep.learner import Setup, linear_layers
from morl_norms.learning.deep.steps import Copy


class Penalised(gym.Env):
    """All copies share the ``weights``, and the list of their episodes' ``counts``."""

    def __init__(self, setup, weights, counts):
        self.copy, self.encoding, self.weights, self.counts = (
            Copy(setup.problem),
            setup.encoding,
            weights,
            counts,
        )
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (setup.encoding.width,))
        self.action_space = self.copy.action_space

    def reset(self, *, seed=None, options=None):
        self.copy.reset(seed)
        return self.encoding(self.copy.row), {}

    def step(self, action):
        _, _, reward, row, terminated, last = self.copy.step(action)
        if last:
            self.counts.append(self.copy.totals(terminated).counts)
        return (
            self.encoding(row),
            reward[0] + reward[1:] @ self.weights,
            terminated,
            last and not terminated,
            {},
        )


class Lagrangian(BaseCallback):
    """After each rollout, adds the gain times the excess of its episodes' violations to the weights."""

    def __init__(self, weights, counts, budgets, gain):
        super().__init__()
        self.weights, self.counts, self.budgets, self.gain = weights, counts, budgets, gain

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        if self.counts:
            self.weights[:] = np.maximum(
                self.weights + self.gain * (np.mean(self.counts, axis=0) - self.budgets), 0
            )
            self.counts.clear()


def rival(problem, steps, seed, penalty=0.0, gain=0.0):
    """The last agent. The ``gain`` is in units of a typical task reward, and the ``penalty`` is not."""
    torch.set_num_threads(1)
    setup, weights, counts = (
        Setup.measured(problem, steps, seed, {}),
        np.full(len(problem.objectives), penalty),
        [],
    )
    envs = DummyVecEnv([lambda: Penalised(setup, weights, counts)] * 8)
    model = PPO(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False, gamma=problem.discount),
        learning_rate=lambda remaining: 0.001 * remaining,
        n_steps=128,
        batch_size=256,
        n_epochs=6,
        gamma=problem.discount,
        gae_lambda=0.9,
        ent_coef=0.01 if problem.observer.n_actions else 0.0,
        policy_kwargs={
            "net_arch": [128, 128],
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"fused": True},
        },
        seed=seed,
        device="cpu",
    )
    budgets = np.array([problem.budgets.get(name, 0.0) for name in problem.objectives])
    model.learn(steps, Lagrangian(weights, counts, budgets, gain * setup.unit))
    layers = linear_layers(model.policy.mlp_extractor.policy_net, model.policy.action_net)
    return DeepPolicy(problem, setup.encoding, layers)
