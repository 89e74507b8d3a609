import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from click.testing import CliRunner

import morl_norms
from morl_norms import DeepPolicy, InputError, Norm, Problem
from morl_norms.cli import main
from morl_norms.progress import listening
from tests.extras.roads import Barred, Dials, Fork

pytest.importorskip("stable_baselines3")


def search(problem=None, **keywords):
    keywords = {"learner": "dqn", "steps": 4000, "episodes": 20, **keywords}
    return morl_norms.weights(problem or Fork.problem(), **keywords)


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_the_weight_passes_the_threshold_and_the_agent_complies(learner):
    found = search(learner=learner, steps=8000)
    assert found.status == "estimated"
    assert 5.4 < found.weights["stay_out"] < 10 * 5.4
    assert (found.violations, found.task) == ({"stay_out": 0}, pytest.approx(3.6))
    assert 7000 < found.to_dict()["evidence"]["steps"] <= 8000
    assert "none of 20 fresh episodes" in str(found)


def test_several_budgets_are_kept_and_used():
    trained = morl_norms.train(Dials.problem(3, 6), learner="ppo", steps=40_000)
    assert trained.ok
    assert all(trained.evaluation.intervals[name][1] <= most for name, most in {"a": 3, "b": 6}.items())
    assert trained.violations["a"] > 1.5 and trained.violations["b"] > 4


def interrupted(after):
    def listener(stage, done, total):
        if stage.startswith("Training") and done > after:
            raise KeyboardInterrupt

    return listening(listener)


class Alone(Fork):
    """It cannot be copied, so training and trials share it."""

    def __reduce_ex__(self, protocol):
        raise TypeError("there is only one")


def cart():
    return Problem("CartPole-v1", [Norm("slow", forbid="fast")], 0.9, labels={"fast": "abs(obs[1]) > 1"})


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
@pytest.mark.parametrize(("problem", "weights"), [(cart, None), (Barred.problem, [9]), (Alone.problem, None)])
def test_an_interrupted_run_resumes_to_the_same_agent(tmp_path, learner, problem, weights):
    given = {"learner": learner, "weights": weights, "episodes": 10}
    whole, path = morl_norms.train(problem(), steps=2000, **given), tmp_path / "run"
    with interrupted(1100):
        stopped = morl_norms.train(problem(), steps=2000, checkpoint=path, **given)
    assert (stopped.stopped, stopped.ok) == ("interrupted", False)
    for _ in range(2):  # the second finds it finished
        resumed = morl_norms.train(problem(), checkpoint=path, **given)
        assert resumed.to_dict() == whole.to_dict()
        assert np.array_equal(resumed.policy.layers[0][0], whole.policy.layers[0][0])
    assert morl_norms.evaluate(problem(), path, episodes=10).task == whole.task
    assert 2500 < morl_norms.train(problem(), steps=3000, checkpoint=path, **given).steps <= 3100


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    search(checkpoint=(path := tmp_path / "run"), steps=500)
    for given, words in (
        ({"margin": 500}, "margin None, not 500"),
        ({"seed": 1}, "seed 0, not 1"),
        ({"at_most": {"stay_out": 0.5}}, "at_most"),
        ({"problem": Fork.problem().replace(discount=0.5)}, r"discount 0\.9, not 0\.5"),
        ({"problem": Fork.problem(pays=(4.0, 11.0))}, "another environment"),
    ):
        with pytest.raises(InputError, match=words):
            search(checkpoint=path, **given)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        search(checkpoint=path)


