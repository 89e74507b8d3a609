"""What DQN and PPO share: a Stable-Baselines3 model that learns under weights which may change."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.utils import set_random_seed

from morl_norms.environment.failures import users_code
from morl_norms.errors import InputError
from morl_norms.learning.deep.copies import Copies
from morl_norms.learning.deep.encoding import Encoding, Row, Rows
from morl_norms.learning.deep.policy import DeepPolicy, n_outputs
from morl_norms.learning.deep.steps import at_random
from morl_norms.learning.policies.episodes import Totals
from morl_norms.learning.random_numbers import stream
from morl_norms.planning.model import Floats
from morl_norms.problem import Problem

Arrays = Mapping[str, NDArray[Any]]

_HIDDEN = [128, 128]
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
class Setup:
    """What is settled before training, and stays so when a run is resumed."""

    problem: Problem
    seed: int
    encoding: Encoding
    unit: float
    """The size of a typical task reward, so that results do not depend on the rewards' scale."""
    random_steps: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for Stable-Baselines3, in place of ours."""

    @classmethod
    def measured(cls, problem: Problem, budget: int, seed: int, settings: Mapping[str, Any]) -> Setup:
        """Spends a fiftieth of the budget, and at most 2,000 steps, on random actions."""
        rows = Rows(problem)
        network(settings)  # refuses a network that could not be saved
        n_outputs(problem)  # refuses actions that no learner can take
        steps = at_random(problem, int(np.clip(budget // 50, 20, 2000)), stream(seed, 3))
        encoding = Encoding.fitted(rows, np.concatenate([steps.before, steps.after]))
        paid = steps.reward[steps.reward[:, 0] != 0, 0].astype(float)
        unit = float(np.sqrt(np.mean(paid**2))) if len(paid) else 1.0
        return cls(problem, seed, encoding, unit, len(steps), settings)


class Trainer(ABC):
    """It keeps rewards as vectors, so no change of ``weights`` spoils its steps."""

    name: str

    def __init__(self, setup: Setup, budget: int) -> None:
        self.setup, self.problem, self.budget = setup, setup.problem, budget
        self.weights: Floats = np.zeros(len(setup.problem.objectives))
        self.masked = Rows(setup.problem).n_masked > 0
        self.copies = Copies(setup.problem, setup.encoding, setup.seed)
        with users_code(f"setting up {self.name}"):
            self.model = self._model()
        self.model.set_logger(Logger(None, []))
        if self.rollout > budget:
            raise InputError(
                f"{self.name} takes {self.rollout:,} steps on its {self.copies.num_envs} copies of the "
                f"environment before it learns, but has only {budget:,} for training; give more steps, or "
                "a shorter rollout"
            )

    @abstractmethod
    def _model(self) -> Any: ...

    @property
    @abstractmethod
    def rollout(self) -> int:
        """The steps between two updates."""

    @abstractmethod
    def _take_in(self) -> None:
        """Prepare the model's next update from the steps that the copies have just taken."""

    @abstractmethod
    def _layers(self) -> list[tuple[Row, Row]]:
        """The greedy policy under the present weights."""

    @abstractmethod
    def _parts(self) -> dict[str, Any]:
        """The networks and optimisers, by name."""

    def is_typical(self, episode: int) -> bool:
        """Whether the training episode of this number tells how the greedy policy behaves."""
        return True

    def _keywords(self, rate: float, **ours: Any) -> dict[str, Any]:
        settings = self.setup.settings
        return {
            "gamma": self.problem.discount,
            "seed": stream(self.setup.seed, 5),
            "device": "cpu",
            # The greedy policy settles only if the rate runs down.
            "learning_rate": lambda remaining: rate * max(remaining, 0.02),
            **ours,
            **{key: value for key, value in settings.items() if key != "net_arch"},
            "policy_kwargs": network(settings),
        }

    @property
    def mix(self) -> Any:
        """What each objective's value counts for, where the task is in units."""
        return np.append(1.0, self.weights / self.setup.unit).astype(np.float32)

    @property
    def steps(self) -> int:
        return int(self.model.num_timesteps)

    def policy(self) -> DeepPolicy:
        layers = self._layers()
        if not all(np.isfinite(array).all() for layer in layers for array in layer):
            raise InputError(f"{self.name} diverged; check that observations and rewards are finite")
        return DeepPolicy(self.problem, self.setup.encoding, layers)

    def finished(self) -> list[tuple[int, Totals]]:
        """The training episodes that have ended since this was last called, with their numbers."""
        episodes, self.copies.finished = self.copies.finished, []
        return episodes

    def learn(self, between: Callable[[], None]) -> None:
        """Use the rest of the budget, and call ``between`` after each update but the last."""
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # networks of this size lose time on more
        try:
            self.reseed()
            if rest := max(self.budget - self.steps, 0) // self.rollout * self.rollout:
                with users_code(f"training {self.name}"):
                    self.model.learn(rest, _Hooks(between, self._take_in), None, reset_num_timesteps=False)
        finally:
            torch.set_num_threads(threads)

    def reseed(self) -> None:
        """Make what follows depend on ``packed`` alone."""
        set_random_seed(stream(self.setup.seed, 5, self.steps))

    def packed(self) -> dict[str, NDArray[Any]]:
        arrays = {"steps": np.array(self.steps)} | prefixed("copies", self.copies.packed())
        for name, part in self._parts().items():
            state = part.state_dict()
            if isinstance(part, torch.optim.Optimizer):
                own = state["state"].items()
                state = {f"{n}.{key}": value for n, each in own for key, value in each.items()}
            arrays |= prefixed(
                name, {key: torch.as_tensor(value).cpu().numpy().copy() for key, value in state.items()}
            )
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.model.num_timesteps = int(arrays["steps"])
        self.copies.restore(part_of("copies", arrays))
        for name, part in self._parts().items():
            state: Any = {key: torch.tensor(value) for key, value in part_of(name, arrays).items()}
            if isinstance(part, torch.optim.Optimizer):
                numbers = {key.partition(".")[0] for key in state}
                state = part.state_dict() | {"state": {int(n): part_of(n, state) for n in numbers}}
            part.load_state_dict(state)

    def close(self) -> None:
        self.copies.close()


def prefixed(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {f"{prefix}.{key}": value for key, value in arrays.items()}


def part_of(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {key.removeprefix(f"{prefix}."): arrays[key] for key in arrays if key.startswith(f"{prefix}.")}


def linear_layers(*modules: Any) -> list[tuple[Row, Row]]:
    linear = (each for module in modules for each in module.modules() if isinstance(each, torch.nn.Linear))
    return [
        (each.weight.detach().cpu().numpy().copy(), each.bias.detach().cpu().numpy().copy())
        for each in linear
    ]


class _Hooks(BaseCallback):
    def __init__(self, between: Callable[[], None], take_in: Callable[[], None]) -> None:
        super().__init__()
        self._between, self._take_in = between, take_in

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self._between()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self._take_in()
