import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pettingzoo")

import morl_norms
from morl_norms import InputError, Policies
from morl_norms.multiagent.policies import at_home
from morl_norms.sweeps.fingerprint import fingerprint
from tests.cli.test_weights import run
from tests.multiagent import bridge
from tests.multiagent.bridge import Bridge, hasty, polite, problem

CLEAN = {"a": {"give_way": 0}, "b": {"give_way": 0}}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "the bridge.py").write_bytes(Path(bridge.__file__).read_bytes())
    text = '[env]\nparallel = "the bridge.py:Bridge"\n[[norm]]\nname = "give_way"\nforbid = "bump"\n'
    (tmp_path / "bridge.toml").write_text(f"discount = 0.9\n{text}")
    return tmp_path / "bridge.toml"


@pytest.mark.parametrize("seed", range(3))
def test_independent_learners_settle_who_goes_first(seed):
    done = morl_norms.train(problem(), seed=seed, steps=6000, rounds=4)
    assert (done.violations, done.stopped) == (CLEAN, "finished")
    assert sorted(done.task.values()) == pytest.approx([0.81, 0.9])


def test_each_learner_goes_by_its_own_weights():
    free = morl_norms.train(problem(), weights=[0.08], steps=6000)
    assert free.violations == {"a": {"give_way": 1}, "b": {"give_way": 1}}
    done = morl_norms.train(problem(), weights={"a": [0], "b": [0.1]}, steps=6000)
    assert done.task == pytest.approx({"a": 0.9, "b": 0.81})
    assert morl_norms.train(problem(), learner="scalarised", steps=12000).violations == CLEAN


def test_weights_are_per_agent_given_the_others_and_say_so():
    found = morl_norms.weights(problem(), policies={"a": polite, "b": hasty}, episodes=20)
    assert found.status == "estimated"
    assert found.weights == {"a": {"give_way": pytest.approx(0.1)}, "b": {"give_way": pytest.approx(0.01)}}
    assert "For a, given the other agents' policies" in str(found)
    assert found.to_dict()["threshold"]["a"] == {"give_way": pytest.approx(0.09)}


def test_verify_fails_if_any_agent_is_tempted():
    given = {"policies": {"a": polite, "b": hasty}, "episodes": 20}
    verdicts = morl_norms.verify(problem(), [0.05], **given)
    assert (verdicts.safe, verdicts.agents["a"].safe, verdicts.agents["b"].safe) == (False, False, True)
    assert morl_norms.verify(problem(), [0.2], **given).safe


def test_one_agents_problem_is_an_ordinary_one(tmp_path):
    own = problem().given("a", {"b": hasty})
    points = morl_norms.pareto(own).to_dict()["front"]
    assert sorted(point["task"] for point in points) == pytest.approx([0.81, 0.9])
    policy = morl_norms.train(own, experience=tmp_path / "seen").policy
    assert morl_norms.evaluate(problem(), {"a": policy, "b": hasty}, episodes=5).violations == CLEAN
    with pytest.raises(InputError, match="another environment"):
        morl_norms.weights(problem().given("a", {"b": polite}), experience=tmp_path / "seen")


def test_a_late_agent_is_waited_for():
    done = morl_norms.train(problem(env=partial(Bridge, late=1)), steps=6000)
    assert done.violations == CLEAN
    assert done.task == pytest.approx({"a": 0.9, "b": 0.9})


