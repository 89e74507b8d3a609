"""Plain simulators give the tables that they really follow, or are told what they hide."""

from functools import partial

import gymnasium as gym
import pytest
from gymnasium.spaces import Discrete

import morl_norms
from morl_norms import InputError, Norm, Problem, evaluate, load, make, train, weights
from morl_norms.environment.making import make_env
from tests.envs.pacman_table import pacman_table
from tests.sources.simulators import Hidden, chances_of, crossing

KEEP_OUT = [Norm("keep_out", forbid="bad")]


@pytest.mark.parametrize(
    ("name", "args", "bad"),
    [
        ("FrozenLake-v1", {}, [5, 7, 11, 12]),
        ("CliffWalkingSlippery-v1", {}, range(25, 35)),
        ("Taxi", {"is_rainy": True}, "obs // 20 == 12"),
        ("morl_norms/Merchant-v0", {"risk": 0.7, "timeout": 14, "sunset": 9}, "obs[4] == 1"),
    ],
)
def test_with_its_table_hidden_an_environment_gives_the_same_model_and_weights(name, args, bad):
    own = Problem(make_env(name, args), KEEP_OUT, 0.95, labels={"bad": bad}, guarantee="discounted")
    hidden = own.replace(env=Hidden(make_env(name, args)))
    assert hidden.found.runs and not own.found.runs
    assert chances_of(hidden.table) == pytest.approx(chances_of(own.table), rel=1e-12)
    assert (hidden.time_limit, hidden.effective_horizon) == (own.time_limit, own.effective_horizon)
    assert weights(hidden).weights == pytest.approx(weights(own).weights, rel=1e-9)


def test_pacman_gives_the_table_of_a_plain_enumeration():
    problem = load("pacman")
    assert chances_of(problem.table) == pytest.approx(chances_of(pacman_table()), rel=1e-12)
    assert weights(problem).printed == {"vegan": "231.44"}


@pytest.mark.parametrize("example", ["resource-gathering", "deep-sea-treasure"])
def test_the_examples_from_mo_gymnasium_are_guaranteed(example):
    problem = load(example)
    found = weights(problem)
    assert found.status == "guaranteed"
    run = evaluate(problem, train(problem, weights=found.weights).policy, episodes=200)
    assert run.violations == found.violations and run.task == pytest.approx(found.task)


def test_the_shop_earns_nearly_the_constrained_optimum_within_its_budgets():
    found = weights(problem := load("shop"))
    assert found.status == "guaranteed" and found.task >= 11.2
    assert found.randomised_task == pytest.approx(11.617, abs=5e-4)
    assert all(found.bound[name] <= budget for name, budget in problem.budgets.items())


def test_fishwood_hides_its_clock_and_a_horizon_shows_it():
    problem = Problem(
        "fishwood-v0", [Norm("no_fish", forbid="fish")], 0.9, actions=["fish", "wood"], task_weights=[20, 1]
    )
    assert "'_timestep'" in problem.why_no_model and "horizon = 200" in problem.why_no_model
    assert {"hidden_state", "no_model"} <= set(weights(problem).codes)
    found = weights(problem.replace(horizon=200))
    assert (found.status, found.threshold["no_fish"]) == ("guaranteed", pytest.approx(0.9 * (20 * 0.1 - 0.9)))


def test_the_fickle_taxi_hides_its_whim_until_that_is_observed(tmp_path):
    problem = Problem(
        make_env("Taxi", {"fickle_passenger": True}), KEEP_OUT, 0.95, labels={"bad": "obs // 20 == 11"}
    )
    assert 'observe = ["fickle_step"]' in problem.why_no_model
    problem = problem.replace(observe=["fickle_step"])
    assert weights(problem).status == "guaranteed" and problem.time_limit == 200
    assert set(make(problem).reset(seed=0)[0]) == {"observation", "fickle_step"}
    exact = train(problem, out=tmp_path / "policy")
    low, high = evaluate(problem, tmp_path / "policy", episodes=500).intervals["task"]
    assert low < exact.task < high


class Cards(gym.Env):
    """Draw cards of 1 or 2 up to a sum of 40, then show them against one that was dealt face down."""

    observation_space, action_space = Discrete(42), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand, self.down = [], self.np_random.choice([3, 6])
        return 0, {}

    def step(self, action):
        if not action:
            return sum(self.hand), float(sum(self.hand) > self.down), True, False, {}
        self.hand.append(int(self.np_random.integers(1, 3)))
        return sum(self.hand), 0.0, sum(self.hand) >= 40, False, {}


def test_only_the_sum_of_a_hand_matters_and_a_card_face_down_is_averaged_over():
    assert "'hand'" in Problem(Cards(), [], 1).why_no_model
    table = Problem(Cards(), [], 1, observe={"hand": sum}).table
    wins = {key[0][0][1][1]: p for key, p in chances_of(table).items() if key[0] != "start" and key[4] == 1}
    assert wins == pytest.approx({4: 0.5, 5: 0.5, 6: 0.5} | dict.fromkeys(range(7, 40), 1))


