"""Exporting a network, with what it must know of the product's observations and the environment's actions."""

from typing import Any

import numpy as np
from gymnasium import spaces

from morl_norms.files import PathLike
from morl_norms.learning.deep.encoding import Rows, block_means
from morl_norms.learning.exports import file, onnx_file
from morl_norms.problem import Problem


def write(path: PathLike, problem: Problem, rows: Rows, depth: int, network: dict[str, Any]) -> None:
    inputs, means = _inputs(problem, rows)
    header = {
        "inputs": inputs,
        "masked": bool(rows.n_masked),
        "depth": depth,
        "first_action": problem.observer.first_action,
        "step_unit": problem.layout.step_unit,
    }
    arrays = network | means | _memory(problem) | _action_range(problem)
    if file.is_onnx(path):
        onnx_file.write(path, header, arrays)
    else:
        file.write(path, "deep policy", problem, None, header, arrays)


def _inputs(problem: Problem, rows: Rows) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """One for each array of an observation; and the matrices that shrink pictures, by part and axis."""
    described, means = [], {}
    for path, space, is_picture in rows.parts:
        name = ".".join(["observation", *map(str, path)]).replace("/", ".")
        own, has_memory = problem.layout.origin(path)
        described.append({"name": name, "shape": space.shape, "path": own, "memory": has_memory})
        for axis, size in enumerate((space.shape or ()) if is_picture else (), 1):
            means[f"means_{name}_{axis}"] = block_means(size)
    return described, means


def _memory(problem: Problem) -> dict[str, Any]:
    """The monitors' part of an observation at the start, and what each state of each monitor adds to it."""
    layout, sizes = problem.layout, problem.rulebook.sizes

    def at(monitor: int, state: int) -> Any:
        return layout.own_memory([state if each == monitor else 0 for each in range(len(sizes))]).astype(
            float
        )

    first = at(0, 0)
    added = {
        f"memory{i}": np.array([at(i, state) - first for state in range(n)]) for i, n in enumerate(sizes)
    }
    return {"memory": first, "offset": layout.offset, **added}


def _action_range(problem: Problem) -> dict[str, Any]:
    """For continuous actions: an output ``x`` in [-1, 1] means ``middle + half * x``, within the bounds."""
    space = problem.env.action_space
    if not isinstance(space, spaces.Box):
        return {}
    low, high = space.low, space.high
    ends = (low, high) if space.is_bounded() else (-np.ones_like(low), np.ones_like(low))
    return {"low": low, "high": high, "middle": (ends[0] + ends[1]) / 2, "half": (ends[1] - ends[0]) / 2}
