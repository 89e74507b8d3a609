"""A budget in the problem file is honoured by every command."""

import json

import pytest

import morl_norms
from morl_norms_envs import examples
from tests.cli.test_weights import refused, run

BUDGET = 0.1


@pytest.fixture
def lake(tmp_path, monkeypatch):
    """The budget lies between the policy that stalls, with no violations, and the next, with 0.176."""
    monkeypatch.chdir(tmp_path)
    text = examples.paths()["lake-stalls"].read_text(encoding="utf-8")
    (tmp_path / "lake.toml").write_text(f"{text}at_most = {BUDGET}\n", encoding="utf-8")
    return "lake.toml"


def answer(*arguments, status=0):
    done = run(*arguments, "--json")
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def test_verify_accepts_the_file_that_weights_wrote(lake):
    found = answer("weights", lake, "--at-most", "no_hole=0.2", "--out", "weights.json")
    assert found["bound"]["no_hole"] == pytest.approx(3 / 17)
    assert answer("verify", lake, "--at-most", "no_hole=0.2", "--weights", "weights.json")["safe"]
    tighter = answer("verify", lake, "--weights", "weights.json", status=1)
    assert (tighter["bound"], tighter["at_most"]) == (found["bound"], {"no_hole": BUDGET})
    assert answer("verify", lake, "--weights", f"no_hole={tighter['printed']['no_hole']}")["safe"]
    assert answer("train", lake, "--weights", "weights.json", status=1)["weights"] == found["weights"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("no_hole = 1", "not the JSON"),
        ('{"weights": null}', 'no "weights"'),
        ('{"weights": {"no_hole": 1, "no_hole": 2}}', "twice"),
        ('{"weights": {"no_hole": NaN}}', "no_hole"),
        ('{"weights": {"no_hol": 1}}', "did you mean"),
    ],
)
def test_a_bad_file_of_weights_is_named(lake, tmp_path, text, message):
    (tmp_path / "weights.json").write_text(text)
    refused(run("verify", lake, "--weights", "weights.json"), message)


def test_an_answer_without_weights_leaves_the_file_of_an_earlier_one(lake, tmp_path):
    found = answer("weights", "lake-deadline", "--out", "weights.json")
    answer("weights", "lake-deadline", "--slack", 0, "--out", "weights.json", status=1)
    assert json.loads((tmp_path / "weights.json").read_text()) == found


def test_train_spends_the_budget_and_its_randomised_policy_can_be_saved_and_run(lake):
    best = answer("weights", lake)["randomised_task"]
    trained = answer("train", lake, "--out", "lake.policy")
    assert 0.8 * best < trained["task"] <= best
    assert 0.8 * BUDGET < trained["violations"]["no_hole"] <= BUDGET
    assert answer("evaluate", lake, "lake.policy")["task"] == pytest.approx(trained["task"])
    broken = answer("evaluate", lake, "lake.policy", "--at-most", "no_hole=0.05", status=1)
    assert broken["diagnoses"][-1]["code"] == "budget_broken"
    low, high = answer("evaluate", lake, "lake.policy", "--episodes", 3000, "--at-most", "no_hole=1")[
        "intervals"
    ]["task"]
    assert low < trained["task"] < high


def test_the_best_randomised_policy_of_weights_is_a_policy_like_any_other(lake):
    problem = morl_norms.load(lake)
    found = morl_norms.weights(problem)
    found.randomised.save("best.policy")
    run = morl_norms.evaluate(problem, "best.policy")
    assert run.ok and run.task == pytest.approx(found.randomised_task) and run.task > found.task

    # One of its plans stalls for ever, which no policy without memory can mix with another.
    policy, env, stalled = (
        morl_norms.Policy.load("best.policy", problem).seeded(0),
        morl_norms.make(problem),
        0,
    )
    with pytest.raises(morl_norms.InputError, match="info"):
        policy(env.reset()[0])
    for seed in range(400):
        (observation, info), cells = env.reset(seed=seed), set()
        for _ in range(20):
            observation, _, terminated, _, info = env.step(policy(observation, info))
            cells.add(env.episode.observation)
            if terminated:
                break
        stalled += cells <= {0, 1, 2, 3}
    assert stalled / 400 == pytest.approx(1 - BUDGET / (3 / 17), abs=0.1)


@pytest.mark.parametrize(
    ("falls", "episodes", "codes"),
    [
        (0, 5, ["budget_not_shown"]),
        (10, 500, []),
        (48, 500, ["budget_not_shown"]),
        (100, 500, ["budget_broken"]),
    ],
)
def test_a_log_must_show_that_the_budget_holds(lake, falls, episodes, codes):
    rows = [
        {
            "episode": number,
            "obs": 4,
            "action": 2,
            "next_obs": 5 if number < falls else 15,
            "terminated": True,
        }
        for number in range(episodes)
    ]
    audit = morl_norms.monitor(morl_norms.load(lake), rows)
    assert (list(audit.codes), audit.ok) == (codes, not codes)


def test_the_front_marks_the_points_within_the_budget(lake):
    vertices = answer("pareto", lake, "--at-most", "no_hole=0.2")["vertices"]
    assert [each["complies"] for each in vertices] == [
        each["violations"]["no_hole"] <= 0.2 for each in vertices
    ]
    assert sum(each["complies"] for each in vertices) == 2


def test_the_report_and_a_sweep_have_the_budgets_weights(lake, tmp_path):
    weight = answer("weights", lake, "--at-most", "no_hole=0.2")["printed"]["no_hole"]
    assert run("report", lake, "--at-most", "no_hole=0.2", "--out", "page.html").exit_code == 0
    assert weight in (tmp_path / "page.html").read_text(encoding="utf-8")
    (row,) = answer("sweep", lake, "--seeds", 1, "--jobs", 1)["rows"]
    assert row["within budgets"] and 0 < row["violations of no_hole"] <= BUDGET


@pytest.mark.parametrize("example", ["lake-deadline", "lake-stalls", "lake"])
def test_no_number_is_printed_with_an_exponent(example):
    assert "e-" not in run("weights", example).stdout.replace("lake-", "")
