"""Running DQN or PPO under given weights, from scratch or from an earlier network."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv

from morl_norms.environment.failures import users_code
from morl_norms.errors import InputError
from morl_norms.learning.deep.encoding import Encoding, Row, Rows
from morl_norms.learning.deep.masked_dqn import MaskedDQN
from morl_norms.learning.deep.policy import DeepPolicy, n_outputs
from morl_norms.learning.deep.steps import Encoded, Steps, at_random
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem
from morl_norms.progress import announce
from morl_norms.result import Diagnosis, diagnosis

Parameters = dict[str, Row]

_COPIES = 8
_HIDDEN = [128, 128]
_REPLAY_BYTES = 2**30
# The entries of policy_kwargs under which the actor stays what a DeepPolicy is: linear layers and rectifiers.
_NETWORK_KEYS = (
    "net_arch",
    "optimizer_class",
    "optimizer_kwargs",
    "ortho_init",
    "log_std_init",
    "full_std",
    "use_expln",
    "normalize_images",
    "share_features_extractor",
)


def network(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Stable-Baselines3's ``policy_kwargs``: the user's on top of ours, if the policy can then be saved."""
    given = settings.get("policy_kwargs") or {}
    if not isinstance(given, Mapping):
        raise InputError(f"settings: policy_kwargs must be a dictionary, got {given!r}")
    fixed = {"activation_fn": torch.nn.ReLU, "features_extractor_class": FlattenExtractor}
    if others := [key for key in given if key not in _NETWORK_KEYS and given[key] is not fixed.get(key)]:
        raise InputError(
            f"settings: policy_kwargs cannot set {others[0]} to {given[others[0]]!r}, since a policy is "
            f"saved as linear layers with ReLU. It may set {', '.join(_NETWORK_KEYS)}. For another network, "
            "train on make(problem, weights)"
        )
    ours = {"net_arch": settings.get("net_arch", _HIDDEN)}
    if "optimizer_class" not in given:
        ours["optimizer_kwargs"] = {"fused": True}
    return {**ours, **given, **fixed}


@dataclass(frozen=True, eq=False)
class Learned:
    policy: DeepPolicy
    parameters: Parameters
    steps: int
    interrupted: bool