def test_a_declaration_that_real_steps_contradict_gives_no_model():
    def crashes(env):
        env.history.append(1)
        return len(env.history) == 2

    def begin(env, seed):
        env.history = []

    assert "'history'" in crossing(crashes, begin=begin).why_no_model
    assert "does not follow its table" in crossing(crashes, begin=begin, ignore=["history"]).why_no_model


class Timed(gym.Env):
    """Four cells in a row. Arriving pays 10, less ``decay`` for each step."""

    observation_space, action_space = Discrete(4), Discrete(2)
    action_names = ("walk", "jump")

    def __init__(self, clock=None, decay=0.0):
        self.clock, self.decay = clock, decay

    def reset(self, *, seed=None, options=None):
        self.cell = self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        self.cell = 3 if action else (self.cell + 1) % 3 + (self.cell == 2) * 3 * (self.steps > 3)
        reward = 10 - self.decay * self.steps if self.cell == 3 else 0.0
        return self.cell, reward, self.cell == 3, self.steps == self.clock, {}


@pytest.mark.parametrize(
    ("env", "horizon", "threshold"),
    [
        (Timed(clock=5), None, 10),
        (Timed(clock=5, decay=1), 5, 9),
        (gym.wrappers.TimeLimit(Timed(decay=1), 8), 8, 9 - 4 * 0.9**5),
        (Hidden(gym.wrappers.TimeLimit(Timed(), 5)), None, 10),
    ],
)
def test_what_depends_on_the_step_makes_the_time_limit_the_horizon(env, horizon, threshold):
    problem = Problem(env, [Norm("walk", forbid="jump")], 0.9)
    found = weights(problem)
    assert (found.status, found.horizon, found.threshold["walk"]) == (
        "guaranteed",
        horizon,
        pytest.approx(threshold),
    )
    trained = train(problem, weights=found.weights)
    assert trained.task == pytest.approx(found.task) == evaluate(problem, trained.policy, episodes=2).task
    assert train(problem, weights=found.weights, replay=False, steps=20_000).task == pytest.approx(found.task)


class Late(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 100 * bool(truncated), terminated, truncated, info


def test_a_wrapper_that_looks_at_the_time_limit_is_followed():
    problem = Problem(Late(gym.wrappers.TimeLimit(Timed(), 5)), [Norm("walk", forbid="jump")], 0.9)
    assert weights(problem).threshold["walk"] == pytest.approx(10 + 100 * 0.9)


def test_a_truncation_that_depends_on_the_place_is_no_time_limit():
    class Cut(Timed):
        def step(self, action):
            self.cell += action
            return self.cell, 1.0, False, self.cell == 3, {}

    assert "no time limit" in Problem(Cut(), [], 0.9).why_no_model


def test_a_label_that_the_observation_does_not_show_is_left_out():
    class Slipping(Timed):
        def step(self, action):
            return 1, float(action), False, False, {"slipped": self.np_random.random() < 0.1}

    make_problem = partial(Problem, Slipping(), [Norm("steady", forbid="slipped")], 0.9)
    assert "make it an event" in make_problem(labels={"slipped": "info.slipped"}).why_no_model
    assert make_problem(events={"slipped": "info.slipped"}).has_model


@pytest.mark.parametrize("keywords", [{"method": "learn"}, {"steps": 5000}])
def test_asking_for_samples_runs_no_enumeration(keywords, monkeypatch):
    monkeypatch.setattr("morl_norms.sources.base.enumerated", None)
    problem = crossing(lambda env: env.cell == 1)
    assert weights(problem, **keywords).status == weights(problem.replace(max_runs=0)).status == "estimated"


def test_an_edit_after_enumeration_is_refused():
    problem = crossing(
        lambda env: env.np_random.random() < env.risk, prepare=lambda env: setattr(env, "risk", 0.5)
    )
    assert weights(problem).threshold["safe"] == pytest.approx(2)
    problem.env.risk = 0.01
    with pytest.raises(InputError, match="risk was changed"):
        weights(problem)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"observe": ["cel"]}, "did you mean 'cell'"),
        ({"observe": ["crashes"]}, "must give numbers"),
        ({"observe": {"cell": 3}}, "a function for each"),
        ({"ignore": 3}, "ignore"),
        ({"max_runs": -1}, "max_runs"),
    ],
)
def test_bad_declarations_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        crossing(lambda env: False, **keywords)


def test_a_problem_file_takes_the_declarations(tmp_path):
    (tmp_path / "taxi.toml").write_text(
        'discount = 0.9\nobserve = ["fickle_step"]\nignore = ["lastaction"]\nmax_runs = 100\n'
        f'[env]\nid = "{make_env("Taxi", {}).spec.id}"\nargs = {{ fickle_passenger = true }}\n'
    )
    assert "limit of 100 runs" in morl_norms.load(tmp_path / "taxi.toml").why_no_model


def test_a_sticky_action_is_hidden_state_that_can_be_observed():
    problem = Problem(gym.wrappers.StickyAction(gym.make("FrozenLake-v1", is_slippery=False), 0.25), [], 0.9)
    assert problem.why_no_model.endswith('observe = ["last_action"]')
    assert problem.replace(observe=["last_action"]).has_model
