"""The file from which a search with a deep learner resumes: its rounds, networks and replayed steps."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from morl_norms.changes.edits import in_words
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.deep.encoding import Encoding, Rows
from morl_norms.learning.deep.learner import Trainer
from morl_norms.learning.deep.steps import Steps
from morl_norms.learning.samples.reuse import edited, suspects
from morl_norms.learning.saved import archive, identity
from morl_norms.learning.saved.identity import check_fingerprints, fingerprints_of, trained_for
from morl_norms.problem import Problem
from morl_norms.tradeoffs.deep.rounds import PURPOSES, Round

_KIND = "search checkpoint"


def _settings(problem: Problem, learner: str, seed: int, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What the rounds depend on, beyond the fingerprints."""
    return {
        "learner": learner,
        "seed": seed,
        "discount": problem.discount,
        "guarantee": problem.guarantee,
        "task_weights": problem.task_vector.tolist(),
        "net_arch": repr((settings.get("policy_kwargs") or {}).get("net_arch", settings.get("net_arch"))),
    }


def save(path: PathLike, learner: Trainer, rounds: Sequence[Round], seed: int, budget: int) -> None:
    header = fingerprints_of(learner.problem) | _settings(
        learner.problem, learner.name, seed, learner.settings
    )
    header["dynamics"] = identity.dynamics(learner.problem)
    arrays = learner.encoding.packed() | learner.steps.packed()
    for number, each in enumerate(rounds):
        own = {key: getattr(each, key) for key in ("weights", "values", "counts")} | each.parameters
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
    listed = [[each.purpose, each.steps, each.share, list(each.parameters)] for each in rounds]
    archive.write(path, _KIND, {**header, "budget": budget, "unit": learner.unit, "rounds": listed}, arrays)


def load(
    path: PathLike, problem: Problem, name: str, seed: int, settings: Mapping[str, Any]
) -> tuple[Trainer, list[Round], int]:
    """The learner, the rounds and the budget."""
    with archive.reading(path, _KIND) as (header, arrays):
        # Only a search from before the time limit became the horizon goes on as it began.
        if header["version"] == 1:
            problem = trained_for(str(path), header, problem)
        check_fingerprints(str(path), header, problem)
        now = identity.dynamics(problem)
        if edits := problem.base.probed(partial(edited, suspects(header["dynamics"], now), now, problem))[0]:
            raise InputError(f"{path} is of a search in another environment: {in_words(edits)} was changed")
        for key, value in _settings(problem, name, seed, settings).items():
            if header[key] != value:
                raise InputError(
                    f"{path} is of a search with {key} {header[key]}, not {value}; "
                    "give the same, or another checkpoint"
                )
        encoding, n = Encoding.unpacked(arrays, Rows(problem)), len(problem.objectives)
        rounds = []
        for number, (purpose, steps, share, parameters) in enumerate(header["rounds"]):
            episodes = len(arrays[f"{number}.values"])
            shapes = {"weights": (n,), "values": (episodes, 1 + n), "counts": (episodes, n)}
            weights, values, counts = (
                archive.checked(arrays[f"{number}.{key}"], np.float64, shape) for key, shape in shapes.items()
            )
            network = {key: arrays[f"{number}.{key}"] for key in parameters}
            purpose = PURPOSES[PURPOSES.index(purpose)]
            rounds.append(Round(purpose, weights, int(steps), int(share), values, counts, network))
        learner = Trainer(
            problem, name, encoding, float(header["unit"]), Steps.unpacked(arrays, problem), settings
        )
        return learner, rounds, int(header["budget"])
