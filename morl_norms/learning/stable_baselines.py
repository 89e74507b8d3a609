"""A model that Stable-Baselines3 saved, as a controller."""

import json
import warnings
import zipfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from morl_norms.environment.failures import users_code
from morl_norms.errors import InputError
from morl_norms.files import PathLike

_ALGORITHMS = {
    "stable_baselines3.common.policies": "A2C",
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "sb3_contrib.common.maskable.policies": "MaskablePPO",
    "sb3_contrib.common.recurrent.policies": "RecurrentPPO",
    "sb3_contrib.qrdqn.policies": "QRDQN",
    "sb3_contrib.tqc.policies": "TQC",
}
"""By the module of the policy's class, which is all that a file says. PPO and TRPO act as A2C does."""


def is_model(path: PathLike) -> bool:
    file = Path(path).expanduser()
    if not (file.is_file() and zipfile.is_zipfile(file)):
        return False
    with zipfile.ZipFile(file) as archive:
        return {"data", "policy.pth"} <= set(archive.namelist())


class SavedModel:
    """It takes its likeliest action, as ``predict(deterministic=True)`` does."""

    def __init__(self, path: PathLike) -> None:
        if not (find_spec("stable_baselines3") and find_spec("sb3_contrib")):
            raise InputError(
                f'{path} is a model of Stable-Baselines3, and needs the extra "deep": pip install ".[deep]"'
            )
        import sb3_contrib
        import stable_baselines3

        file = Path(path).expanduser()
        warnings.warn(f"loading {path} runs the code in it; evaluate only files that you trust", stacklevel=2)
        with users_code(f"loading {path}"):
            with zipfile.ZipFile(file) as archive:
                module = json.loads(archive.read("data"))["policy_class"]["__module__"]
            if module not in _ALGORITHMS:
                raise InputError(
                    f"its policy comes from {module}; load it in a function, and give file.py:function"
                )
            self._name = _ALGORITHMS[module]
            kind = getattr(stable_baselines3 if module.startswith("stable") else sb3_contrib, self._name)
            # A buffer is only for learning, and can take gigabytes.
            self.model = kind.load(file, device="cpu", custom_objects={"buffer_size": 1})
        self.sees: Callable[[Any], Any] = lambda observation: observation
        """Makes the model's observation of the one that it is called with."""
        self.reset()

    def reset(self) -> None:
        self._memory: Any = None

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Any:
        masks = {"action_masks": info.get("action_mask")} if self._name == "MaskablePPO" else {}
        action, self._memory = self.model.predict(
            self.sees(observation), self._memory, deterministic=True, **masks
        )
        return action
