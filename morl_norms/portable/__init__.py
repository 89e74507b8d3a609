"""Runs an exported policy or shield. It needs NumPy, and nothing else: not the rest of morl-norms either.

Each exported file carries a copy of this package, as ``morl_norms_reader``. So imports here are relative, and
the syntax is what older Pythons on other machines have too.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from .agents import NetworkAgent, Shield, TableAgent
from .episode import Episode

VERSION = 1
_KINDS = {"exported policy": TableAgent, "exported deep policy": NetworkAgent, "exported shield": Shield}


def load(
    path: Any,
    *,
    labels: Callable[..., Any] | None = None,
    events: Callable[..., Any] | None = None,
    state: Callable[..., Any] | None = None,
    seed: int | None = None,
) -> Any:
    """The agent or the shield in an exported file.

    Where no table can stand for the problem's own code, the file asks for it: ``labels(obs, info)`` and
    ``events(obs, action, reward, next_obs, info)`` give the names that hold, and ``state(obs, info)`` the
    state. A randomised policy draws by the ``seed``.
    """
    with np.load(path, allow_pickle=False) as file:
        header = json.loads(file["header"].tobytes())
        if header["kind"] not in _KINDS:
            raise ValueError(f"{path} holds a saved {header['kind']}; the reader takes what export writes")
        if header["reader"] > VERSION:
            raise ValueError(f"{path} needs the reader that came with it, as this one is older")
        arrays = {name: file[name] for name in file.files if "/" not in name}
    episode = Episode(header, arrays, {"labels": labels, "events": events, "state": state})
    return _KINDS[header["kind"]](episode, header, arrays, seed)
