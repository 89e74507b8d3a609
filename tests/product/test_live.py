import copy
import pickle
import threading

import gymnasium as gym
import mo_gymnasium as mo_gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from mo_gymnasium.wrappers import LinearReward, MORecordEpisodeStatistics, vector

from morl_norms.environment.observations import key_of
from morl_norms.errors import InputError
from morl_norms.norms import Norm, Permission
from morl_norms.problem import Problem, make
from morl_norms.problem_file import load
from morl_norms.product.layout import ObservationLayout
from tests.product.helpers import HOLES, NO_HOLE, Corridor, Slider, lake


def firm_lake(norms=(NO_HOLE,), **keywords):
    return lake(norms, env=gym.make("FrozenLake-v1", is_slippery=False), **keywords)


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions]


def treasure(norms=(), **keywords):
    return Problem("deep-sea-treasure-v0", norms, 0.9, labels={"home": [[0, 0]]}, **keywords)


def test_rewards_and_info_say_what_was_violated_and_excused():
    norms = [
        NO_HOLE,
        Norm("no_left", forbid="left"),
        Permission(permit="left", when="start", excepts="no_left"),
    ]
    steps = play(make(firm_lake(norms)), [0, 0, 1, 2])
    assert [step[1].tolist() for step in steps] == [[0, 0, 0], [0, 0, -1], [0, 0, 0], [0, -1, 0]]
    assert steps[0][4] == {"prob": 1.0, "violated": {}, "excused": {"no_left": 1}}
    scalar = play(make(firm_lake(norms), {"no_hole": 7, "no_left": 0.5}), [0, 0, 1, 2])
    assert [step[1] for step in scalar] == [0, -0.5, 0, -7]


def test_changing_what_a_step_returned_changes_no_later_step():
    env = make(firm_lake([Norm("no_left", forbid="left")]))
    [(observation, reward, _, _, info)] = play(env, [0])
    observation[:], reward[:] = 9, 9
    info["violated"].clear()
    [(observation, reward, _, _, info)] = play(env, [np.array(0)[()]])
    assert (observation.tolist(), reward.tolist(), info["violated"]) == ([0], [0, -1], {"no_left": 1})


def test_truncation_is_no_ending_but_the_horizon_is():
    late = [Norm("arrive", oblige="goal", within=500)]
    _, reward, terminated, truncated, _ = play(make(firm_lake()), [0] * 100)[-1]
    assert (reward[1], terminated, truncated) == (0, False, True)
    steps = play(env := make(firm_lake(late, horizon=130)), [0] * 130)
    assert [step[2] or step[3] for step in steps] == [False] * 129 + [True]
    assert (steps[-1][0][-1], steps[-1][1][1], steps[-1][2], steps[-1][3]) == (130, -1, True, False)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(("horizon", "last"), [(None, 100), (30, 30), (130, 130)])
def test_the_spec_keeps_the_length_of_an_episode(horizon, last):
    spec = make(firm_lake(horizon=horizon), [1]).spec
    assert spec.max_episode_steps == gym.make(spec).spec.max_episode_steps == last
    for env in (gym.make(spec), gym.make_vec(spec, 2, "sync")):
        left = np.zeros(env.action_space.shape, int)[()]
        assert [np.all(step[2] | step[3]) for step in play(env, [left] * last)] == [False] * (last - 1) + [
            True
        ]


@pytest.mark.parametrize("shared", [False, True])
def test_wrappers_above_a_lifted_limit_see_one_whole_episode(shared):
    given = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(Corridor(), 4))
    given.handle = threading.Lock() if shared else None
    problem = Problem(given, [], 0.9, horizon=9)
    for env in (make(problem), copy.deepcopy(make(problem)) if not shared else make(problem)):
        assert [step[4].get("episode", {}).get("l") for step in play(env, [0] * 9)] == [None] * 8 + [9]
    assert problem.time_limit == 4
    assert [step[3] for step in play(given, [0] * 4)] == [False, False, False, True]


def test_stable_baselines_monitor_goes_on_past_a_lifted_limit():
    monitor = pytest.importorskip("stable_baselines3.common.monitor")
    env = make(lake(env=monitor.Monitor(gym.make("FrozenLake-v1", is_slippery=False)), horizon=130))
    assert play(env, [0] * 130)[-1][4]["episode"]["l"] == 130


