"""A shield in the live product, in a user's loop, in a file, and round a controller."""

import copy
import json
from contextlib import suppress

import gymnasium as gym
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium.utils.env_checker import check_env

import morl_norms
from morl_norms import InputError, Norm, Problem, Shield
from morl_norms.cli import main
from morl_norms.planning.worst_case import most_violations


class Ford(gym.Env):
    """Wading from cell 0 gets there at once. The bridge takes ``length`` steps."""

    observation_space, action_space = gym.spaces.Discrete(9), gym.spaces.Discrete(2, start=1)
    action_names = ("wade", "walk")
    length = 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell = self.length if action == 1 else self.cell + 1
        return self.cell, float(self.cell == self.length), self.cell == self.length, False, {}


def ford(**keywords):
    return Problem(Ford(), [Norm("dry", forbid="wade")], 0.9, **keywords)


def explored(env, steps, seed=0):
    """Each random step, with its mask and the action asked for."""
    random = np.random.default_rng(seed)
    env.reset(seed=seed)
    for action in (env.action_space.start + random.integers(env.action_space.n, size=steps)).tolist():
        mask, step = env.action_masks(), env.step(action)
        yield mask, action, step
        if step[2] or step[3]:
            env.reset()


@pytest.mark.parametrize("name", ["cliff", "early", "lake", "office-patrol", "pacman-still", "taxi"])
def test_exploring_violates_nothing(name):
    env, replaced = morl_norms.make(morl_norms.load(name), shield=True), 0
    assert not any(env.shield.bound.values())
    for mask, action, (observation, *_, info) in explored(env, 3000):
        assert not info["violated"]
        assert info["shielded"] == (not mask[action])
        assert mask[info["action_taken"]]
        replaced += info["shielded"]
        assert observation in env.observation_space
    assert replaced


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["cliff", "shop"])
def test_it_is_an_ordinary_environment(name):
    problem = morl_norms.load(name)
    env = morl_norms.make(problem, [1.0] * len(problem.objectives), shield=True)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    assert [str(env.step(a)) for a in (1, 0, 2)] == [str(twin.step(a)) for a in (1, 0, 2)]
    assert gym.make(env.spec).unwrapped.shield.bound == env.shield.bound
    vector = gym.vector.SyncVectorEnv(
        [lambda: morl_norms.make(problem, [1.0] * len(problem.objectives), shield=env.shield)] * 2
    )
    vector.reset(seed=0)
    assert "shielded" in vector.step(np.array([0, 1]))[4]


def test_a_loop_of_ones_own_gets_what_the_product_does(tmp_path):
    problem = morl_norms.load("shop")
    morl_norms.shield(problem, out=tmp_path / "shop.shield")
    shield, plain = Shield.load(tmp_path / "shop.shield", morl_norms.load("shop")), problem.env
    shield.reset(*plain.reset(seed=0))
    for mask, action, (observation, *_, info) in explored(morl_norms.make(problem, shield=True), 300):
        assert shield.allowed().tolist() == mask.tolist()
        taken = shield.correct(np.array(action))
        assert taken == info["action_taken"]
        seen, reward, terminated, truncated, told = plain.step(taken)
        assert shield.observe(taken, seen, reward, terminated, told, truncated) == info["violated"]
        assert [*shield.credit.values()] == observation["credit"].tolist()
        if observation["observation"][-1] == problem.effective_horizon:
            shield.reset(*plain.reset())


def test_actions_need_not_count_from_zero():
    env = morl_norms.make(ford(), shield=True)
    env.reset()
    assert (env.action_masks().tolist(), env.step(1)[4]["action_taken"]) == ([False, True], 2)
    for action in (0, 3, 1.5, "walk"):
        with pytest.raises(InputError, match="is no action"):
            env.step(action)


def test_a_state_outside_the_model_raises():
    shield = morl_norms.shield(ford())
    with pytest.raises(InputError, match="reset"):
        shield.allowed()
    shield.reset(7, {})
    with pytest.raises(LookupError, match="does not know the state 7"):
        shield.correct(2)


