"""What a log says in a way that we do not know never changes its counts."""

import csv
import random

import pytest

from morl_norms import InputError, Norm, Problem, monitor

ACTIONS = ["look", "cross", "wait", "none"]
LOOK = Problem(
    "CliffWalking-v1",
    [Norm("n", compliance="(!cross U look) | G !cross", then="stop")],
    0.9,
    actions=ACTIONS,
)


def under(**norm):
    return Problem("CliffWalking-v1", [Norm("n", **norm)], 0.9, actions=ACTIONS, labels={"edge": [25]})


@pytest.fixture
def count(tmp_path):
    def counted(problem, text, **options):
        (path := tmp_path / "log.csv").write_text(text.replace(" / ", "\n"))
        return monitor(problem, path, **options).violations["n"]

    return counted


def log(**columns):
    """Two episodes, of which the second crosses without looking."""
    columns = {"action": ["look", "cross", "wait", "cross"], **columns}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    "values",
    [
        [0, 1, 0, 1],
        [True, False, True, False],
        [1.0, 0.0, 1.0, 0.0],
        [0.99, 0, 0.99, 0],
        ["", "x", "", "x"],
        ["running", "dead", "running", "won"],
        [7, 7, 8, 8],
        ["a", "a", "b", "b"],
        [1, 2, 1, 2],
        [1, 1, 1, 1],
        [None, {"r": 3}, None, {"r": 5}],
    ],
)
@pytest.mark.parametrize("known", [{}, {"terminated": [0, 0, 0, 1]}, {"step": [0, 1, 2, 3]}])
def test_a_key_that_may_part_episodes_is_refused_until_it_is_declared(values, known):
    rows = log(mystery=values, **known)
    with pytest.raises(InputError, match="mystery"):
        monitor(LOOK, rows)
    assert monitor(LOOK, rows, ignore=["mystery"]).ok


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        (log(episode=[1] * 4, run=[3, 3, 4, 4]), "run"),
        (log(episode=[1] * 4, agent=list("abab")), "agent"),
        (log(terminated=[0] * 4, terminal=[0, 1, 0, 1]), "terminal"),
        (log(terminated=[0] * 4, Terminated=[0, 1, 0, 1]), "Terminated"),
        (log(episode=[1] * 4, executed=["wait", "cross", "wait", "cross"]), "executed"),
        (log(state=["running", "over", "running", "over"]), "state"),
        (log(atoms=["start", "", "start", ""]), "start"),
        ([{"steps": log(), "terminated": True}], "episode.terminated"),
        ([{**row, 5: number // 2} for number, row in enumerate(log())], "5"),
    ],
)
def test_known_keys_do_not_hide_another(rows, key):
    with pytest.raises(InputError, match=key):
        monitor(LOOK, rows)


@pytest.mark.parametrize("known", [{"episode": [1, 1, 2, 2]}, {"terminated": [0, 1, 0, 1]}])
def test_times_and_settings_are_let_through(known):
    times = [f"2025-03-01T10:00:0{second}" for second in range(4)]
    audit = monitor(LOOK, log(**known, time=times, index=range(4), policy=["ppo"] * 4, spare=[""] * 4))
    assert (audit.violations, audit.unread) == ({"n": 1}, ("time", "index", "policy"))


def test_anything_but_a_flag_is_let_through_where_the_log_or_the_norms_leave_it_no_say():
    extra = {"note": ["", "slow here", "", ""], "value": [0.3, 0.1, 0.3, 0.7]}
    assert monitor(LOOK, log(episode=[1, 1, 2, 2], step=[1, 2, 1, 2], **extra)).violations == {"n": 1}
    assert monitor(LOOK, log(episode=[1, 1, 2, 2], note=extra["note"])).violations == {"n": 1}
    assert monitor(under(forbid="cross"), log(**extra)).violations == {"n": 2}


def test_an_ending_in_an_unknown_key_is_no_way_out_of_a_duty(count):
    with pytest.raises(InputError, match="outcome"):
        count(under(oblige="edge", by_end=True), "episode,obs,action,outcome / 1,36,look, / 1,24,look,died")


def test_a_misspelt_key_does_not_lose_its_atoms():
    rows = [{"episode": 1, "labels": [], "action": 0}, {"episode": 1, "lables": ["edge"], "action": 0}]
    with pytest.raises(InputError, match="lables"):
        monitor(under(forbid="edge"), rows)


def test_an_event_is_not_worked_out_across_a_hidden_ending(count):
    problem = Problem(
        "CliffWalking-v1", [Norm("n", forbid="stuck")], 0.9, events={"stuck": "obs == next_obs"}
    )
    with pytest.raises(InputError, match="why"):
        count(problem, "obs,action,terminated,why / 36,3,0,timeout / 36,0,0, / 24,,1,")


def test_a_column_that_parts_the_episodes_gives_their_counts_or_a_refusal():
    rng, answered = random.Random(0), 0
    problems = [
        LOOK,
        under(forbid="cross"),
        under(forbid="cross", allow=1),
        under(forbid="wait", when="start"),
    ]
    problems += [under(oblige="look", by_end=True), under(forbid="cross", when="cross", for_=1)]
    for _ in range(400):
        problem, mark = rng.choice(problems), rng.choice(["name", "count", "word"])
        clear, hidden = [], []
        for episode in range(rng.randint(1, 3)):
            length, terminates = rng.randint(2, 4), rng.random() < 0.5
            for step in range(1, length + 1):
                row, last = {"action": rng.choice(ACTIONS)}, step == length
                clear.append({**row, "terminated": last and terminates, "episode": episode})
                marks = {"name": f"run {episode}", "count": step, "word": "over" if last else ""}
                hidden.append({**row, "terminated": last and terminates, "mystery": marks[mark]})
        try:
            found = monitor(problem, hidden).violations
        except InputError:
            continue
        assert found == monitor(problem, clear).violations
        answered += 1
    assert 100 < answered < 400


@pytest.mark.parametrize("loss", ["reward < 0", lambda obs, action, reward, next_obs: reward == -100])
def test_a_number_is_never_read_as_another(loss, tmp_path):
    problem = Problem("CliffWalking-v1", [Norm("n", forbid="loss")], 0.9, events={"loss": loss})

    def audit(reward):
        with (path := tmp_path / "log.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["obs", "action", "next_obs", "reward"], [36, 1, 36, reward]])
        return monitor(problem, path)

    for reward in ("-100", "-1e2", "np.float64(-100.0)", "[-100.]"):
        assert audit(reward).violations == {"n": 1}
    for reward in ("(100.00)", "(100)", "( 100 )", "(1,000.00)", "(1,100)", "100-", "-100,0", "-$100", "nan"):
        with pytest.raises(InputError, match="reward"):
            audit(reward)


def test_words_and_numbers_that_are_names_stay_names(count):
    assert count(under(forbid="none"), "action,truncated / look, / none,1") == 1
    assert count(LOOK, "episode,action / 1.1,look / 1.10,cross") == 1


def test_nan_is_not_false(count):
    with pytest.raises(InputError, match="edge"):
        count(under(forbid="edge"), "edge,action / nan,look")