def test_a_checkpoint_of_format_1_gives_its_best_agent_and_stays_as_it_is(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released" / "680edad", tmp_path / "old")
    path, problem = folder / "cliff-search.npz", morl_norms.load(folder / "cliff.toml")
    before = path.read_bytes()
    found = morl_norms.weights(problem, learner="dqn", checkpoint=path)
    assert (found.codes, found.violations, found.ok) == (("old_checkpoint",), {"keep_back": 0}, True)
    assert path.read_bytes() == before


def test_an_agent_that_violates_is_saved_and_gets_no_yes(tmp_path):
    problem = Fork.problem().replace(norms=[Norm("never_start", forbid="lane | trespass", when="start")])
    trained = morl_norms.train(problem, learner="ppo", steps=1000, episodes=20, out=tmp_path / "policy")
    assert (trained.ok, trained.codes) == (False, ("violations_remain",))
    assert DeepPolicy.load(tmp_path / "policy", problem).layers
    found = search(problem, steps=1000)
    assert (found.status, found.weights, set(found.closest)) == ("undecided", None, {"never_start"})


def test_an_agent_that_can_only_comply_by_doing_nothing_gets_no_yes():
    found = search(Fork.problem(pays=(0.0, 10.0)))
    assert (found.violations, found.codes, found.ok) == ({"stay_out": 0}, ("no_better_than_nothing",), False)


def test_an_error_late_in_training_does_not_lose_the_agent(tmp_path):
    def fail(stage, done, total):
        if stage.startswith("Training") and done > 2000:
            raise InputError("the simulator broke")

    with listening(fail):
        trained = morl_norms.train(
            Fork.problem(), learner="dqn", steps=4000, episodes=5, out=tmp_path / "policy"
        )
    assert (trained.stopped, trained.ok, trained.codes) == ("failed", False, ("training_failed",))
    assert morl_norms.evaluate(Fork.problem(), tmp_path / "policy", episodes=5).task == trained.task


def test_verify_judges_an_agent_trained_under_the_weights():
    low, high = (
        morl_norms.verify(Fork.problem(), [w], learner="dqn", steps=1500, episodes=20) for w in (2, 9)
    )
    assert (low.safe, low.codes, high.safe) == (False, ("violations_remain",), True)
    assert str(low).startswith("No") and str(high).startswith("Yes")
    close = morl_norms.verify(
        Fork.problem(), [9], learner="dqn", steps=1500, episodes=5, at_most={"stay_out": 0.1}
    )
    assert (close.safe, close.codes) == (None, ("budget_not_shown",))


def test_a_close_call_gets_more_episodes():
    trained = morl_norms.train(
        Fork.problem(), learner="dqn", weights=[9], steps=1500, at_most={"stay_out": 0.005}
    )
    assert trained.ok and trained.evaluation.episodes > 1000


def test_a_front_has_agents_between_its_ends(tmp_path):
    files = {"csv": tmp_path / "front.csv", "plot": tmp_path / "front.png"}
    problem = Dials.problem(None, None).replace(norms=[Norm("a", forbid="high_a")])
    front = morl_norms.pareto(
        problem, learner="ppo", steps=15_000, max_points=3, episodes=50, jobs=2, **files
    )
    least, between, most = front.agents
    assert least.violations["a"] < between.violations["a"] <= between.at_most["a"] < most.violations["a"]
    assert len(front.points) == 3 and 0 < front.error["a"] < 2
    again = morl_norms.evaluate(problem, between.policy, episodes=50)
    assert again.intervals == between.intervals
    assert len(files["csv"].read_text().splitlines()) == 4 and files["plot"].stat().st_size
    assert json.dumps(front.to_dict()) and "95% intervals" in str(front)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"guarantee": "everywhere"}, "cannot cover every state"),
        ({"slack": 0.1}, "give at_most for stay_out"),
        ({"episodes": 0}, "cannot be 0"),
        ({"experience": "steps.npz"}, "experience is only for"),
    ],
)
def test_what_cannot_be_judged_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        search(**given)


def test_with_a_model_the_aim_is_the_fewest_and_the_weights_start_at_the_exact_ones():
    done = CliRunner().invoke(
        main, ["verify", "cliff", "--learner", "ppo", "--steps", "200", "--weights", "keep_back=0", "--json"]
    )
    assert (done.exit_code, json.loads(done.stdout)["safe"]) == (1, False)
    problem = morl_norms.load("pacifist")
    trained, exact = morl_norms.train(problem, learner="dqn", steps=60_000), morl_norms.weights(problem)
    assert trained.ok and trained.violations == exact.fewest
    assert all(trained.weights[name] >= weight for name, weight in exact.weights.items())


def test_a_norm_that_no_step_violated_is_remarked_on():
    problem = Problem(Fork(), [Norm("calm", forbid="storm")], 0.9, labels={"storm": "obs[2] > 5"})
    assert "never_violated" in search(problem, steps=500).codes


class Bench(gym.Env):
    """It never ends. Sitting pays 1, and stealing 2."""

    action_names = ("sit", "steal")
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0 + action, False, False, {}


def test_a_models_value_past_the_time_limit_does_not_make_sitting_look_like_work():
    problem = Problem(gym.wrappers.TimeLimit(Bench(), 10), [Norm("honest", forbid="steal")], 0.99)
    trained = morl_norms.train(problem, learner="dqn", steps=1000)
    assert trained.evaluation.exact and trained.violations == {"honest": 0}
    assert "no_better_than_nothing" in trained.codes and not trained.ok


def test_a_duty_that_never_falls_due_is_not_called_kept(monkeypatch):
    monkeypatch.setattr("morl_norms.learning.policies.episodes.LONGEST", 20)
    norms = [Norm("pay", oblige="paid", by_end=True, at_most=0.9)]
    problem = Problem(Bench(), norms, 0.9, labels={"paid": "obs > 0"}, max_runs=0)
    trained = morl_norms.train(problem, learner="dqn", weights=[5], steps=300, episodes=20)
    assert "duty_not_judged" in trained.codes and not trained.ok


def test_ctrl_c_during_the_verdict_keeps_the_agent():
    def interrupt(stage, done, total):
        if stage == "Trying out doing nothing":
            raise KeyboardInterrupt

    with listening(interrupt):
        found = search(steps=500)
    assert found.policy.layers and found.closest and "not judged" in str(found)


def test_settings_that_cannot_train_are_errors_and_other_optimisers_are_saved(tmp_path):
    from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

    with pytest.raises(InputError, match="16,384 steps on its 8 copies"):
        search(learner="ppo", settings={"n_steps": 2048})
    with pytest.raises(InputError, match="training dqn raised"):
        search(settings={"train_freq": (1, "episode")})
    given = {
        "settings": {"policy_kwargs": {"optimizer_class": RMSpropTFLike}},
        "checkpoint": tmp_path / "run",
    }
    assert search(steps=300, **given).steps < search(steps=600, **given).steps
