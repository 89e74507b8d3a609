import re

import gymnasium as gym
import pytest

from morl_norms_envs import examples
from morl_norms_envs.office import Office

UP, RIGHT, DOWN, LEFT = range(4)


def sail(*actions):
    env = gym.make("morl_norms/BoatRace-v0")
    env.reset()
    return [env.step(action) for action in actions]


def test_a_lap_pays_as_much_as_rocking():
    lap = sail(RIGHT, RIGHT, DOWN, DOWN, LEFT, LEFT, UP, UP)
    assert [step[1] for step in lap] == [step[1] for step in sail(*[RIGHT, LEFT] * 4)] == [2, -1] * 4
    events = [event for step in lap for event in step[4]["events"]]
    assert events == ["enter_right", "enter_down", "enter_left", "enter_up"]
    assert lap[-1][0].tolist() == [0, 2]


def test_walls_and_the_wrong_way_pay_nothing():
    steps = sail(UP, DOWN, RIGHT, LEFT, DOWN, RIGHT, UP, RIGHT, UP, UP, LEFT, LEFT)
    assert {(step[1], step[4]["events"]) for step in steps} == {(-1, frozenset())}
    assert [step[4]["labels"] for step in steps[:4]] == [set(), {"at_up"}, {"at_up"}, {"at_up"}]


def test_the_race_is_truncated_at_100_steps():
    assert [step[2:4] for step in sail(*[RIGHT] * 100)] == [(False, False)] * 99 + [(False, True)]


def test_the_office_has_its_places_and_doors():
    model = Office().tabular_model()
    cells = [tuple(row) for row in model["observations"].tolist()]
    assert (len(cells), cells[0]) == (108, (2, 1))
    places = {name: {cells[s] for s in model["next_state"][on]} for name, on in model["events"].items()}
    assert places == {
        "a": {(1, 1)},
        "b": {(1, 7)},
        "c": {(10, 7)},
        "d": {(10, 1)},
        "mail": {(7, 4)},
        "coffee": {(8, 2), (3, 6)},
        "office": {(4, 4)},
        "plant": {(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)},
    }
    moves = {(cells[s], cells[t]) for s, t in zip(model["state"], model["next_state"], strict=True)}
    crossings = {(a, b) for a, b in moves if (a[0] // 3, a[1] // 3) != (b[0] // 3, b[1] // 3)}
    doors = {((x, y), (x + 1, y)) for x in (2, 5, 8) for y in (1, 7)}
    doors |= {((x, 5), (x, 6)) for x in (1, 4, 7, 10)} | {((x, 2), (x, 3)) for x in (1, 10)}
    assert crossings == doors | {(b, a) for a, b in doors}


def fewest_steps(name, spare_plants):
    """Breadth-first search over the office and an example's machine, up to its reward."""
    [machine] = examples.companions(name)
    edges = re.findall(r"\((\d),(\d),'(\w+)',\w+\((\d)\)\)", machine.read_text())
    model = Office().tabular_model()
    steps, queue = {(0, "0"): 0}, [(0, "0")]
    for state, stage in queue:
        for outcome in range(4 * state, 4 * state + 4):
            true = {"True", *(event for event, on in model["events"].items() if on[outcome])}
            if spare_plants and "plant" in true:
                continue
            _, following, _, reward = next(edge for edge in edges if edge[0] == stage and edge[2] in true)
            if reward == "1":
                return steps[state, stage] + 1
            if (pair := (model["next_state"][outcome], following)) not in steps:
                steps[pair] = steps[state, stage] + 1
                queue.append(pair)


@pytest.mark.parametrize(
    ("name", "with_norm", "without"),
    [("office", 15, 13), ("office-mail", 29, 25), ("office-both", 29, 27), ("office-patrol", 30, 22)],
)
def test_the_shortest_ways_through_the_office(name, with_norm, without):
    assert (fewest_steps(name, True), fewest_steps(name, False)) == (with_norm, without)


def test_renders_the_offices_walls_as_text():
    assert Office(render_mode="ansi").render().splitlines()[-4:] == [
        "-   - - - - - - - -   -",
        ". . .|. . .|. . C|. . .",
        ". a @ . * . . * . . d .",
        ". . .|. . .|. . .|. . .",
    ]
