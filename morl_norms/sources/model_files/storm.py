"""The program that has Storm build a file's model. It alone imports stormpy, and nothing imports it."""

import json
import pickle
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import stormpy
from stormpy import developer

from morl_norms.errors import InputError, unknown
from morl_norms.planning.model import Floats, Mask
from morl_norms.sources.model_files.built import Built

_UNNAMED = "reward"
"""What a reward structure without a name is called."""
_OUTSIDE = "_OutOfBoundsBit"
_LOOPS = "\nmodule morl_norms_loops [] true -> true; endmodule\n"
_FORMS = {
    "is_boolean": ("true or false", r"true|false"),
    "is_integer": ("a whole number", r"-?\d+"),
    "is_rational": ("a number", r"-?(\d+/0*[1-9]\d*|\d*\.?\d+([eE][-+]?\d+)?)"),
}


def _check_type(model: Any) -> None:
    try:
        kind = model.model_type.name
    except ValueError:  # stormpy has no name for these two
        kind = "smg or pta"
    if kind not in ("MDP", "DTMC"):
        raise InputError(
            f"the model's type is {kind.lower()}, but only an mdp or a dtmc has the discrete steps, "
            "single agent and visible state that are needed"
        )


def _with_constants(program: Any, given: Mapping[str, str]) -> Any:
    known = {each.name: each for each in program.constants}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"constants: {unknown('constant', name, known)}")
        if known[name].defined:
            raise InputError(f"constants: the file already gives {name} a value; remove one of the two")
        for kind, (wanted, form) in _FORMS.items():
            if getattr(known[name].type, kind) and not re.fullmatch(form, value):
                raise InputError(f"constants: {name} must be {wanted}, got {value}")
    if lacking := [name for name, each in known.items() if not each.defined and name not in given]:
        raise InputError(f"constants needs a value for {', '.join(lacking)}, which the file leaves open")
    return stormpy.instantiate_constants(program, ",".join(map("=".join, given.items())))[0]


def _explored(program: Any, constants: Mapping[str, str], max_states: int) -> Any:
    _check_type(program)
    options = stormpy.BuilderOptions(build_full=True)
    options.set_build_choice_origins(False)
    # Without this a variable wraps round. Storm's own checks also refuse 0.7 + 0.2 + 0.1, so we do the rest.
    options.set_add_out_of_bounds_state()
    options.set_add_overlapping_guards_label(program.model_type.name == "DTMC")
    limits = developer.ExplicitModelBuilderOptions[float]()
    limits.exploration_state_limit = max_states + 1
    described = developer.SymbolicModelDescription(_with_constants(program, constants))
    return developer.make_explicit_model_builder[float](described, options, None, limits).build()


def _mask(indices: Iterable[int], size: int) -> Mask:
    mask = np.zeros(size, np.bool_)
    mask[list(indices)] = True
    return mask


def _state_rewards(model: Any) -> dict[str, Floats]:
    structures = model.reward_models.items()
    return {name or _UNNAMED: np.array(r.state_rewards) for name, r in structures if r.has_state_rewards}


def _by_destination(jani: str) -> set[str]:
    """The variables to which the destinations of some edge give different values."""
    found = set()
    for automaton in json.loads(jani)["automata"]:
        for edge in automaton["edges"]:
            each = [
                {str(a["ref"]): a["value"] for a in to.get("assignments", ())} for to in edge["destinations"]
            ]
            found |= {name for one in each for name in one if any(o.get(name) != one[name] for o in each)}
    return found


def _variables(model: Any) -> tuple[dict[str, bool], Any]:
    if not model.has_state_valuations():
        return {}, None
    valuations, columns = model.state_valuations, {}
    for variable in valuations.get_all_variables():
        if variable.name != _OUTSIDE and (variable.has_boolean_type() or variable.has_integer_type()):
            columns[variable.name] = np.array(valuations.get_values_states(variable))
    if not (names := sorted(columns)):
        return {}, None
    values = np.column_stack([columns[name] for name in names]).astype(np.int64)
    return {name: columns[name].dtype.kind == "b" for name in names}, values


