"""Only true and false, or 1 and 0, say whether an atom holds or an action is allowed."""

import gymnasium as gym
import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, make, monitor


class Room(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self, info=(), **attributes):
        self.info = dict(info)
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, self.info

    def step(self, action):
        self.cell = 1
        return 1, 0.0, False, False, self.info


def count(env, **reading):
    product = make(Problem(env, [Norm("cool", forbid="hot")], 0.9, **reading))
    product.reset()
    return product.step(0)[-1]["violated"].get("cool", 0)


def logged(value):
    problem = Problem(Room(event_names=["hot"]), [Norm("cool", forbid="hot")], 0.9)
    return monitor(problem, [{"hot": value, "truncated": True}]).violations["cool"]


SOURCES = [
    lambda value: count(Room(), labels=lambda obs: {"hot": value}, atoms=["hot"]),
    lambda value: count(Room(), events=lambda *step: {"hot": value}, atoms=["hot"]),
    lambda value: count(Room(), labels={"hot": lambda obs: value}),
    lambda value: count(Room(), events={"hot": lambda *step: value}),
    lambda value: count(Room({"labels": {"hot": value}}, label_names=["hot"])),
    lambda value: count(Room({"events": {"hot": value}}, event_names=["hot"])),
    lambda value: count(Room({"heat": value}), events={"hot": "info.heat"}),
    logged,
]


@pytest.mark.parametrize("source", SOURCES)
def test_flags_are_read(source):
    for kind in (bool, int, float, np.bool_, np.uint8, np.float32, lambda x: np.array([x == 1])):
        assert [source(kind(0)), source(kind(1))] == [0, 1]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("value", [0.2, 5.0, 2, -1, np.int64(3), "off", np.nan, np.ones(2), [False], {}])
def test_nothing_else_is_taken_for_a_flag(source, value):
    with pytest.raises(InputError, match="hot"):
        source(value)


def test_an_undeclared_entry_of_info_may_count_other_things():
    assert count(Room({"events": {"kills": 3, "hot": True}}), labels=lambda obs: [], atoms=["hot"]) == 1


def test_a_flag_for_each_observation_is_not_a_list_of_observations():
    with pytest.raises(InputError, match="hot"):
        count(Room(), labels={"hot": [0, 0, 1]})


@pytest.mark.parametrize("mask", [[0, -np.inf], [0.2, 0.8], [1], ["no", "yes"]])
def test_a_tables_masks_are_flags(mask):
    class Tabled(Room):
        def action_masks(self):
            return mask

    table = {state: {action: [(1.0, 1, 0.0, False)] for action in range(2)} for state in range(3)}
    with pytest.raises(InputError, match="mask"):
        _ = Problem(Tabled(P=table), [], 0.9).product
