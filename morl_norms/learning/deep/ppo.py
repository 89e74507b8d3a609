"""PPO with a value head for each objective.

Stable-Baselines3 gathers the steps and updates the actor. The advantage that it is given is the weighted sum
of each objective's own, by generalised advantage estimation (Schulman et al., 2016) from the critic here.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import create_mlp

from morl_norms.learning.deep.encoding import Row
from morl_norms.learning.deep.learner import Trainer, linear_layers
from morl_norms.learning.deep.steps import Steps

_SMALLEST_SPREAD = 0.02
_ENTROPY, _OVERSHOOT = 0.03, 0.2


def advantages(steps: Steps, reward: Row, before: Row, after: Row, discount: float, decay: float) -> Row:
    """From the values of the states before and after each step. A truncated step bootstraps."""
    result = reward + discount * after * ~steps.terminated[..., None] - before
    for time in reversed(range(len(steps) - 1)):
        result[time] += discount * decay * ~steps.last[time, :, None] * result[time + 1]
    return result


class Critic(torch.nn.Module):
    """Each head is learned on the scale of its own returns, as in PopArt (van Hasselt et al., 2016)."""

    def __init__(self, inputs: int, hidden: list[int], heads: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(*create_mlp(inputs, heads, hidden))
        self.mean: Any
        self.spread: Any
        self.register_buffer("flat", torch.tensor(True))
        self.register_buffer("mean", torch.zeros(heads))
        self.register_buffer("spread", torch.ones(heads))
        torch.nn.init.zeros_(self.layers[-1].weight)
        torch.nn.init.zeros_(self.layers[-1].bias)

    @torch.no_grad()
    def forward(self, inputs: Any) -> Any:
        return self.layers(inputs) * self.spread + self.mean

    @torch.no_grad()
    def rescaled(self, returns: Any) -> Any:
        """Move the scale towards these returns without changing any value, and give them on that scale."""
        mean = self.mean.lerp(returns.mean(dim=0), 0.2)
        spread = self.spread.lerp((returns - mean).square().mean(dim=0).sqrt(), 0.2).clamp(_SMALLEST_SPREAD)
        last = self.layers[-1]
        last.weight *= (self.spread / spread)[:, None]
        last.bias.copy_((last.bias * self.spread + self.mean - mean) / spread)
        self.mean, self.spread = mean, spread
        return (returns - mean) / spread


class PPOTrainer(Trainer):
    name = "ppo"

    def _model(self) -> Any:
        rollout = int(np.clip(2 ** int(np.log2(max(self.budget, 1) / 100)), 32, 1024))
        keywords = self._keywords(
            0.001,
            n_steps=rollout // self.copies.num_envs,
            batch_size=min(rollout, 256),
            n_epochs=8,
            gae_lambda=0.8,
        )
        sizes = keywords["policy_kwargs"]["net_arch"]
        sizes = sizes if isinstance(sizes, Mapping) else {"pi": sizes, "vf": sizes}
        keywords["policy_kwargs"]["net_arch"] = {"pi": sizes.get("pi", []), "vf": []}
        model = (MaskablePPO if self.masked else PPO)("MlpPolicy", self.copies, **keywords | {"vf_coef": 0.0})
        heads = 1 + len(self.weights)
        self._critic = Critic(self.setup.encoding.width, sizes.get("vf", []), heads).to(model.device)
        self._optimiser = torch.optim.Adam(self._critic.parameters(), fused=True)
        return model

    @property
    def rollout(self) -> int:
        return int(self.model.n_steps * self.copies.num_envs)

    def _take_in(self) -> None:
        model, steps, remaining = self.model, self.copies.taken(), 1 - self.steps / self.budget
        inputs, following = (
            torch.as_tensor(each, device=model.device)
            for each in (self.setup.encoding(steps.before), self.setup.encoding(steps.after))
        )
        steps.reward[..., 0] /= self.setup.unit
        flat = self._is_flat(steps)
        before, after = self._critic(inputs).cpu().numpy(), self._critic(following).cpu().numpy()
        each = advantages(steps, steps.reward, before, after, model.gamma, model.gae_lambda)
        if flat:
            each[..., 0] = 0
        weighted = each @ self.mix
        model.rollout_buffer.advantages = weighted - weighted.std() * self._overshoot()
        if "ent_coef" not in self.setup.settings:  # so that the policy ends close to its greedy one
            model.ent_coef = _ENTROPY * remaining
        self._optimiser.param_groups[0]["lr"] = model.lr_schedule(remaining)
        self._fit(inputs.flatten(0, 1), torch.as_tensor(before + each, device=model.device).flatten(0, 1))

    def _is_flat(self, steps: Steps) -> bool:
        """Whether every step so far has paid the same and none has ended an episode, as before a rare goal.

        The task's value is then known. Advantages would be the critic's noise, and following that ends the
        exploration before the goal is found.
        """
        critic, paid, discount = self._critic, steps.reward[..., 0], self.model.gamma
        critic.flat &= discount < 1 and not np.ptp(paid) and not steps.terminated.any()
        if critic.flat:
            critic.mean[0] = float(paid.max()) / (1 - discount)
        return bool(critic.flat)

    def _overshoot(self) -> Any:
        """A cost for continuous actions far beyond their bounds.

        They are all clipped to the same action, so no change of weights could bring the policy back.
        """
        if self.problem.observer.n_actions:
            return 0.0
        spread = float(self.model.policy.log_std.detach().exp().mean())
        beyond = (np.abs(self.model.rollout_buffer.actions) - 1) / spread - 1
        return _OVERSHOOT * np.square(beyond.clip(0, 3)).sum(axis=-1)

    def _fit(self, inputs: Any, returns: Any) -> None:
        targets = self._critic.rescaled(returns)
        for _ in range(self.model.n_epochs):
            for batch in torch.randperm(len(inputs)).split(self.model.batch_size):
                self._optimiser.zero_grad()
                torch.nn.functional.mse_loss(self._critic.layers(inputs[batch]), targets[batch]).backward()
                self._optimiser.step()

    def _layers(self) -> list[tuple[Row, Row]]:
        return linear_layers(self.model.policy.mlp_extractor.policy_net, self.model.policy.action_net)

    def _parts(self) -> dict[str, Any]:
        actor = {"actor": self.model.policy, "actor_optimiser": self.model.policy.optimizer}
        return actor | {"critic": self._critic, "critic_optimiser": self._optimiser}
