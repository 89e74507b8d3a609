"""Stable-Baselines3's DQN, made to honour action masks in acting, exploring and bootstrapping.

The mask is the end of each observation, positive for the allowed actions, so it is in the replay buffer too.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork


class _MaskedNetwork(QNetwork):
    def forward(self, obs: Any) -> Any:
        values = self.q_net(obs)
        allowed = obs[:, -values.shape[1] :] > 0
        # Finite, since a final state may allow nothing, and its value is then multiplied by 0.
        return values.masked_fill(~allowed, -1e9)


class _MaskedPolicy(DQNPolicy):
    def make_q_net(self) -> Any:
        return _MaskedNetwork(**self._update_features_extractor(self.net_args)).to(self.device)


class MaskedDQN(DQN):
    """Each environment explores on its own, where DQN's all take a random step at once."""

    def __init__(self, env: Any, masked: bool, **settings: Any) -> None:
        self._masked, self._generator = masked, np.random.default_rng(settings["seed"])
        super().__init__(_MaskedPolicy if masked else DQNPolicy, env, **settings)

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> Any:
        with torch.no_grad():
            values = self.q_net(torch.as_tensor(self._last_obs, device=self.device)).cpu().numpy()
        chances = self._generator.random(values.shape)
        if self._masked:
            chances[self._last_obs[:, -values.shape[1] :] <= 0] = -1
        explores = self._generator.random(n_envs) < self.exploration_rate
        actions = np.where(explores, chances.argmax(axis=1), values.argmax(axis=1))
        return actions, actions
