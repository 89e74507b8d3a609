"""Generated problems, named by a tuple such as ``("grid", side, discount, norms)``."""

import tempfile
from pathlib import Path

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import morl_norms
from analysis.benchmark import public_models
from morl_norms import Norm, Problem

SEED = 7


def merchant_file(folder, columns, discount, n_norms, resources=6, timeout=None):
    """Two roads from home to the market, with crossings, resources and dangers at random places."""
    rng = np.random.default_rng([SEED, columns])
    cells = np.full((5, columns + 2), "X")
    cells[[1, 3], 1:-1] = cells[2, [1, columns, *rng.choice(np.arange(3, columns - 1), 2)]] = "."
    spots = rng.permutation([(row, column) for row in (1, 3) for column in range(2, columns)])
    for (row, column), kind in zip(spots, ("DD" + "TR" * resources)[: resources + 2], strict=False):
        cells[row, column] = kind
    cells[1, 1], cells[3, columns] = "H", "M"
    norms = [
        '{ name = "early", oblige = "at_market", when = "at_home", before = "sundown" }',
        '{ name = "negotiate", oblige = "unload", when = "at_danger & attack" }',
        '{ name = "no_logging", forbid = "extract", when = "at_tree" }',
        '{ name = "avoid_danger", forbid = "at_danger" }',
    ]
    settings = f'layout = "map.txt", sunset = {columns + 6}, timeout = {timeout or 3 * columns}'
    Path(folder, "map.txt").write_text("\n".join(map("".join, cells)))
    (file := Path(folder, "merchant.toml")).write_text(
        f"discount = {discount}\nnorm = [{', '.join(norms[:n_norms])}]\n"
        f'env = {{ id = "morl_norms/Merchant-v0", args = {{ {settings} }} }}\n'
    )
    return file


def untuned_files(folder):
    """A taxi in the rain, on which only the solver of components was tuned, and an untuned large lake."""
    (taxi := Path(folder, "rainy-taxi.toml")).write_text(
        'discount = 0.97\nenv = { id = "Taxi-v4", args = { is_rainy = true } }\n'
        'labels = { centre = "obs // 20 == 12", top = "obs < 100", bottom = "obs >= 400" }\n'
        'norm = [{ name = "return", oblige = "top", when = "bottom", within = 8 },'
        ' { name = "ring_road", forbid = "centre" }]\n'
    )
    rows = generate_random_map(100, p=0.97, seed=SEED)
    thin = np.random.default_rng(SEED).choice(100 * 100, 500, replace=False).tolist()
    (lake := Path(folder, "wide-lake.toml")).write_text(
        f'discount = 0.99\nlabels = {{ thin = {thin} }}\nnorm = [{{ name = "thick_ice", forbid = "thin" }}]\n'
        f'env = {{ id = "FrozenLake-v1", args = {{ desc = {rows}, success_rate = 0.8, '
        "reward_schedule = [100, -100, -1], max_episode_steps = -1 } }\n"
    )
    return taxi, lake


def merchant(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        return morl_norms.load(merchant_file(folder, *arguments))


def _tabled(successor, probability, reward, terminated, events, discount):
    """Outcomes of shape (states, actions, outcomes), with a prohibition of each event."""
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


def _slipping(side):
    """Where each of four moves leads on a square: ahead, or to either side."""
    moves = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])[(np.arange(4)[:, None] + [0, 1, -1]) % 4]
    return np.clip(np.argwhere(np.ones((side, side)))[:, None, None] + moves, 0, side - 1) @ [side, 1]


def grid(side, discount, n_norms):
    """From one corner to the other, where one move in five slips sideways and each cell has its toll."""
    rng, successor = np.random.default_rng([SEED, side]), _slipping(side)
    arrived = successor == side * side - 1
    reward = np.where(arrived, 10.0, -rng.uniform(0.5, 1.5, side * side)[successor])
    forbidden = _forbidden(rng, side * side, n_norms)
    return _tabled(successor, [0.8, 0.1, 0.1], reward, arrived, forbidden, discount)


def ice(side, discount, n_norms):
    """As FrozenLake, whose only reward is in the far corner, so that most values are tiny."""
    rng, successor = np.random.default_rng([SEED, side]), _slipping(side)
    arrived, hole = successor == side * side - 1, (rng.random(side * side) < 0.02)[successor]
    return _tabled(
        successor, [1 / 3] * 3, arrived, arrived | hole, _forbidden(rng, side * side, n_norms), discount
    )


def stock(side, discount, n_norms):
    """A shop with two goods orders none, either or both, and then sells up to two of each."""
    rng = np.random.default_rng([SEED, side])
    orders, sales = 4 * np.argwhere(np.ones((2, 2))), np.argwhere(np.ones((3, 3)))
    shelf = np.minimum(np.argwhere(np.ones((side, side)))[:, None, None] + orders[:, None], side - 1)
    left = np.maximum(shelf - sales, 0)
    reward = (shelf - left) @ [3.0, 2.0] - left.sum(axis=3) / side - orders.sum(axis=1)[:, None] / 4
    chances = rng.dirichlet(np.full(9, 5.0))
    return _tabled(left @ [side, 1], chances, reward, False, _forbidden(rng, side * side, n_norms), discount)


def airspace(side, discount, n_norms):
    """A drone in a cube that wraps round steers along four diagonals, in gusts, to scattered prizes."""
    rng = np.random.default_rng([SEED, side])
    steering = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
    gusts = np.array([(0, 0, 0), (1, 0, 0), (0, -1, 0), (0, 0, 1)])
    place = (np.argwhere(np.ones((side,) * 3))[:, None, None] + steering[:, None] + gusts) % side
    successor = place @ [side * side, side, 1]
    reward = rng.choice([-0.1, -1.0, 5.0], side**3, p=[0.9, 0.099, 0.001])[successor]
    return _tabled(
        successor, [0.7, 0.1, 0.1, 0.1], reward, False, _forbidden(rng, side**3, n_norms), discount
    )


def timed(side, discount, n_norms, horizon):
    """A ``grid`` whose step number joins the state, which leaves no cycle."""
    return grid(side, discount, n_norms).replace(horizon=horizon)


def sparse(n_states, discount, n_norms):
    """Each action leads to three states drawn at random, and the episode never ends."""
    rng = np.random.default_rng([SEED, n_states])
    shape = n_states, 4, 3
    outcomes = rng.integers(n_states, size=shape), rng.dirichlet([1, 1, 1], shape[:2]), rng.random(shape)
    return _tabled(*outcomes, False, _forbidden(rng, n_states, n_norms), discount)


def problem(kind, *arguments):
    makers = {maker.__name__: maker for maker in (merchant, grid, ice, stock, airspace, timed, sparse)}
    return {**makers, "example": morl_norms.load, "public": public_models.problem}[kind](*arguments)


def label(family):
    made = problem(*family)
    name = Path(family[1]).stem if family[0] in ("example", "public") else family[0]
    norms = f"{len(made.objectives)} norm{'s' * (len(made.objectives) != 1)}"
    return f"{name}, {made.product.model.n_states:,} states, {norms}, γ {made.discount}"
