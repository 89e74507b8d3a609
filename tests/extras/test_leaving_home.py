"""Deep learners under a shield, their models in ``evaluate``, and deep policies exported."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import morl_norms
from morl_norms import DeepPolicy, InputError, Norm, Problem, portable
from morl_norms.learning.deep.encoding import Encoding, Rows
from morl_norms.learning.deep.policy import n_outputs
from tests.shields.exported import compare

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")
runtime = pytest.importorskip("onnxruntime")


class Counting(gym.Wrapper):
    violations = replaced = 0

    def step(self, action):
        step = super().step(action)
        self.violations += sum(step[4]["violated"].values())
        self.replaced += step[4]["shielded"]
        return step


@pytest.mark.parametrize(("name", "network"), [("lake", "MlpPolicy"), ("shop", "MultiInputPolicy")])
def test_maskable_ppo_trains_under_the_shield_and_its_file_is_evaluated(name, network, tmp_path):
    problem = morl_norms.load(name)
    env = Counting(morl_norms.make(problem, [0.0] * len(problem.objectives), shield=True))
    contrib.MaskablePPO(network, env, n_steps=512, n_epochs=1, seed=0).learn(1024).save(
        tmp_path / "agent.zip"
    )
    assert not env.replaced
    assert name == "shop" or not env.violations
    with pytest.warns(UserWarning, match="runs the code"):
        result = morl_norms.evaluate(problem, tmp_path / "agent.zip", shield=True, episodes=10)
    assert result.ok
    assert name == "shop" or result.violations == {"no_hole": 0}


@pytest.mark.filterwarnings("ignore:loading")
@pytest.mark.parametrize("on_product", [False, True])
@pytest.mark.parametrize("kind", ["PPO", "DQN", "SAC", "TD3"])
def test_a_saved_model_is_evaluated_as_it_predicts(kind, on_product, tmp_path):
    env = "CartPole-v1" if kind in ("PPO", "DQN") else "Pendulum-v1"
    norm = Norm("steady", violation="F(fast & X fast)")
    problem = Problem(env, [norm], 0.99, labels={"fast": "abs(obs[2]) > 0.02"})
    model = getattr(sb3, kind)("MlpPolicy", morl_norms.make(problem, [1.0]) if on_product else env, seed=0)
    model.save(path := tmp_path / "agent.zip")
    observes = "product" if on_product else "environment"
    own = morl_norms.evaluate(
        problem, lambda obs: model.predict(obs, deterministic=True)[0], episodes=2, observes=observes
    )
    assert morl_norms.evaluate(problem, path, episodes=2).to_dict() == own.to_dict()
    with pytest.raises(InputError, match=r"observes|has the actions"):
        morl_norms.evaluate(morl_norms.load("cliff"), path)


class Camera(gym.Env):
    observation_space = gym.spaces.Dict(
        {"picture": gym.spaces.Box(0, 255, (30, 50, 3), np.uint8), "gear": gym.spaces.Discrete(3, start=1)}
    )
    action_space = gym.spaces.Discrete(4, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def twice(env, label, **keywords):
    return Problem(
        env, [Norm("once", violation="F(high & X high)")], 0.9, labels={"high": label}, max_runs=0, **keywords
    )


CASES = {
    "continuous": lambda: (
        twice("Pendulum-v1", "obs[2] > 0", horizon=20),
        lambda obs, info: {"high": obs[2] > 0},
    ),
    "picture": lambda: (twice(Camera(), "obs.gear > 2"), lambda obs, info: {"high": obs["gear"] > 2}),
    "masked": lambda: (morl_norms.load("early"), None),
    "tuple": lambda: (twice("Blackjack-v1", "obs[0] > 15"), lambda obs, info: {"high": obs[0] > 15}),
    "minigrid": lambda: (morl_norms.load("minigrid"), None),
}


def random_policy(problem):
    """A network of random numbers depends on every input, as a trained one may not."""
    rows, random, space = Rows(problem), np.random.default_rng(0), problem.layout.space
    space.seed(0)
    seen = np.array([rows(space.sample(), random.random(rows.n_masked) < 0.5) for _ in range(50)])
    encoding = Encoding.fitted(rows, seen)
    sizes = [encoding.width, 32, n_outputs(problem)]
    layers = [
        ((random.normal(size=(after, before)) / before**0.5).astype(np.float32), np.zeros(after, np.float32))
        for before, after in itertools.pairwise(sizes)
    ]
    return DeepPolicy(problem, encoding, layers)


@pytest.mark.parametrize("case", CASES)
def test_a_deep_policy_acts_alike_from_both_files(case, tmp_path):
    problem, labels = CASES[case]()
    policy = random_policy(problem.live)
    policy.save(tmp_path / "saved")
    for name in ("policy.npz", "policy.onnx"):
        morl_norms.export(problem, tmp_path / "saved", out=tmp_path / name)
    original, exported = policy.agent(), portable.load(tmp_path / "policy.npz", labels=labels)
    session, taken = runtime.InferenceSession(tmp_path / "policy.onnx"), set()
    problem.env.action_space.seed(0)

    def step(mask):
        action = original.act(mask)
        assert exported.act(mask) == pytest.approx(action, abs=1e-5)
        assert session.run(["action"], exported.inputs(mask))[0][0] == pytest.approx(action, abs=1e-5)
        taken.add(str(action))
        return problem.env.action_space.sample(*([] if mask is None else [mask.astype(np.int8)]))

    compare(policy.problem, original, exported, step, 150)
    assert len(taken) > 1
