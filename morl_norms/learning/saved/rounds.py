"""Checkpoints of format 1, which hold a search in rounds: each with its weights, network and trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ACTOR = ("q_net.", "mlp_extractor.policy_net.", "action_net.")


def best_round(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The agent with the fewest violations by priority and then the best task value, as format 2 has it."""

    def rank(number: int) -> tuple[float, ...]:
        return *arrays[f"{number}.counts"].mean(axis=0), -arrays[f"{number}.values"][:, 0].mean(), -number

    rounds = header["rounds"]
    number = min(range(1, len(rounds)), key=rank)  # the first round's actions are random
    network = [arrays[f"{number}.{key}"] for key in rounds[number][3] if key.startswith(_ACTOR)]
    agent = {key: arrays[key] for key in ("centre", "scale", "entry", "value")}
    agent |= {f"{('matrix', 'bias')[place % 2]}{place // 2}": array for place, array in enumerate(network)}
    steps = np.array(sum(each[1] for each in rounds))
    return agent | {"weights": arrays[f"{number}.weights"], "steps": steps}
