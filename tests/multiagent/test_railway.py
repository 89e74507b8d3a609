import json
import tracemalloc

import pytest

pytest.importorskip("flatland")

from flatland.envs.rail_env_action import RailEnvActions
from pettingzoo.test import parallel_api_test, parallel_seed_test

import morl_norms
from morl_norms_envs.railway.env import Railway
from tests.cli.test_weights import run


@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_tests():
    for make in Railway, lambda: morl_norms.make(morl_norms.load("railway")):
        parallel_api_test(make())
        parallel_seed_test(make)


def test_a_lone_train_arrives_as_it_observes():
    env = Railway(trains=1, max_steps=300)
    for layout in range(10):
        seen = env.reset(options={"layout": layout})[0]["train_0"]
        left, diverted, earned, due = seen[2], False, 0, seen[2]
        while env.agents:
            divert = not diverted and seen[1] != 3
            left, diverted = left - 1 + divert * seen[3], diverted or divert
            observations, rewards, *_, infos = env.step({"train_0": int(divert)})
            seen, earned, due = observations["train_0"], earned + rewards["train_0"], due - 1
        assert (left, rewards, infos["train_0"]["events"]) == (0, {"train_0": 1}, ["arrived"])
        assert earned == pytest.approx(1 - 0.05 * -due)


def test_events_agree_with_flatland_and_the_machine_counts_foreseen_deadlocks():
    env, deadlocks = morl_norms.make(morl_norms.load("railway")), 0
    for layout in range(30):
        env.reset(options={"layout": layout})
        warned, stuck, flatland = set(), [], env.env.flatland
        while env.agents:
            _, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 0))
            for name, info in infos.items():
                train = flatland.agents[env.possible_agents.index(name)]
                assert ("arrived" in info["events"]) == (train.state.name == "DONE")
                assert rewards[name][1] == -("stuck" in info["events"] and name in warned)
                warned |= {name} if "conflict_ahead" in info["events"] else set()
                stuck += [train] * ("stuck" in info["events"])
        before = [train.current_configuration for train in stuck]
        for _ in range(3 * bool(stuck)):
            flatland.step({train.handle: RailEnvActions.MOVE_FORWARD for train in stuck})
        assert [train.current_configuration for train in stuck] == before
        deadlocks += len(stuck)
    assert deadlocks


def test_a_copy_of_the_example_runs_from_the_command_line(tmp_path):
    morl_norms.examples("railway", tmp_path)
    file, saved = tmp_path / "railway.toml", tmp_path / "trains"
    file.write_text(file.read_text().replace("trains = 3", "trains = 2, layouts = 20"))
    trained = run("train", file, "--steps", 6000, "--rounds", 2, "--out", saved, "--json")
    assert trained.exit_code == any(json.loads(trained.stdout)["unknown"].values())
    assert "given the other agents' policies" in run("evaluate", file, saved, "--episodes", 10).stdout
    found = run("weights", file, "--policies", saved, "--steps", 4000, "--episodes", 10, "--json")
    answer = json.loads(found.stdout)
    assert answer["status"] != "guaranteed"
    assert set(answer["weights"]) == {"train_0", "train_1"}


def test_a_bad_argument():
    with pytest.raises(ValueError, match="trains must be a whole number from 1, got 0"):
        Railway(trains=0)


def test_episodes_leave_nothing_behind():
    env = Railway(layouts=1)
    env.reset()
    tracemalloc.start()
    for _ in range(20):
        env.reset()
        env.step(dict.fromkeys(env.agents, 0))
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 1_000_000