def test_a_generator_that_is_set_on_the_product_draws_its_steps():
    def starts(seed):
        env = make(Problem("Taxi-v4", [], 0.9))
        env.np_random = generator = np.random.default_rng(seed)
        assert env.np_random is generator
        return [int(env.reset()[0][0]) for _ in range(8)]

    assert starts(1) == starts(1) != starts(2)


@pytest.mark.filterwarnings("ignore")
def test_gymnasium_accepts_the_scalar_product():
    check_env(make(load("early"), [100]))


def test_seeds_and_rendering_are_passed_on():
    problem = load("pacifist-risky")
    assert "step 1" in (play(env := make(problem, render_mode="ansi"), [2]) and env.render())
    runs = [[step[0].tolist() for step in play(make(lake([])), [3] * 20)] for _ in range(2)]
    assert runs[0] == runs[1] and len(set(map(tuple, runs[0]))) > 1


def test_monitors_read_the_action_carried_out():
    env = make(Problem("morl_norms/Merchant-v0", [Norm("peace", forbid="fight")], 0.9))
    [(_, reward, _, _, info)] = play(env, [env.action_names.index("fight")])
    assert reward[1] == 0 and env.action_names[info["action"]] != "fight"


def test_mo_gymnasium_wrappers():
    env = LinearReward(MORecordEpisodeStatistics(make(firm_lake()), gamma=0.5), np.array([1, 10]))
    _, reward, _, _, info = play(env, [1, 2])[-1]
    assert (reward, info["episode"]["r"].tolist(), info["episode"]["dr"].tolist()) == (
        -10,
        [0, -1],
        [0, -0.5],
    )
    assert (env.spec.id, env.unwrapped.reward_dim) == ("morl_norms/problem-v0", 2)


@pytest.mark.parametrize("kind", [vector.MOSyncVectorEnv, vector.MOAsyncVectorEnv])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_vector_environments_are_independent(kind):
    problem = firm_lake()
    envs = vector.MORecordEpisodeStatistics(kind([lambda: make(problem)] * 2))
    observations, rewards, terminated, _, infos = play(envs, [[1, 2], [2, 2]])[-1]
    envs.close()
    assert (observations.tolist(), rewards.tolist()) == ([[5], [2]], [[0, -1], [0, 0]])
    assert terminated.tolist() == infos["violated"]["_no_hole"].tolist() == [True, False]


def test_a_vector_reward_keeps_its_components():
    norms = [Norm("leave", forbid="home"), Norm("toll", forbid="home", weight=3)]
    problem = treasure(norms, task_weights=[10, 1])
    assert make(problem).reward_names == ("task_0", "task_1", "prices", "leave")
    assert play(make(problem), [1])[0][1] == pytest.approx([0.7, -1, -3, -1])
    assert play(make(problem, [2]), [1])[0][1] == pytest.approx(7 - 1 - 3 - 2)
    with pytest.raises(InputError, match="give task_weights"):
        make(treasure(norms), [2])
    scalarised = LinearReward(mo_gym.make("deep-sea-treasure-v0"))
    assert Problem(scalarised, [], 0.9).task_names == ("task",)


def test_copies_keep_what_ezpickle_would_lose():
    base = mo_gym.make("deep-sea-treasure-v0")
    base.unwrapped.sea_map = base.unwrapped.sea_map.copy()
    base.unwrapped.sea_map[1, 0] = 5
    env = make(Problem(base, [], 0.9))
    assert play(env, [1])[0][1].tolist() == [5, -1]
    play(env, [3, 3])
    assert copy.deepcopy(env).step(3)[0].tolist() == env.step(3)[0].tolist() == [0, 3]


def test_problems_and_products_pickle():
    problem = pickle.loads(pickle.dumps(firm_lake(events={"paid": "reward > 0"})))
    assert play(pickle.loads(pickle.dumps(make(problem))), [1, 2])[-1][1].tolist() == [0, -1]


def test_an_environment_that_cannot_be_copied_serves_one_product_at_a_time():
    env = Corridor()
    env.lock = threading.Lock()
    problem = Problem(env, [], 0.9)
    one, other = make(problem), make(problem)
    assert play(one, [1])[0][0] == [1]
    other.reset()
    with pytest.raises(InputError, match="reset elsewhere"):
        one.step(1)


