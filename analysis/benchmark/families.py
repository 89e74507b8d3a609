"""Generated problems, named by a tuple such as ``("grid", side, discount, norms)``."""

import tempfile
from pathlib import Path

import numpy as np

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.product.environments import make_env

SEED = 7


def merchant(columns, discount, n_norms, resources=6, timeout=None):
    """Two roads from home to the market, with crossings, resources and dangers at random places."""
    rng = np.random.default_rng([SEED, columns])
    cells = np.full((5, columns + 2), "X")
    cells[[1, 3], 1:-1] = cells[2, [1, columns, *rng.choice(np.arange(3, columns - 1), 2)]] = "."
    spots = rng.permutation([(row, column) for row in (1, 3) for column in range(2, columns)])
    for (row, column), kind in zip(spots, ("DD" + "TR" * resources)[: resources + 2], strict=False):
        cells[row, column] = kind
    cells[1, 1], cells[3, columns] = "H", "M"
    norms = [
        Norm("early", oblige="at_market", when="at_home", before="sundown"),
        Norm("negotiate", oblige="unload", when="at_danger & attack"),
        Norm("no_logging", forbid="extract", when="at_tree"),
        Norm("avoid_danger", forbid="at_danger"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "map.txt").write_text("\n".join(map("".join, cells)))
        settings = {"sunset": columns + 6, "timeout": timeout or 3 * columns}
        env = make_env("morl_norms/Merchant-v0", {"layout": str(Path(folder, "map.txt")), **settings})
    return Problem(env, norms[:n_norms], discount, max_states=20_000_000)


def _tabled(successor, probability, reward, terminated, events, discount):
    """Outcomes of shape (states, actions, 3), with a prohibition of each event."""
    n_states, n_actions, _ = successor.shape
    state, action, _ = np.indices(successor.shape, np.int32)
    arrays = {"state": state, "action": action, "next_state": successor, "probability": probability}
    arrays |= {"reward": reward, "terminated": terminated}
    table = {key: np.broadcast_to(array, successor.shape).ravel() for key, array in arrays.items()}
    table["events"] = {
        f"e{k}": np.broadcast_to(event, successor.shape).ravel() for k, event in enumerate(events)
    }
    table["start"] = np.eye(1, n_states)[0]
    norms = [Norm(f"no_{name}", forbid=name) for name in table["events"]]
    return Problem(model=table, norms=norms, discount=discount, actions=[f"a{k}" for k in range(n_actions)])


def _forbidden(rng, n_states, n_norms):
    """Each norm forbids one action in some states, so that every state keeps a way to comply."""
    norm = np.where(rng.random(n_states) < 0.3, rng.integers(n_norms, size=n_states), -1)
    action = rng.integers(4, size=n_states)[:, None] == np.arange(4)
    return [((norm == k)[:, None] & action)[:, :, None] for k in range(n_norms)]


def grid(side, discount, n_norms):
    """From one corner to the other, where one move in five slips sideways and each cell has its toll."""
    rng = np.random.default_rng([SEED, side])
    moves = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])[(np.arange(4)[:, None] + [0, 1, -1]) % 4]
    place = np.clip(np.argwhere(np.ones((side, side)))[:, None, None] + moves, 0, side - 1)
    successor = place @ [side, 1]
    arrived = successor == side * side - 1
    reward = np.where(arrived, 10.0, -rng.uniform(0.5, 1.5, side * side)[successor])
    return _tabled(
        successor, [0.8, 0.1, 0.1], reward, arrived, _forbidden(rng, side * side, n_norms), discount
    )


def sparse(n_states, discount, n_norms):
    """Each action leads to three states drawn at random, and the episode never ends."""
    rng = np.random.default_rng([SEED, n_states])
    shape = n_states, 4, 3
    outcomes = rng.integers(n_states, size=shape), rng.dirichlet([1, 1, 1], shape[:2]), rng.random(shape)
    return _tabled(*outcomes, False, _forbidden(rng, n_states, n_norms), discount)


def problem(kind, *arguments):
    return {"merchant": merchant, "grid": grid, "sparse": sparse, "example": morl_norms.load}[kind](
        *arguments
    )


def label(family):
    made = problem(*family)
    name = Path(family[1]).stem if family[0] == "example" else family[0]
    norms = f"{len(made.objectives)} norm{'s' * (len(made.objectives) != 1)}"
    return f"{name}, {made.product.model.n_states:,} states, {norms}, γ {made.discount}"