@dataclass(eq=False)
class Trainer:
    """What outlasts one run: the encoding, and the steps that DQN replays."""

    problem: Problem
    name: str
    encoding: Encoding
    unit: float
    """The reward that the network takes as 1, so that results do not depend on the rewards' scale."""
    steps: Steps
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for Stable-Baselines3, in place of ours."""

    @classmethod
    def begun(cls, problem: Problem, name: str, budget: int, seed: int, settings: Any = None) -> "Trainer":
        """Spends a twentieth of the budget, and at most 2,000 steps, on random actions."""
        rows = Rows(problem)
        network(settings or {})  # refuses a network that could not be saved
        n_outputs(problem)  # refuses actions that no learner can take
        if name == "dqn" and not problem.observer.n_actions:
            raise InputError(f"dqn needs discrete actions, but they are {problem.env.action_space}; use ppo")
        steps = at_random(problem, int(np.clip(budget // 20, 1, 2000)), seed)
        encoding = Encoding.fitted(rows, np.concatenate([steps.before, steps.after]))
        paid = steps.reward[steps.reward[:, 0] != 0, 0].astype(float)
        unit = float(np.sqrt(np.mean(paid**2))) if len(paid) else 1.0
        return cls(problem, name, encoding, unit, steps, settings or {})

    def learn(
        self, weights: Floats, steps: int, seed: int, start: Parameters | None = None, callback: Any = None
    ) -> Learned:
        """Take at most ``steps``. Ctrl-C ends the run early, with what was learned."""
        mix = np.append(1.0, weights) / self.unit
        record: list[tuple[Any, ...]] | None = [] if self.name == "dqn" else None
        envs = [Encoded(self.problem, self.encoding, mix, record)]
        if not envs[0].is_shared:
            envs += [Encoded(self.problem, self.encoding, mix, record) for _ in range(_COPIES - 1)]
        threads, interrupted = torch.get_num_threads(), False
        torch.set_num_threads(1)  # networks of this size lose time on more
        try:
            with closing(DummyVecEnv([lambda env=env: env for env in envs])) as many:
                with users_code(f"setting up {self.name}"):
                    model, steps = (self._dqn if self.name == "dqn" else self._ppo)(many, steps, seed, start)
                model.set_logger(Logger(None, []))
                if start is not None:
                    model.policy.load_state_dict({key: torch.tensor(value) for key, value in start.items()})
                if self.name == "dqn":
                    self._refill(model.replay_buffer, mix)
                try:
                    model.learn(steps, [_Progress(self.name, steps), *([callback] if callback else [])])
                except KeyboardInterrupt:
                    interrupted = True
        finally:
            torch.set_num_threads(threads)
        if record:
            self.steps = self.steps.then(Steps.of(record), self._capacity)
        parameters = {key: value.cpu().numpy().copy() for key, value in model.policy.state_dict().items()}
        return Learned(self.policy(parameters), parameters, model.num_timesteps, interrupted)

    @property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        left_out = Rows(self.problem).left_out
        return (diagnosis("observation_left_out", parts=left_out),) if left_out else ()

    def policy(self, parameters: Parameters) -> DeepPolicy:
        actor = ("q_net.",) if self.name == "dqn" else ("mlp_extractor.policy_net.", "action_net.")
        arrays = [value for key, value in parameters.items() if key.startswith(actor)]
        if not all(np.isfinite(array).all() for array in arrays):
            raise InputError(f"{self.name} diverged; check that observations and rewards are finite")
        return DeepPolicy(self.problem, self.encoding, list(zip(arrays[::2], arrays[1::2], strict=True)))

    @property
    def _capacity(self) -> int:
        return max(_REPLAY_BYTES // (8 * self.encoding.width), 1000)

    def _shared(self, seed: int, rate: float) -> dict[str, Any]:
        return {
            "gamma": self.problem.discount,
            "seed": seed,
            "device": "cpu",
            # The greedy policy settles only if the rate runs down.
            "learning_rate": lambda remaining: rate * max(remaining, 0.02),
            **{key: value for key, value in self.settings.items() if key != "net_arch"},
            "policy_kwargs": network(self.settings),
        }

    def _dqn(self, env: Any, steps: int, seed: int, start: Parameters | None) -> tuple[Any, int]:
        every = 16 // env.num_envs
        # A small budget suggests a slow simulator, where it pays to learn more from each step.
        updates = int(np.clip(round(60_000 / max(steps, 1)), 1, 8))
        ours = {
            "buffer_size": min(len(self.steps) + steps, self._capacity) + env.num_envs,
            "learning_starts": 0,
            "batch_size": 128,
            "train_freq": every,
            "gradient_steps": updates,
            "target_update_interval": 16 * 40 // updates,
            "exploration_initial_eps": 1.0 if start is None else 0.3,
            "exploration_fraction": 0.5,
            "exploration_final_eps": 0.1,
        }
        model = MaskedDQN(env, Rows(self.problem).n_masked > 0, **ours | self._shared(seed, 0.002))
        return model, steps - steps % (model.train_freq.frequency * env.num_envs)

    def _ppo(self, env: Any, steps: int, seed: int, start: Parameters | None) -> tuple[Any, int]:
        rollout = int(np.clip(2 ** int(np.log2(max(steps, 1) / 40)), 16, 1024))
        ours = {
            "n_steps": rollout // env.num_envs,
            "batch_size": min(rollout, 256),
            "n_epochs": 6,
            "gae_lambda": 0.9,
            "ent_coef": 0.03 if self.problem.observer.n_actions else 0.0,
        }
        kind = MaskablePPO if Rows(self.problem).n_masked else PPO
        model = kind("MlpPolicy", env, **ours | self._shared(seed, 0.001))
        return model, steps - steps % (model.n_steps * env.num_envs)

    def _refill(self, buffer: Any, mix: Floats) -> None:
        """Put the steps taken so far into a new replay buffer, with the rewards of these weights."""
        rows = min(len(self.steps) // buffer.n_envs, buffer.buffer_size - 1)
        steps, last = self.steps, slice(len(self.steps) - rows * buffer.n_envs, None)
        for array, values in (
            (buffer.observations, self.encoding(steps.before[last])),
            (buffer.next_observations, self.encoding(steps.after[last])),
            (buffer.actions, steps.action[last]),
            (buffer.rewards, steps.reward[last] @ mix),
            (buffer.dones, steps.terminated[last]),
        ):
            array[:rows] = values.reshape(rows, *array.shape[1:])
        buffer.pos = rows


class _Progress(BaseCallback):
    def __init__(self, name: str, total: int) -> None:
        super().__init__()
        self._stage, self._total = f"Training {name}", total

    def _on_step(self) -> bool:
        if self.n_calls % 20 == 0:
            announce(self._stage, self.num_timesteps, self._total)
        return True
