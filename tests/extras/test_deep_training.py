import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import DeepPolicy, InputError, Norm, Problem
from morl_norms.progress import listening
from tests.extras.roads import Barred, Fork, Throttle

stable_baselines3 = pytest.importorskip("stable_baselines3")


def train(problem, weight, learner="dqn", steps=1500, **keywords):
    return morl_norms.train(problem, learner=learner, weights=[weight], steps=steps, episodes=20, **keywords)


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
@pytest.mark.parametrize("road", [Fork, Barred])
@pytest.mark.parametrize(("weight", "task", "violations"), [(2, 9.0, 1), (9, 3.6, 0)])
def test_learners_comply_above_the_threshold_and_never_take_a_masked_action(
    learner, road, weight, task, violations
):
    trained = train(road.problem(), weight, learner)
    assert trained.violations == {"stay_out": violations}
    assert trained.task == pytest.approx(task)
    assert 1400 < trained.steps <= 1500
    assert abs(trained.curve.violations["stay_out"][-1] - violations) < 0.4


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_rewards_does_not_matter(scale):
    problem = Fork.problem(pays=(4 * scale, 10 * scale))
    assert [train(problem, weight * scale).violations["stay_out"] for weight in (2, 9)] == [1, 0]


def test_continuous_actions():
    problem = Problem(Throttle(), [Norm("limit", forbid="fast")], 0.9, events={"fast": "action[0] > 60"})
    free, bound = (train(problem, weight, "ppo", 2500) for weight in (0, 150))
    assert free.task > 90
    assert bound.violations == {"limit": 0}
    with pytest.raises(InputError, match=r"dqn needs discrete actions.*use ppo"):
        train(problem, 1)


def test_a_seed_gives_one_policy():
    first, again, other = (train(Fork.problem(), 9, steps=200, seed=seed).policy for seed in (1, 1, 2))
    assert np.array_equal(first.layers[0][0], again.layers[0][0])
    assert not np.array_equal(first.layers[0][0], other.layers[0][0])


def test_a_saved_policy_acts_in_a_users_loop(tmp_path):
    problem, path = Barred.problem(), tmp_path / "é policy"
    train(problem, 9, out=path)
    assert morl_norms.evaluate(problem, path, episodes=5).task == pytest.approx(3.6)
    agent, env = DeepPolicy.load(path, problem).agent(), Barred()
    agent.reset(*env.reset(seed=0))
    with pytest.raises(InputError, match="action masks"):
        agent.act()
    for paid in (0, 4):
        observation, reward, terminated, _, info = env.step(action := agent.act(env.action_masks()))
        assert (agent.observe(action, observation, reward, terminated, info), reward) == ({}, paid)


def test_ctrl_c_keeps_what_was_learned(tmp_path):
    def interrupt(stage, done, total):
        if stage == "Training dqn" and done > 1000:
            raise KeyboardInterrupt

    with listening(interrupt):
        trained = train(Fork.problem(), 9, steps=20_000, out=tmp_path / "policy")
    assert (trained.stopped, trained.ok) == ("interrupted", False)
    assert trained.steps < 3000
    assert morl_norms.evaluate(Fork.problem(), tmp_path / "policy", episodes=20).task == trained.task


def test_the_callback_counts_each_environments_episodes(tmp_path):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.logger import configure

    from morl_norms.learning.deep.callback import ViolationsCallback

    problem = Fork.problem()
    env = make_vec_env(lambda: morl_norms.make(problem, [9]), 2)
    model, log = stable_baselines3.PPO("MlpPolicy", env, n_steps=32, seed=0), ViolationsCallback(problem)
    model.set_logger(configure(str(tmp_path), ["json"]))
    model.learn(64, log)
    counts = log.violations["stay_out"]
    assert (len(counts), set(counts)) == (32, {0, 1})
    assert log.task == pytest.approx([9.0 if count else 3.6 for count in counts])
    assert json.loads((tmp_path / "progress.json").read_text())["violations/stay_out"] == np.mean(counts)
    with pytest.raises(InputError, match=r"morl_norms\.make"):
        stable_baselines3.PPO("MlpPolicy", gym.make("CartPole-v1")).learn(1, ViolationsCallback(problem))


