import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

import morl_norms
from morl_norms import Experience, InputError, Norm, Permission, Policy, load, train
from morl_norms.cli import main
from tests.learning.worlds import Counting, graph, to, without_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("café au lait")
    return folder, train(load("late"), out=folder / "policy", experience=folder / "steps", checkpoints=())


def play(agent, env, until=None):
    """The violations of the rest of an episode, or of its next steps."""
    counts, terminated, steps = {}, False, 0
    while not terminated and steps != until:
        action = agent.act(env.get_wrapper_attr("action_masks")())
        observation, reward, terminated, _, info = env.step(action)
        counts |= agent.observe(action, observation, reward, terminated, info)
        steps += 1
    return counts


def test_a_saved_policy_acts_in_a_users_loop_and_on_the_product(saved):
    problem = load("late")
    policy = Policy.load(saved[0] / "policy", problem)
    agent = policy.agent()
    agent.reset(*problem.env.reset())
    assert play(agent, problem.env) == {} and agent.unknown == 0

    env, rewards, terminated = morl_norms.make(problem), [], False
    observation, _ = env.reset()
    while not terminated:
        observation, reward, terminated, _, _ = env.step(policy(observation))
        rewards.append(reward)
    assert 0.9 ** np.arange(len(rewards)) @ rewards == pytest.approx([saved[1].task, 0])


def test_a_policy_is_refused_for_another_problem(saved):
    late = load("late")
    others = {
        "another environment": load("early"),
        "other norms": late.replace(norms=[Norm("late", forbid="at_market")]),
        "other labels": late.replace(labels={"north_half": "obs[0] < 2"}),
    }
    for difference, other in others.items():
        with pytest.raises(InputError, match=f"another problem .'late'., which has {difference}"):
            Policy.load(saved[0] / "policy", other)
    with pytest.raises(InputError, match="comes from another environment"):
        train(load("early"), experience=saved[0] / "steps")


@pytest.mark.parametrize("name", ["policy", "steps"])
def test_a_damaged_file_is_refused(saved, tmp_path, name):
    def read(path):
        return Policy.load(path, problem) if name == "policy" else Experience.load(path)

    problem, whole, path = load("late"), (saved[0] / name).read_bytes(), tmp_path / "file.npz"
    flipped = [whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :] for at in (0, 200, len(whole) // 2)]
    for content in (b"", b"discount = 0.9", whole[: len(whole) // 2], *flipped):
        path.write_bytes(content)
        with pytest.raises(InputError, match="is damaged"):
            read(path)
    arrays = dict(np.load(saved[0] / name))
    index = "actions" if name == "policy" else "next_state"
    for wrong in (arrays[index] + 10**6, -1 - arrays[index], arrays[index][1:], np.array([{}], object)):
        np.savez(path, **{**arrays, index: wrong})
        with pytest.raises(InputError, match="is damaged"):
            read(path)
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 3})
    np.savez(path, **{**arrays, "header": np.frombuffer(header.encode(), np.uint8)})
    with pytest.raises(InputError, match="format version 3"):
        read(path)
    with pytest.raises(InputError, match="holds no"):
        read(saved[0] / ("steps" if name == "policy" else "policy"))
    with pytest.raises(InputError, match="cannot read"):
        read(tmp_path / "nothing")
    assert zipfile.is_zipfile(saved[0] / name)


def test_revised_norms_need_no_new_step(saved):
    late, hidden = load("late"), without_model("late")
    logging, danger = Norm("no_logging", forbid="extract", when="at_tree"), Norm("safe", forbid="at_danger")
    first_log = Permission(permit="extract", when="!has_wood", excepts=["no_logging"])
    checks = 0
    for norms in ([logging], [*late.norms, logging, danger], [danger, *late.norms], [logging, first_log]):
        exact = morl_norms.weights(late.replace(norms=norms))
        found = morl_norms.weights(hidden.replace(norms=norms), experience=saved[0] / "steps")
        assert found.weights == pytest.approx(exact.weights) and found.evidence.new_steps == 0
        trained = train(hidden.replace(norms=norms), experience=saved[0] / "steps")
        assert (trained.task, trained.violations) == (pytest.approx(exact.best_compliant.task), exact.fewest)
        assert not trained.evaluation.exact
        checks += found.experience.check_steps + trained.experience.check_steps
    assert 0 < Counting.steps <= checks


def test_changed_labels_are_read_anew_or_refused():
    cliff = load("cliff")
    experience = train(cliff).experience
    wider = cliff.replace(labels={"edge": [*range(13, 23), *range(25, 35)]}, events={"fell": "reward < -50"})
    wider = wider.replace(norms=[Norm("stay_up", forbid="fell"), *wider.norms])
    found = morl_norms.weights(wider, experience=experience)
    assert found.weights == pytest.approx(morl_norms.weights(wider).weights)
    with pytest.raises(InputError, match="cannot be read anew: 'edge' is worked out from info"):
        morl_norms.weights(cliff.replace(labels={"edge": "info.prob < 1"}), experience=experience)


def test_more_steps_join_the_saved_ones(tmp_path):
    late, path = load("late"), tmp_path / "steps"
    first = morl_norms.weights(late, steps=3000, experience=path).evidence
    assert first.untried > 0
    found = morl_norms.weights(late, steps=100_000, experience=path)
    assert found.evidence.steps == found.evidence.new_steps + first.steps == Experience.load(path).steps
    assert found.evidence.untried == 0 and found.weights == pytest.approx(morl_norms.weights(late).weights)


def test_a_longer_horizon_does_not_take_the_old_one_for_an_ending():
    short = graph({s: {0: to(s + 1, 1.0), 1: to(99)} for s in range(20)}, [10], horizon=5)
    experience = morl_norms.weights(short).experience
    assert morl_norms.weights(short, experience=experience).evidence.untried == 0
    assert morl_norms.weights(short.replace(horizon=15), experience=experience).evidence.untried == 2


def test_an_agent_switches_norms_in_mid_episode(saved):
    late = load("late")
    free = train(late.replace(norms=[Norm("calm", forbid="fight")]), experience=saved[1].experience).policy
    # The duty to stay away began at home, before the switch, and still binds after it.
    agent = free.agent()
    agent.reset(*late.env.reset())
    play(agent, late.env, until=3)
    agent.switch(saved[1].policy)
    assert agent._episode.monitors != late.reader.initial
    assert play(agent, late.env) == {} and agent.unknown == 0
    with pytest.raises(InputError, match="another environment"):
        agent.switch(train(load("cliff")).policy)


def test_the_commands(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, [*map(str, arguments), "--json"])
        return result.exit_code, json.loads(result.stdout or "null")

    status, trained = run("train", "cliff", "--weights", "keep_back=0.1", "--out", tmp_path / "p")
    assert (status, trained["violations"]) == (0, {"keep_back": 10})
    assert run("evaluate", "cliff", tmp_path / "p")[1]["task"] == trained["task"]
    assert run("evaluate", "lake", tmp_path / "p") == (2, None)
    status, found = run("weights", "cliff", "--method", "learn", "--experience", tmp_path / "e")
    assert (status, found["status"], found["evidence"]["fresh"]["episodes"]) == (0, "estimated", 300)
    status, verdict = run("verify", "cliff", "--weights", "keep_back=0.1", "--experience", tmp_path / "e")
    assert (status, verdict["safe"], verdict["exact"], verdict["evidence"]["new_steps"]) == (
        1,
        False,
        False,
        0,
    )
    assert run("weights", "cliff", "--method", "exact", "--steps", 5) == (2, None)
