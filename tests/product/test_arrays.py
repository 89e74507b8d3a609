import numpy as np
import pytest
from scipy import sparse

from morl_norms.errors import InputError
from morl_norms.problem import Problem, make
from morl_norms.sources.arrays import table_from_arrays
from morl_norms.sources.outcomes import table_from_outcomes

CHANCES = np.array([[[0.5, 0.5, 0], [0, 0, 1]], [[1, 0, 0], [0, 0.25, 0.75]], [[0, 0, 0], [0, 0, 0]]])
REWARDS = np.array([[1.0, 2], [3, 4], [np.nan, np.nan]])
LAYOUTS = [
    lambda x: x,
    lambda x: x.tolist(),
    lambda x: x.astype(np.float32).reshape(6, 3),
    lambda x: sparse.csr_matrix(x.reshape(6, 3)),
    lambda x: [sparse.csc_array(x[:, action]) for action in range(2)],
    lambda x: [x[:, action] for action in range(2)],
    list,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(layout):
    for rewards in (REWARDS, layout(np.repeat(REWARDS[:, :, None], 3, axis=2))):
        table = table_from_arrays(
            layout(CHANCES), rewards, terminal=[2], events={"e": layout(CHANCES == 0.5)}
        )
        assert table.first_choice.tolist() == [0, 2, 4, 4]
        assert table.next_state.tolist() == [0, 1, 2, 0, 1, 2]
        assert table.probability.tolist() == [0.5, 0.5, 1, 1, 0.25, 0.75]
        assert table.reward.ravel().tolist() == [1, 1, 2, 3, 4, 4]
        assert table.terminated.tolist() == [False, False, True, False, False, True]
        assert table.events["e"].tolist() == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"terminal": [], "rewards": np.ones((3, 2))}, "state 2, action 0: probabilities sum to 0,"),
        ({"transitions": CHANCES * 0.9}, "state 0, action 0: probabilities sum to 0.9,"),
        ({"transitions": CHANCES.transpose(1, 0, 2)}, r"got shape \(2, 3, 3\)"),
        ({"transitions": "dense"}, "no array of numbers"),
        ({"rewards": REWARDS[::-1]}, "state 0, action 0: a reward is nan"),
        ({"rewards": np.ones((2, 2))}, r"rewards must have the shape \(3, 2\)"),
        ({"start": 3}, "start lists state 3"),
        ({"start": [0.5, 0.2, 0]}, "sum to 0.7"),
        ({"start": [0.5, 0.5]}, "start needs 3"),
        ({"start": 2}, "state 2.*no action is allowed"),
        ({"masks": np.ones((2, 3), bool)}, "masks need the shape"),
        ({"labels": {"wet": [0, 1, 0]}}, "use booleans"),
        ({"labels": {"wet": [[0, 1], [2, 0]]}}, r"got shape \(2, 2\)"),
        ({"events": {"hot": np.full((3, 2), 0.2)}}, "holds 0.2"),
        ({"masks": np.full((3, 2), -np.inf)}, "holds -inf"),
        ({"rewards": np.ones((2, 3, 3))}, r"got shape \(2, 3, 3\)"),
        ({"actions": ["one"]}, "2 actions"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    arrays = {"transitions": CHANCES, "rewards": REWARDS, "terminal": [2]} | changes
    with pytest.raises(InputError, match=message):
        _ = Problem(discount=0.9, model=table_from_arrays(**arrays)).product


# As many states as actions: stay, or go to state 0. By action, state and next state.
GOES = np.array([np.eye(2), [[1, 0], [1, 0]]])
PAYS = np.array([[[1.0, 0], [0, 3]], [[0, 0], [5, 0]]])


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x.swapaxes(0, 1),
        lambda x: x.swapaxes(0, 1).tolist(),
        lambda x: list(map(sparse.csr_array, x)),
    ],
)
def test_as_many_states_as_actions_are_read_in_the_documented_order(layout):
    table = table_from_arrays(layout(GOES), layout(PAYS))
    assert (table.next_state.tolist(), table.reward.ravel().tolist()) == ([0, 0, 1, 0], [1, 0, 3, 5])


@pytest.mark.parametrize(
    "changes",
    [
        {"transitions": list(GOES)},
        {"rewards": tuple(PAYS)},
        {"rewards": PAYS},
        {"rewards": PAYS.tolist()},
        {"rewards": {"a": np.ones((2, 2)), "b": list(PAYS)}},
        {"rewards": [np.array([1, 3]), np.array([0, 5])]},
        {"events": {"paid": list(PAYS > 0)}},
        {"masks": [np.array([True, True]), np.array([False, True])]},
    ],
)
def test_arrays_that_may_be_by_action_or_by_state_are_refused(changes):
    arrays = {"transitions": list(map(sparse.csr_array, GOES)), "rewards": np.ones((2, 2))}
    with pytest.raises(InputError, match=next(iter(changes)).rstrip("s")):
        table_from_arrays(**arrays | changes)


def test_a_model_alone_is_simulated_with_its_chances_and_masks():
    table = table_from_arrays(CHANCES, REWARDS, 1, terminal=[2], masks=[[1, 1], [0, 1], [0, 0]])
    env, ended = make(Problem(discount=0.9, model=table)), 0
    for seed in range(1000):
        env.reset(seed=seed)
        _, reward, terminated, _, info = env.step(0)
        assert (reward.tolist(), info["action"]) == ([4], 1)
        ended += terminated
    assert abs(ended - 750) < 70  # five standard deviations


def test_outcomes_in_any_order_lose_impossible_ones_and_keep_repeats():
    table = table_from_outcomes(
        state=[1, 0, 0, 0],
        action=[0, 0, 0, 0],
        next_state=[0, 1, 0, 1],
        probability=[1, 0.5, 0, 0.5],
        reward=[9, 1, 2, 3],
        terminated=[1, 0, 0, 0],
        start=[1, 0],
        events={"e": [True, False, True, True]},
        exact=False,
    )
    assert (table.reward.ravel().tolist(), table.events["e"].tolist()) == ([1, 3, 9], [False, True, True])
    assert not Problem(discount=0.9, model=table).product.exact