def test_a_wrong_setting_is_named():
    with pytest.raises(InputError, match="learning_rat"):
        train(Fork.problem(), 9, settings={"learning_rat": 0.1})


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
@pytest.mark.parametrize("road", [Fork, Barred])
def test_the_saved_policy_acts_as_the_trained_network(learner, road, tmp_path):
    import torch

    from morl_norms.learning.deep.dqn import DQNTrainer
    from morl_norms.learning.deep.learner import Setup
    from morl_norms.learning.deep.ppo import PPOTrainer

    problem, rng = road.problem(), np.random.default_rng(0)
    network = {"net_arch": [16, 8], "optimizer_class": torch.optim.RMSprop}
    kind = DQNTrainer if learner == "dqn" else PPOTrainer
    trainer = kind(Setup.measured(problem, 200, 0, {"policy_kwargs": network}), 200)
    trainer.learn(lambda: None)
    trainer.policy().save(tmp_path / "policy")
    saved, trained = DeepPolicy.load(tmp_path / "policy", problem), trainer.model.policy
    assert [len(bias) for _, bias in saved.layers[:-1]] == [16, 8]
    signal = rng.normal(size=(50, saved.encoding.width)).astype(np.float32)
    with torch.no_grad():
        inputs = torch.tensor(signal)
        if learner == "dqn":
            expected = trained.q_net.q_net(inputs)
        else:
            expected = trained.action_net(trained.mlp_extractor.forward_actor(inputs))
    for number, (matrix, bias) in enumerate(saved.layers):
        signal = (np.maximum(signal, 0) if number else signal) @ matrix.T + bias
    assert signal == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize("learner", ["dqn", "ppo"])
def test_a_network_that_could_not_be_saved_is_refused_before_any_step(learner):
    import torch

    class Untouched(Fork):
        def step(self, action):
            pytest.fail("a step was taken")

    for key, value in (
        ("activation_fn", torch.nn.Tanh),
        ("features_extractor_class", stable_baselines3.common.torch_layers.NatureCNN),
        ("squash_output", True),
    ):
        with pytest.raises(InputError, match=key):
            train(Untouched.problem(), 9, learner, settings={"policy_kwargs": {key: value}})


def test_a_policy_does_not_act_on_nan_or_on_a_mask_of_logits():
    policy = train(Barred.problem(), 9, steps=200).policy
    observation, _ = morl_norms.make(policy.problem).reset(seed=0)
    with pytest.raises(InputError, match="mask"):
        policy(observation, mask=[0, 0, -np.inf])
    with pytest.raises(InputError, match="NaN"):
        policy(observation * np.nan, mask=[1, 1, 0])


def test_the_command_line_trains_and_evaluates_without_torch(tmp_path):
    def run(*arguments, before=""):
        code = f"import sys; {before}from morl_norms.cli import main; main()"
        done = subprocess.run([sys.executable, "-c", code, *arguments, "--json"], capture_output=True)
        assert done.returncode in (0, 1), done.stderr.decode()
        return json.loads(done.stdout)

    path = str(tmp_path / "policy.npz")
    trained = run("train", "pacifist", "--learner", "ppo", "--steps", "2000", "--out", path)
    assert trained["weights"]["negotiate"] >= 71.589
    evaluated = run("evaluate", "pacifist", path, before="sys.modules['torch'] = None; ")
    assert evaluated["exact"]
    assert (evaluated["task"], evaluated["violations"]) == (trained["task"], trained["violations"])


def test_ppo_keeps_exploring_while_every_step_pays_the_same():
    problem = Problem("Acrobot-v1", [], 0.99)
    trained = morl_norms.train(problem, learner="ppo", steps=3000, episodes=2)
    observation, _ = morl_norms.make(problem).reset(seed=0)
    signal = trained.policy.encoding(trained.policy.rows(observation, None))
    for number, (matrix, bias) in enumerate(trained.policy.layers):
        signal = matrix @ (np.maximum(signal, 0) if number else signal) + bias
    assert np.ptp(signal) < 0.02