def test_states_that_look_alike_are_not_guessed():
    moves = np.zeros((3, 2, 3))
    moves[:, :, 2] = 1
    table = morl_norms.table_from_arrays(
        moves,
        np.zeros((3, 2)),
        [0.5, 0.5, 0],
        terminal=[2],
        events={"crash": np.array([[1, 0], [0, 1], [0, 0]], bool)},
        observations=np.array([0, 0, 1]),
    )
    with pytest.raises((InputError, LookupError), match="observation"):
        shield = morl_norms.shield(Problem(None, [Norm("safe", forbid="crash")], 0.9, model=table))
        shield.reset(0, {})
        shield.correct(0)


def test_a_shield_is_refused_for_anything_that_it_was_not_made_for(tmp_path, monkeypatch):
    loose = morl_norms.shield(ford(), at_most={"dry": 1}, out=(path := tmp_path / "ford.shield"))
    assert Shield.load(path, ford(at_most={"dry": 1})).to_dict() == loose.to_dict() | {"out": None}
    for given in (loose, path):
        with pytest.raises(InputError, match="made with at_most"):
            morl_norms.make(ford(), shield=given)
        with pytest.raises(InputError, match="other norms"):
            morl_norms.make(ford().replace(norms=[Norm("dry", forbid="walk", at_most=1)]), shield=given)
    monkeypatch.setattr(Ford, "length", 5)
    with pytest.raises(InputError, match="length"):
        Shield.load(path, ford(at_most={"dry": 1}))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        Shield.load(path, ford())


@pytest.mark.parametrize("seed", range(5))
def test_from_few_samples_it_trusts_no_action_that_was_merely_lucky(seed, tmp_path):
    problem = morl_norms.load("lake")
    made = morl_norms.shield(problem, steps=30_000, seed=seed, out=tmp_path / "lake.shield")
    shield, product = Shield.load(tmp_path / "lake.shield", problem), problem.product
    assert (shield.status, shield.evidence) == ("estimated", made.evidence)
    allowed = product.model.every_choice().reshape(-1, 4)
    for state in product.model.states:
        shield.reset(product.base_observation(state), {})
        with suppress(LookupError):
            allowed[state] = shield.allowed()
    assert most_violations(product.model, allowed.ravel(), 1.0)[0] <= shield.bound["no_hole"]


def test_it_says_when_it_leaves_the_task_nothing():
    assert "shield_gives_up" in morl_norms.shield(morl_norms.load("lake-stalls")).codes
    assert not morl_norms.shield(morl_norms.load("cliff")).codes


def test_evaluate_compares_a_function_in_a_file(tmp_path):
    (tmp_path / "hasty.py").write_text(
        "def act(cell):\n    return 0 if cell == 36 else 2 if cell % 12 == 11 else 1\n"
    )
    run = CliRunner().invoke(
        main, ["evaluate", "cliff", f"{tmp_path}/hasty.py:act", "--shield", "--json", "--episodes", "2"]
    )
    said = json.loads(run.stdout)
    assert (said["unshielded"]["violations"], said["violations"]) == ({"keep_back": 10}, {"keep_back": 0})
    assert said["intervention_rate"] > 0
    for named, cause in (
        ("hasty.py", "file.py:function"),
        ("hasty.py:akt", "act"),
        ("none.py:act", "cannot read"),
    ):
        run = CliRunner().invoke(main, ["evaluate", "cliff", f"{tmp_path}/{named}"])
        assert (run.exit_code, cause in run.stderr) == (2, True)


def test_evaluate_is_exact_under_a_strict_shield():
    result = morl_norms.evaluate(ford(), lambda cell: 1, deterministic=True, shield=True)
    assert (result.exact, result.task, result.violations) == (True, pytest.approx(0.81), {"dry": 0})
    assert (result.unshielded.task, result.interventions, result.intervention_rate) == (1, 3, 1)
    assert "100.0% of the actions" in str(result)


def test_a_budget_that_the_shield_proves_needs_no_episodes_to_show_it():
    result = morl_norms.evaluate(morl_norms.load("shop"), lambda stock: 0, episodes=20, shield=True)
    assert (result.ok, result.unshielded.ok) == (True, False)
    assert result.violations["no_stockout"] < result.unshielded.violations["no_stockout"] / 5
