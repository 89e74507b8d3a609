"""The multi-objective models of QComp 2023, each with a task and one forbidden event.

They are not ours to bundle. A model is a NumPy archive with an entry for each outcome in ``row`` (its state
times ``k`` actions, plus its action), ``col``, ``p``, ``reward`` and ``bad``; and ``n``, ``start`` and
``terminal`` for the states.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

import morl_norms

QUESTIONS = {
    "res": ({"rew_gold": 1, "rew_gem": 1}, ["attacks"]),
    "pow": ({"power": -1}, ["lost"]),
    "uav": ({"time": -1}, ["ROZ"]),
    "rov": ({"value": 1}, ["exceedTime", "exceedEnergy"]),
}
"""For each PRISM file: the task, and the reward that must be 0 or the labels that must not be entered."""

HELD_OUT = {
    "res10": ("res", "B=10,CAP=1,M=1,Unf=1"),
    "res3-cap2": ("res", "B=3,CAP=2,M=2,Unf=1"),
    "pow40": ("pow", "Q=40,K=0"),
    "pow500": ("pow", "Q=500,K=0"),
    "uav25": ("uav", "COUNTER=25,B=500,Unf=0"),
    "rov14": ("rov", "B=14,Unf=2"),
}
"""Other constants, on which nothing was tuned."""


def problem(file, discount):
    with np.load(file) as saved:
        states, actions, entries = int(saved["n"]), int(saved["k"]), (saved["row"], saved["col"])
        chance, reward, bad = (
            sparse.csr_array((saved[key], entries), shape=(states * actions, states))
            for key in ("p", "reward", "bad")
        )
        masks = (np.diff(chance.indptr) > 0).reshape(states, actions)
        table = morl_norms.table_from_arrays(
            chance, reward, int(saved["start"]), terminal=saved["terminal"], masks=masks, events={"bad": bad}
        )
    return morl_norms.Problem(norms=[morl_norms.Norm("keep", forbid="bad")], discount=discount, model=table)


def build(folder, name, constants, out):
    """Have Storm build ``name``.prism with these constants, and save it as ``out``."""
    import stormpy
    from stormpy import developer

    program = stormpy.parse_prism_program(str(Path(folder, f"{name}.prism")))
    described = developer.SymbolicModelDescription(stormpy.instantiate_constants(program, constants)[0])
    options = stormpy.BuilderOptions(build_full=True), None, developer.ExplicitModelBuilderOptions[float]()
    built = developer.make_explicit_model_builder[float](described, *options).build()
    matrix, (task, forbidden) = built.transition_matrix, QUESTIONS[name]
    first = np.array([*map(matrix.get_row_group_start, range(built.nr_states)), matrix.nr_rows])
    owner = np.repeat(np.arange(built.nr_states), np.diff(first))
    entries = [(c, each.column, each.value) for c in range(len(owner)) for each in matrix.get_row(c)]
    choice, target, chance = map(np.array, zip(*entries, strict=True))
    source = owner[choice]

    def paid(key):
        rewards = built.reward_models[key]
        in_states = np.array(rewards.state_rewards)[source] if rewards.has_state_rewards else 0.0
        on_choices = (
            np.array(rewards.state_action_rewards)[choice] if rewards.has_state_action_rewards else 0.0
        )
        return in_states + on_choices

    def entered(labels):
        holds = np.isin(
            np.arange(built.nr_states), [s for each in labels for s in built.labeling.get_states(each)]
        )
        return holds[target] & ~holds[source]

    reward = sum(sign * paid(key) for key, sign in task.items())
    bad = paid(forbidden[0]) > 0 if forbidden[0] in built.reward_models else entered(forbidden)
    terminal = np.bincount(source, (target != source) | (reward != 0) | bad) == 0
    actions = np.diff(first).max()
    row = source * actions + choice - first[source]
    states = {"n": built.nr_states, "k": actions, "start": built.initial_states[0], "terminal": terminal}
    np.savez(out, row=row, col=target, p=chance, reward=reward, bad=bad, **states)