def _arrays(model: Any, averaged: set[str]) -> Built:
    n, matrix = model.nr_states, model.transition_matrix
    firsts = [matrix.get_row_group_start(state) for state in range(n)]
    owner = np.repeat(np.arange(n, dtype=np.int32), np.diff([*firsts, matrix.nr_rows]))
    entries = np.fromiter(
        ((row, each.column, each.value) for row in range(matrix.nr_rows) for each in matrix.get_row(row)),
        [("choice", np.int32), ("next_state", np.int32), ("probability", np.float64)],
    )
    entries = entries[entries["probability"] != 0]
    labels = {name: _mask(model.labeling.get_states(name), n) for name in sorted(model.labeling.get_labels())}
    names = sorted(model.choice_labeling.get_labels()) if model.has_choice_labeling() else []
    actions = {name: _mask(model.choice_labeling.get_choices(name), len(owner)) for name in names}
    mixed = labels.pop("overlap_guards", np.zeros(n, np.bool_))[owner] | (sum(actions.values()) > 1)
    rewards, of_states = {}, _state_rewards(model)
    for name, structure in sorted(model.reward_models.items()):
        name = name or _UNNAMED
        if structure.has_transition_rewards:
            raise InputError(f"the reward structure {name!r} pays by outcome, which cannot be read")
        own = np.array(structure.state_action_rewards if structure.has_state_action_rewards else 0.0 * owner)
        rewards[name] = own + of_states.get(name, np.zeros(n))[owner]
        if own[mixed].any():
            averaged = averaged | {name}
    variables, values = _variables(model)
    return Built(
        owner=owner,
        choice=entries["choice"],
        next_state=entries["next_state"],
        probability=entries["probability"],
        starts=list(model.initial_states),
        n_states=n,
        labels=labels,
        actions=actions,
        rewards=rewards,
        averaged=averaged,
        mixed=mixed,
        unpaid={},
        variables=variables,
        values=values,
    )


def _read(file: Path, constants: Mapping[str, str], max_states: int, folder: Path) -> Built:
    def prism(text: str) -> Any:
        (copy := folder / "model.prism").write_text(text, encoding="ascii", errors="replace")
        return _explored(
            stormpy.parse_prism_program(copy, prism_compatibility=True, simplify=False), constants, max_states
        )

    suffix, text, averaged = file.suffix.lower(), "", set()
    if suffix in (".drn", ".umb") and constants:
        raise InputError(f"a {suffix} file has no constants")
    if suffix == ".umb":
        model = stormpy.build_model_from_umb(file)
    elif suffix == ".drn":
        options = stormpy.io.DirectEncodingParserOptions()
        options.build_choice_labeling = True
        (copy := folder / "model.drn").write_text(file.read_text(encoding="utf-8-sig"), encoding="utf-8")
        model = stormpy.build_model_from_drn(copy, options=options)
    elif suffix == ".jani":
        jani = file.read_text(encoding="utf-8-sig")
        model = _explored(stormpy.io.parse_jani_model_from_string(jani)[0], constants, max_states)
        averaged = _by_destination(jani)
    else:
        model = prism(text := file.read_text(encoding="utf-8-sig"))
    _check_type(model)
    if model.nr_states > max_states:
        raise InputError(f"it has more than {max_states:,} states; make it smaller, or raise its max_states")
    built = _arrays(model, averaged)

    outside = built.labels.pop("out_of_bounds", None) if _left_bounds(model) else None
    if outside is not None:
        source = built.owner[built.choice[outside[built.next_state].argmax()]]
        raise InputError(
            f"in the state {built.describe(source)}, an update takes a variable out of its range"
        )
    stuck = built.labels.get("deadlock")
    if text and stuck is not None and stuck.any() and _state_rewards(model):
        # A loop everywhere leaves the states as they are, and shows what Storm drops in deadlocks.
        for name, paid in _state_rewards(prism(text + _LOOPS)).items():
            if (dropped := paid != _state_rewards(model)[name]).any():
                built.unpaid[name] = int(dropped.argmax())
    return built


def _left_bounds(model: Any) -> bool:
    """Storm adds its variable in any case, and the file may have a label like Storm's."""
    variables = model.state_valuations.get_all_variables() if model.has_state_valuations() else ()
    own = [each for each in variables if each.name == _OUTSIDE]
    return any(any(model.state_valuations.get_values_states(each)) for each in own)


def _in_one_line(error: Exception) -> str:
    text = re.sub(r"^\w+Exception: |^Storm: ", "", getattr(error, "message", str(error)))
    text = re.sub(r"Parsing error at (\d+):(\d+):", r"line \1, column \2:", text)
    return " ".join(re.sub(r"\n\s*\^\s*$", "", text).split())[:400]


def main(folder: Path) -> None:
    file, constants, max_states = pickle.loads((folder / "job").read_bytes())
    answer: Built | InputError
    try:
        answer = _read(file, constants, max_states, folder)
    except UnicodeDecodeError:
        answer = InputError("the model file is not UTF-8 text; save it as UTF-8")
    except InputError as error:
        answer = error
    except (RuntimeError, ValueError, stormpy.exceptions.StormError) as error:
        answer = InputError(f"Storm cannot build it: {_in_one_line(error)}")
    (folder / "answer").write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
