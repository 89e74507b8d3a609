"""Stable-Baselines3's DQN, made to honour action masks and weights that change.

Steps are kept with their vector rewards, and weighed as they are replayed. A value head for each objective
learns worse here: where two routes tie, each head jumps between them although their weighted sum does not.

The mask is the end of each observation, positive for the allowed actions, so it is replayed too.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import DQN

from morl_norms.errors import InputError
from morl_norms.learning.deep.encoding import Row
from morl_norms.learning.deep.learner import Arrays, Setup, Trainer, linear_layers, part_of, prefixed
from morl_norms.learning.deep.replay import Replay
from morl_norms.learning.deep.steps import Steps

_REPLAY_BYTES = 2**30
_GREEDY_EVERY = 4
"""One episode in so many does not explore, and so shows what the greedy policy violates."""


class _Model(DQN):
    """Stable-Baselines3's loop, networks and target updates, around the trainer's acting and learning."""

    trainer: DQNTrainer

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> Any:
        actions = self.trainer.act(self._last_obs)
        return actions, actions

    def _store_transition(self, replay_buffer: Any, action: Any, new_obs: Any, *others: Any) -> None:
        self._last_obs = new_obs

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        for _ in range(gradient_steps):
            self.trainer.update(batch_size)


class DQNTrainer(Trainer):
    name = "dqn"

    def __init__(self, setup: Setup, budget: int) -> None:
        if not setup.problem.observer.n_actions:
            space = setup.problem.env.action_space
            raise InputError(f"dqn needs discrete actions, but they are {space}; use ppo")
        super().__init__(setup, budget)

    def _model(self) -> Any:
        # A small budget suggests a slow simulator, where it pays to learn more from each step.
        updates = int(np.clip(round(60_000 / max(self.budget, 1)), 1, 8))
        keywords = self._keywords(
            0.002,
            buffer_size=max(_REPLAY_BYTES // (8 * len(self.setup.encoding.centre)), 1000),
            learning_starts=0,
            batch_size=128,
            train_freq=16 // self.copies.num_envs,
            gradient_steps=updates,
            target_update_interval=16 * 40 // updates,
            exploration_fraction=0.5,
            exploration_final_eps=0.1,
        )
        rows = min(self.budget, keywords["buffer_size"]) // self.copies.num_envs + 1
        self._replay = Replay(Steps.empty(self.problem, rows, self.copies.num_envs))
        model = _Model("MlpPolicy", self.copies, **keywords | {"buffer_size": 1})
        model.trainer = self
        return model

    @property
    def rollout(self) -> int:
        return int(self.model.train_freq.frequency * self.copies.num_envs)

    def is_typical(self, episode: Any) -> Any:
        return episode % _GREEDY_EVERY == _GREEDY_EVERY - 1

    def _allowed(self, scores: Row, inputs: Row) -> Row:
        # Finite, since a final state may allow nothing, and its value is then multiplied by 0.
        return np.where(inputs[:, -scores.shape[1] :] > 0, scores, -1e9) if self.masked else scores

    def _tensor(self, array: NDArray[Any]) -> Any:
        return torch.as_tensor(array, dtype=torch.float32, device=self.model.device)

    def _values(self, network: Any, inputs: Row) -> Row:
        with torch.no_grad():
            return network.q_net(self._tensor(inputs)).cpu().numpy()

    def act(self, inputs: Row) -> NDArray[np.intp]:
        """Each copy explores on its own."""
        scores = self._values(self.model.q_net, inputs)
        rate = self.model.exploration_schedule(1 - self.steps / self.budget)
        explores = (np.random.random(len(inputs)) < rate) & ~self.is_typical(self.copies.numbers)
        explores |= self.steps < self.model.learning_starts
        scores[explores] = np.random.random(scores[explores].shape)
        return self._allowed(scores, inputs).argmax(axis=1)

    def _take_in(self) -> None:
        self._replay.add(self.copies.taken())
        rate = self.model.lr_schedule(1 - self.steps / self.budget)
        self.model.policy.optimizer.param_groups[0]["lr"] = rate

    def update(self, size: int) -> None:
        model, encoding, every = self.model, self.setup.encoding, np.arange(size)
        before, action, reward, after, ahead = self._replay.sample(size, model.n_steps, model.gamma)
        following = encoding(after)
        value = self._allowed(self._values(model.q_net_target, following), following).max(axis=1)
        target = reward @ np.append(1.0, self.weights) / self.setup.unit + ahead * value
        chosen = model.q_net.q_net(self._tensor(encoding(before)))[every, action]
        model.policy.optimizer.zero_grad()
        # Not the Huber loss, which would all but ignore a rare, large penalty.
        torch.nn.functional.mse_loss(chosen, self._tensor(target)).backward()
        torch.nn.utils.clip_grad_norm_(model.q_net.parameters(), model.max_grad_norm)
        model.policy.optimizer.step()

    def _layers(self) -> list[tuple[Row, Row]]:
        return linear_layers(self.model.q_net)

    def _parts(self) -> dict[str, Any]:
        return {"networks": self.model.policy, "optimiser": self.model.policy.optimizer}

    def packed(self) -> dict[str, NDArray[Any]]:
        return super().packed() | prefixed("replay", self._replay.in_order().packed())

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._replay.add(Steps.unpacked(part_of("replay", arrays), self.problem))
        self.model._n_calls = self.steps // self.copies.num_envs  # which times the target's updates
