"""A deep learner's greedy policy, which acts, is saved and is loaded with NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.deep import exporting
from morl_norms.learning.deep.encoding import Encoding, Row, Rows
from morl_norms.learning.policies.agent import Agent
from morl_norms.learning.policies.controllers import product_observation
from morl_norms.learning.policies.protocol import Chances
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.identity import fingerprints_of, trained_for
from morl_norms.learning.saved.rounds import best_round
from morl_norms.planning.model import Mask
from morl_norms.portable.network import scores
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker

KIND, CHECKPOINT = "deep policy", "search checkpoint"
Layers = Sequence[tuple[Row, Row]]
"""Each layer's matrix and bias, with rectifiers between the layers."""


def n_outputs(problem: Problem) -> int:
    space = problem.env.action_space
    if not isinstance(space, spaces.Discrete | spaces.Box):
        raise InputError(f"a deep learner needs Discrete or Box actions, but they are {space}")
    return spaces.flatdim(space)


def as_action(space: Any, chosen: Any) -> Any:
    """The environment's action for a learner's, which counts from 0 or, if continuous, lies in [-1, 1]."""
    if isinstance(space, spaces.Discrete):
        return int(chosen + space.start)
    action = np.reshape(chosen, space.shape).clip(-1, 1)
    if space.is_bounded():
        action = space.low + (action + 1) / 2 * (space.high - space.low)
    return action.clip(space.low, space.high).astype(space.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class DeepPolicy:
    """A deep learner's network.

    Call it on observations of ``make(problem)``, or use its ``agent()`` on the environment itself.
    """

    problem: Problem
    """The problem that it was trained for."""
    encoding: Encoding
    layers: Layers

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.problem)

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None, mask: Any = None) -> Any:
        """The action. An environment's ``action_masks()`` go in as ``mask`` or ``info["action_mask"]``."""
        if self.rows.n_masked and mask is None and (mask := (info or {}).get("action_mask")) is None:
            raise InputError("this policy was trained with action masks; pass mask=env.action_masks()")
        signal = scores(self.layers, self.encoding(self.rows(observation, mask)))
        space = self.problem.env.action_space
        if isinstance(space, spaces.Discrete):
            return as_action(space, np.argmax(signal if mask is None else np.where(mask, signal, -np.inf)))
        return as_action(space, signal)

    def act(self, episode: Tracker, mask: Any) -> tuple[Any, bool]:
        return self(
            self.problem.layout.of(episode.observation, episode.monitors, episode.steps), mask=mask
        ), True

    def planned(self, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        action = self(product_observation(self.problem, product, state), mask=mask)
        return {action - self.problem.observer.first_action: 1.0}, True

    def agent(self, fallback: Any = None) -> Agent:
        """Something that acts on the environment itself, and runs the monitors as it goes."""
        return Agent(self)

    def with_fallback(self, fallback: Any) -> DeepPolicy:
        """A network has an action in every state, so it never needs one."""
        return self

    @property
    def plans(self) -> list[tuple[float, DeepPolicy]]:
        return [(1.0, self)]

    def seeded(self, seed: int) -> DeepPolicy:
        return self

    def on(self, problem: Problem) -> DeepPolicy:
        return replace(self, problem=trained_for("the policy", fingerprints_of(self.problem), problem.live))

    def packed(self) -> dict[str, NDArray[Any]]:
        arrays = self.encoding.packed()
        for number, (matrix, bias) in enumerate(self.layers):
            arrays |= {f"matrix{number}": matrix, f"bias{number}": bias}
        return arrays

    @classmethod
    def unpacked(cls, problem: Problem, arrays: Mapping[str, NDArray[Any]]) -> DeepPolicy:
        encoding, depth = (
            Encoding.unpacked(arrays, Rows(problem)),
            sum(key.startswith("bias") for key in arrays),
        )
        layers = [(arrays[f"matrix{n}"], arrays[f"bias{n}"]) for n in range(depth)]
        return cls(problem, encoding, _checked(layers, encoding.width, n_outputs(problem)))

    def save(self, path: PathLike) -> None:
        """Write it to a file, which ``load`` reads."""
        archive.write(path, KIND, fingerprints_of(self.problem), self.packed())

    def export(self, path: PathLike) -> None:
        """Write it for a machine that has only NumPy or, if the name ends in ``.onnx``, as an ONNX graph."""
        exporting.write(path, self.problem, self.rows, len(self.layers), self.packed())

    @classmethod
    def load(cls, path: PathLike, problem: Problem, fallback: Any = None) -> DeepPolicy:
        """Read the file that ``save`` or ``train`` wrote for this problem, or a checkpoint's best agent."""
        if not isinstance(problem, Problem):
            raise InputError(f"a policy is loaded for a Problem, such as load(path) returns, got {problem!r}")
        with archive.reading(path, CHECKPOINT if archive.holds(path, CHECKPOINT) else KIND) as (
            header,
            arrays,
        ):
            problem = trained_for(str(path), header, problem.live)
            return cls.unpacked(problem, best_round(header, arrays) if "rounds" in header else arrays)

    def __repr__(self) -> str:
        sizes = " × ".join(str(n) for n in (self.encoding.width, *(len(bias) for _, bias in self.layers)))
        return f"<DeepPolicy for {self.problem.name!r}: {sizes}>"


def _checked(layers: Sequence[tuple[NDArray[Any], NDArray[Any]]], inputs: int, outputs: int) -> Layers:
    sizes = [inputs, *(len(bias) for _, bias in layers[:-1]), outputs]
    return [
        (archive.checked(matrix, np.float32, (after, before)), archive.checked(bias, np.float32, (after,)))
        for (matrix, bias), before, after in zip(layers, sizes[:-1], sizes[1:], strict=True)
    ]