@pytest.mark.parametrize(
    "form", [list, set, tuple, iter, np.array, "".join, lambda names: {"hole": bool(names)}]
)
def test_a_label_function_may_return_any_collection(form):
    problem = firm_lake(labels=lambda obs, info: form(["hole"] * (obs in HOLES)), atoms=["hole"])
    assert [step[1][1] for step in play(make(problem), [1, 2])] == [0, -1]
    assert np.flatnonzero(problem.product.table.labels["hole"]).tolist() == HOLES


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"labels": lambda obs, info: "hoel"}, "undeclared name.*did you mean 'hole'"),
        ({"labels": lambda obs, info: obs == 5}, "must give names"),
        (
            {"labels": lambda obs, info: 1 / obs},
            r"labels, at observation 0: ZeroDivisionError.*test_live.py, line",
        ),
        ({"labels": lambda obs: "hole", "events": lambda *step: "hole"}, "'hole' is both"),
        ({"labels": {"hole": "info.depth > 1"}}, "label 'hole'.*unknown key 'depth'"),
    ],
)
def test_bad_labels_are_refused_when_met(keywords, message):
    with pytest.raises(InputError, match=message):
        play(make(firm_lake(atoms=["hole"], **keywords)), [1])


def test_reused_buffers_continuous_actions_and_a_state_function():
    problem = Problem(
        Slider(),
        [Norm("forward", forbid="back"), Norm("brake", oblige="!fast", when="hard", within=1)],
        0.9,
        labels={"fast": "info.speed > 0.5"},
        events={"back": "next_obs[0] < obs[0]", "hard": "action[0] > 0.9"},
        state=lambda obs, bins=2: np.floor(obs * bins).astype(int),
    )
    env = make(problem)
    steps = play(env, np.array([[0.75], [1], [-0.75], [0.25]], np.float32))
    assert [step[0][0] for step in steps] == [0.75, 1.75, 1, 1.25]
    assert [step[4]["violated"] for step in steps] == [{}, {}, {"forward": 1, "brake": 1}, {}]
    assert problem.observer.key(env.episode.observation, {}) == (2, 0)


def test_atoms_declares_what_an_environment_reports():
    class Noisy(Corridor):
        def info(self):
            return {"labels": "odd" if self.cell % 2 else None, "events": {"beep"} if self.cell == 2 else ()}

    problem = Problem(Noisy(), [Norm("hush", forbid="odd & beep")], 0.9, atoms=["odd", "beep"])
    assert [step[1][1] for step in play(make(problem), [1, 1, 1])] == [0, -1, 0]
    assert set(problem.table.labels) == {"odd"} and set(problem.table.events) == {"beep"}


def test_a_reward_that_is_no_number_is_refused():
    env = gym.wrappers.TransformReward(Corridor(), lambda reward: float("nan"))
    with pytest.raises(InputError, match="reward must be a finite number, got nan"):
        play(make(Problem(env, [], 0.9)), [0])


@pytest.mark.parametrize(
    ("base", "kind"),
    [
        (spaces.Discrete(4, start=-2), spaces.MultiDiscrete),
        (spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [0, 7]]), spaces.MultiDiscrete),
        (spaces.MultiBinary(3), spaces.MultiDiscrete),
        (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2, start=5)]), spaces.MultiDiscrete),
        (spaces.Box(-5, 5, (2,), np.int8), spaces.Box),
        (spaces.Box(-1, 1, (2, 3)), spaces.Box),
        (spaces.Box(0, 255, (4, 4, 3), np.uint8), spaces.Dict),
        (spaces.Dict(norms=spaces.Discrete(3), at=spaces.Box(0, 1, (2,))), spaces.Dict),
        (spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]), spaces.Dict),
    ],
)
@pytest.mark.parametrize("horizon", [None, 999])
def test_observations_suit_the_base_space_and_split_again(base, kind, horizon):
    layout = ObservationLayout(base, (3, 1, 500), horizon)
    base.seed(0)
    for states in [(0, 0, 0), (2, 0, 499), (1, 0, 77)]:
        joined = layout.join(observation := base.sample(), layout.memory(states), 333)
        assert isinstance(layout.space, kind) and joined in layout.space
        again, *memory = layout.split(joined)
        assert (key_of(again), memory) == (key_of(observation), [states, 333 if horizon else 0])
