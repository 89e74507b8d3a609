import os
import subprocess
import sys

import gymnasium as gym
import pytest

import morl_norms
from morl_norms import Norm, Problem
from morl_norms.sweeps import run
from morl_norms.sweeps.pickled import packed
from morl_norms.sweeps.plan import Run

FILES = {
    "p.toml": """discount = 0.9
labels = "rules.py:labels"
atoms = ["far"]
[env]
id = "own_walk:OwnWalk-v0"
args = { is_slippery = false }
[[norm]]
name = "near"
machine = "near.rm"
""",
    "near.rm": "0\n[]\n(0,0,'far',ConstantRewardFunction(-1))\n(0,0,'True',ConstantRewardFunction(0))\n",
    "rules.py": """import pathlib, limits
def labels(obs, info):
    import lazily
    extra = int(pathlib.Path(__file__).with_name("extra.txt").read_text())
    return ["far"] if obs > limits.FAR + lazily.MORE + extra else []
""",
    "limits.py": "FAR = 7\nNAMES = {'a', 'b', 'c', 'd'}\n",
    "lazily.py": "MORE = 1\n",
    "extra.txt": "2",
    "own_walk.py": """import gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv
class Walk(FrozenLakeEnv):
    def step(self, action):
        return super().step(3 - action + self.drift)
def walk(is_slippery):
    env = Walk(is_slippery=is_slippery)
    env.drift = 0
    return env
gymnasium.register("OwnWalk-v0", "own_walk:walk")
""",
}
CHANGES = [
    ("p.toml", "0.9", "0.8"),
    ("p.toml", "false", "true"),
    ("near.rm", "-1", "-2"),
    ("rules.py", "obs >", "obs >="),
    ("limits.py", "7", "8"),
    ("lazily.py", "1", "0"),
    ("extra.txt", "2", "3"),
    ("own_walk.py", "3 - action", "action"),
    ("own_walk.py", "drift = 0", "drift = False"),
]
SCRIPT = """
import sys, gymnasium, pathlib, morl_norms
from morl_norms.sweeps import pickled as pickled
from morl_norms.sweeps import run
for name, old, new in eval(sys.argv[1]):
    file = pathlib.Path(name)
    file.write_text((text := file.read_text()).replace(old, new))
    print(run.fingerprinted(pickled.packed(morl_norms.load("p.toml"))))
    file.write_text(text)
    del gymnasium.registry["OwnWalk-v0"]
    for module in [m for m in sys.modules if m in ("limits", "own_walk") or m.startswith("_problem_file")]:
        del sys.modules[module]
"""


def of(problem):
    return run.fingerprinted(packed(problem))


def test_any_file_that_a_problem_uses_changes_it_and_a_restart_does_not(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def fingerprints(changes, hash_seed):
        command = [sys.executable, "-B", "-c", SCRIPT, repr([("p.toml", "discount", "discount"), *changes])]
        env = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    first = fingerprints(CHANGES, "1")
    assert len(set(first)) == 1 + len(CHANGES)
    assert fingerprints([], "2") == first[:1]


def lake(env="FrozenLake-v1", rule=lambda obs, info: obs > 5, norm=None, **keywords):
    return Problem(env, [norm or Norm("near", forbid="far")], 0.9, labels={"far": rule}, **keywords)


def test_whatever_differs_in_python_changes_it():
    def beyond(limit):
        return lambda obs, info: obs > limit

    edited = gym.make("FrozenLake-v1")
    edited.unwrapped.P[0][0] = [(1.0, 4, 0.0, False)]
    problems = [
        lake(),
        lake(rule=lambda obs, info: obs < 5),
        lake(rule=beyond(5)),
        lake(rule=beyond(6)),
        lake(norm=Norm("near", forbid="far", allow=1)),
        lake(horizon=9),
        lake(guarantee="discounted"),
        lake(edited),
        lake(gym.make("FrozenLake-v1")),
        lake(gym.make("FrozenLake-v1", max_episode_steps=7)),
        lake(gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: r + 1)),
        lake(gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda r: r - 1)),
    ]
    assert len({of(problem) for problem in problems}) == len(problems)
    assert of(lake(gym.make("FrozenLake-v1"))) == of(lake(gym.make("FrozenLake-v1")))


@pytest.mark.parametrize("name", ["pacifist", "office", "resource-gathering"])
def test_use_does_not_change_it(name):
    problem = morl_norms.load(name)
    before = of(problem)
    morl_norms.make(problem).reset()
    assert of(problem) == before == of(morl_norms.load(name))


def test_a_worker_that_makes_another_problem_refuses():
    answer = run.outcome(morl_norms.train, packed(lake()), "another", Run(("near",), None, 0), {})
    assert "a worker made another problem" in answer


OWN_CLASS = """
import gymnasium as gym, morl_norms
from morl_norms.learning.saved.identity import dynamics
from morl_norms.sweeps import pickled as pickled
from morl_norms.sweeps import run
class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward
problem = morl_norms.Problem(Doubled(gym.make("FrozenLake-v1")), [], 0.9)
before = dynamics(problem)
print(run.fingerprinted(pickled.packed(problem)))
assert dynamics(problem) == before
"""


def test_a_scripts_own_class_is_known_again_after_a_restart(tmp_path):
    found = []
    for factor in "223":
        (tmp_path / "script.py").write_text(OWN_CLASS.replace("2 *", f"{factor} *"))
        found.append(subprocess.check_output([sys.executable, tmp_path / "script.py"]))
    assert found[0] == found[1] != found[2]
