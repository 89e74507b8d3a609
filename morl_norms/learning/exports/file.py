"""The exported file: an archive with the monitors, the tables or the network, and a copy of their reader."""

import zipfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from morl_norms import portable
from morl_norms.environment.observing import OWN
from morl_norms.errors import InputError
from morl_norms.files import PathLike, replacing
from morl_norms.learning.exports.letters import letters
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.states import States
from morl_norms.problem import Problem

READER = "morl_norms_reader"


def is_onnx(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def write(
    path: PathLike,
    kind: str,
    problem: Problem,
    states: States | None,
    header: Mapping[str, Any],
    arrays: Mapping[str, Any],
) -> None:
    """``header`` and ``arrays`` are those of the ``kind``, which has ``states`` unless it is a network."""
    if is_onnx(path):
        raise InputError(f"cannot write {path}: only a deep policy has an ONNX form; name a .npz file")
    observer, book = problem.observer, problem.rulebook
    of_states, state_arrays = ({}, {}) if states is None else states.packed()
    of_letters, letter_arrays = letters(problem, states)
    common = {
        "reader": portable.VERSION,
        "name": problem.name,
        "horizon": problem.effective_horizon,
        "atoms": book.atoms,
        "n_monitors": len(book.sizes),
        "action_names": observer.action_names,
        "first_action": observer.first_action,
        "reports_action": not observer.ignores_report,
        "own_entry": OWN if observer.widened else None,
        "letters": of_letters,
    }
    contents = {**book.circuit._asdict(), **state_arrays, **letter_arrays, **arrays}
    with replacing(path) as draft:
        archive.write(draft, f"exported {kind}", {**common, **of_states, **header}, contents)
        with zipfile.ZipFile(draft, "a", zipfile.ZIP_DEFLATED) as file:
            for module in files(portable).iterdir():
                if module.name.endswith(".py"):
                    file.writestr(f"{READER}/{module.name}", module.read_bytes())