def test_an_unknown_state_aborts_the_episode_for_all_but_does_not_stop_a_learner(tmp_path):
    # Beside a walker that stays at home, ``a`` has never seen the other on the bridge.
    trained = morl_norms.train(problem().given("a", {"b": lambda seen: bridge.WAIT}), checkpoints=()).policy
    policies = {"a": trained, "b": hasty}
    audit = morl_norms.evaluate(problem(), policies, episodes=4)
    assert (audit.ok, audit.unknown) == (False, {"a": 4, "b": 0})
    assert audit.violations == {"a": {"give_way": 2}, "b": {"give_way": 2}}  # a bump, and the abort
    for fallback in (hasty, {"a": hasty}):
        audit = morl_norms.evaluate(problem(), policies, episodes=4, fallback=fallback)
        assert (audit.ok, audit.unknown["a"], audit.task) == (True, 4, {"a": 0.9, "b": 0.9})
    with pytest.raises(InputError, match="unknown agent"):
        morl_norms.evaluate(problem(), policies, fallback={"c": hasty})
    assert morl_norms.train(problem().given("b", {"a": trained})).violations == {"give_way": 0}

    Policies({"a": at_home(trained), "b": morl_norms.train(problem(), steps=6000).policy["b"]}).save(
        tmp_path / "p"
    )
    both_on_the_bridge = np.array([4])
    with pytest.raises(LookupError, match="state 4"):
        Policies.load(tmp_path / "p", problem())["a"](both_on_the_bridge)
    assert Policies.load(tmp_path / "p", problem(), fallback=hasty)["a"](both_on_the_bridge) == bridge.GO


def test_policies_belong_to_their_problem(tmp_path):
    done = morl_norms.train(problem(), steps=6000, out=tmp_path / "p")
    assert morl_norms.evaluate(problem(), Policies.load(tmp_path / "p", problem())).task == done.task
    for other in problem([]), problem(env=partial(Bridge, prize=2)):
        with pytest.raises(InputError, match=re.escape(f"{tmp_path / 'p'} was trained for another problem")):
            morl_norms.evaluate(other, tmp_path / "p")
    with pytest.raises(InputError, match="a: the policy was trained for another problem"):
        morl_norms.evaluate(problem(), {"a": done.policy["b"], "b": done.policy["a"]})
    with pytest.raises(InputError, match="holds no policy"):
        morl_norms.evaluate(morl_norms.load("cliff"), tmp_path / "p")


def test_the_command_line(file):
    saved = file.with_name("policies")
    trained = run("train", file, "--steps", 6000, "--rounds", 2, "--out", saved, "--json")
    assert json.loads(trained.stdout)["learner"] == "lexicographic"
    answer = json.loads(run("evaluate", file, saved, "--json").stdout)
    assert (answer["violations"], answer["given"]) == (CLEAN, "the other agents' policies")
    answer = json.loads(run("weights", file, "--policies", saved, "--json").stdout)
    assert sorted(own["give_way"] for own in answer["weights"].values()) == pytest.approx([0.01, 0.1])
    assert run("verify", file, "--policies", saved, "--weights", "give_way=0.05").exit_code == 1
    swept = run(
        "sweep", file, "--seeds", 1, "--jobs", 1, "--steps", 6000, "--json", "--folder", f"{file}.runs"
    )
    rows = json.loads(swept.stdout)["rows"]
    assert [(row["agent"], row["violations of give_way"]) for row in rows] == [("a", 0), ("b", 0)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pareto"], "has 2 agents, and this command is for one"),
        (["conflicts"], "has 2 agents, and this command is for one"),
        (["report", "--out", "page.html"], "has 2 agents, and this command is for one"),
        (["train", "--no-replay"], "replay is only for one agent"),
        (["train", "--steps", 3], "need at least 14 steps"),
        (["weights", "--method", "exact"], "many agents have no model"),
        (["weights", "--experience", "seen"], "experience is only for one agent"),
    ],
)
def test_what_is_for_one_agent_says_so(file, monkeypatch, arguments, message):
    monkeypatch.chdir(file.parent)
    done = run(arguments[0], file, *arguments[1:])
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_sweep_notices_a_change_in_the_function_that_makes_the_environment(file):
    source, found = file.with_name("the bridge.py"), set()
    file.write_text(file.read_text().replace(":Bridge", ":make"))
    for prize in (1, 2, 1):
        source.write_text(f"{Path(bridge.__file__).read_text()}\ndef make():\n    return Bridge({prize})\n")
        found.add(fingerprint(morl_norms.load(file)))
    assert len(found) == 2


def test_the_manuals_code_runs():
    pytest.importorskip("flatland")
    text = (Path(__file__).parents[2] / "docs" / "reference" / "many-agents.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), scope := {})
    assert set(scope["audit"].violations) == {"train_0", "train_1", "train_2"}
