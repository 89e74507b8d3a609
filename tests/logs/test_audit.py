"""A log gives what the live product gave, however it is written down."""

import csv
import json
import random
from contextlib import closing, suppress
from functools import cache

import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, load, make, monitor
from morl_norms.result import plain

LAKE = {"labels": {"hole": [5, 7, 11, 12], "goal": [15]}, "actions": ["left", "down", "right", "up"]}


@cache
def problem(name):
    if name == "pole":
        return Problem(
            "CartPole-v1",
            [Norm("upright", forbid="tilted"), Norm("calm", forbid="faster & push", when="tilted", for_=2)],
            0.9,
            labels={"tilted": "abs(obs[2]) > 0.1"},
            events={"faster": "abs(next_obs[1]) > abs(obs[1]) and reward > 0"},
            actions=["pull", "push"],
        )
    if name == "slippery":
        norms = [
            Norm("no_hole", forbid="hole"),
            Norm("arrive", oblige="goal", by_end=True),
            Norm("no_repeat", forbid="up", when="up", for_=2, allow=1),
            Norm("stuck", violation="F(stayed & X stayed)"),
        ]
        return Problem("FrozenLake-v1", norms, 0.9, events={"stayed": "obs == next_obs"}, horizon=8, **LAKE)
    return load(name)


@cache
def lived(name):
    """Random steps of the live product, with all that could be logged; and its violations."""
    rng, steps, violations = random.Random(0), [], []
    observer = problem(name).observer
    with closing(make(problem(name))) as env:
        for episode in range(6):
            joined, info = env.reset(seed=episode)
            for number in range(1, 61):
                step = {
                    "episode": episode,
                    "joined": joined,
                    "labels": sorted(env.episode.labels),
                    "before": info,
                }
                step["obs"] = env.layout.split(joined)[0]
                step["action"] = rng.choice(np.flatnonzero(env.action_masks()).tolist())
                joined, reward, terminated, truncated, info = env.step(step["action"])
                step |= {"next_obs": env.layout.split(joined)[0], "reward": reward[0], "info": info}
                _, events, _ = observer.step(
                    *(step[k] for k in ("obs", "action", "reward", "next_obs", "info"))
                )
                step |= {
                    "events": sorted(events),
                    "next_labels": sorted(env.episode.labels),
                    "next_joined": joined,
                }
                step |= {"terminated": terminated, "truncated": truncated or number == 60, "step": number}
                steps.append(step | {"name": observer.action_names[step["action"]]})
                violations += [(episode, number, *each) for each in info["violated"].items()]
                if terminated or truncated:
                    break
    return steps, violations


def pick(step, keys, **renamed):
    return {key: step[key] for key in keys.split()} | {new: step[old] for new, old in renamed.items()}


def over(step):
    return step["terminated"] or step["truncated"]


def transitions(step, atoms):
    first = {"reset_info": step["before"] if step["step"] == 1 else None}
    yield pick(step, "obs action reward next_obs terminated truncated info") | first


def after_resets(step, atoms):
    if step["step"] == 1:
        yield pick(step, "obs", info="before")
    yield pick(step, "action reward terminated truncated info", obs="next_obs")


def of_the_product(step, atoms):
    for row in transitions(step, atoms):
        yield row | pick(step, "episode", obs="joined", next_obs="next_joined")


def names(step, atoms):
    yield pick(step, "episode step labels events next_labels terminated", action="name")


def names_after_resets(step, atoms):
    if step["step"] == 1:
        yield pick(step, "labels")
    yield pick(step, "action events truncated", labels="next_labels") | {"done": over(step)}


def letters(step, atoms):
    yield {"atoms": [*step["labels"], step["name"], *step["events"]]} | pick(step, "episode")
    if step["terminated"]:
        yield {"atoms": step["next_labels"], "terminated": True} | pick(step, "episode")


def columns(step, atoms):
    holding = step["labels"] + step["events"]
    yield {atom: int(atom in holding) for atom in atoms} | pick(step, "step terminated", action="name")
    if step["terminated"]:
        yield {atom: int(atom in step["next_labels"]) for atom in atoms}


FORMS = [transitions, after_resets, of_the_product, names, names_after_resets, letters, columns]


def logged(name, form):
    return [row for step in lived(name)[0] for row in form(step, problem(name).observer.atoms)]


def as_json_lines(rows, path):
    lines = (
        json.dumps(row, default=lambda x: sorted(x) if isinstance(x, frozenset) else plain(x)) for row in rows
    )
    path.write_text("\n".join(lines))
    return path


def as_csv(rows, path):
    with path.open("w", newline="") as file, np.printoptions(floatmode="unique"):
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "name", ["slippery", "pole", "dilemma", "pacifist-risky", "office", "boat-race", "lake"]
)
def test_a_log_counts_what_the_live_product_did(name, form, tmp_path):
    rows, expected = logged(name, form), lived(name)[1]
    assert expected
    for log in (rows, as_json_lines(rows, tmp_path / "a.jsonl"), as_csv(rows, tmp_path / "a.csv")):
        audit = monitor(problem(name), log)
        order = [episode.episode for episode in audit.episodes]
        assert [(order.index(f.episode), f.step, f.norm, f.count) for f in audit.findings] == expected


def test_episodes_may_be_interleaved_or_written_one_to_a_line():
    rows = logged("slippery", names)
    expected = monitor(problem("slippery"), rows).episodes
    assert monitor(problem("slippery"), sorted(rows, key=lambda row: row["step"])).episodes == expected
    whole = [{"steps": [row for row in rows if row["episode"] == episode]} for episode in range(6)]
    assert monitor(problem("slippery"), whole).episodes == expected


def checked(text, tmp_path, name="slippery", **options):
    (path := tmp_path / "café log.txt").write_bytes(text.encode())
    return monitor(problem(name), path, **options)


@pytest.mark.parametrize(
    ("flags", "ending", "counts", "pending"),
    [
        ("true,false", "terminated", [1, 1, 0, 0], ()),
        ("true,true", "terminated", [1, 1, 0, 0], ()),
        ("false,true", "truncated", [0, 0, 0, 0], ("arrive",)),
        ("false,", "unmarked", [0, 0, 0, 0], ("arrive",)),
    ],
)
def test_only_termination_reads_the_final_letter(flags, ending, counts, pending, tmp_path):
    audit = checked(f"obs,action,next_obs,terminated,truncated\n0,down,4,,\n4,right,5,{flags}", tmp_path)
    assert (audit.episodes[0].ending, audit.episodes[0].pending) == (ending, pending)
    assert (list(audit.violations.values()), audit.ok) == (counts, not any(counts))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffObs; Action ;Next State;Terminated\r\n0;down;4;FALSE\r\n;;;\r\n4.0; 2 ;5;TRUE \r\n\r\n",
        '# exported today\nsep=,\n#,obs,action,note,terminated\n0,0,down,"a, b",0\n1,4,right,,1\n2,5,,,0\n',
        "t\tlabels\taction\tstayed\tterminal\tfinal_labels\n1\t\tdown\tno\tno\t\n2\t\tright\tno\tyes\thole\n",
        '[\n {"obs": 0, "action": 1},\n {"obs": 4, "action": 2},\n {"obs": 5, "terminated": true}\n]',
        '{"atoms": "start down"}\n\n{"atoms": "right", "terminated": 1}\n'
        '{"atoms": {"hole": true, "goal": false}}',
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    assert [(f.step, f.norm) for f in checked(text, tmp_path).findings] == [(2, "no_hole"), (2, "arrive")]


def test_states_alone_will_do_where_no_action_is_read(tmp_path):
    assert checked("obs,terminated\n0,0\n18,0\n19,1\n0,0\n1,0", tmp_path, "lake").violations == {"no_hole": 1}


def test_observations_may_have_a_column_for_each_entry(tmp_path):
    header = ",".join(f"{field}_{index}" for field in ("obs", "next_obs") for index in range(4))
    audit = checked(f"{header},action,reward,truncated\n0,0,0.2,0,0,0,0.3,0,1,1,1", tmp_path, "pole")
    assert audit.violations == {"upright": 1, "calm": 0}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("lake", "", "no steps"),
        ("lake", "position,action\n3,1", "read 'hole', and the log does not say"),
        ("lake", "position,move\n3,1", "no key of the log is understood: 'position', 'move'"),
        ("lake", "labels\nhoel", "line 2: labels: unknown atom 'hoel'; did you mean 'hole'"),
        ("lake", "labels\nhole\n\nhole", "line 3 is empty"),
        ("lake", "obs,action,terminated\n18,2,1", "line 2: .* final state, which the log lacks"),
        ("lake", "obs,action,next_obs,done\n18,2,19,1", "line 2: 'done' does not say"),
        ("lake", "obs,action,next_obs,is_terminated\n18,2,19,1", "rename 'is_terminated'"),
        ("lake", "obs,action,next_obs\n18,2,19\n0,2,1", "line 3: .* not marked terminated"),
        ("lake", "obs,action,next_obs\n18,2,19", "line 2: 'no_hole' is violated if the episode terminated"),
        ("lake", "episode,step,obs\n1,5,0\n2,0,0", "line 2: episode 1 begins at step 5"),
        ("lake", "episode,obs\n1,0\nn/a,1\n1,2", "line 3: .*'n/a'"),
        ("lake", "step,obs\n0,0\n2,1", "line 3: step 2 follows step 0"),
        ("lake", "obs,action\n64,1", "line 2: 64 is no observation"),
        ("lake", "obs,action\n0,1\n,1", "line 3: the state in which this step is taken is not known"),
        ("lake", "obs,action\n0,4", "line 2: 4 is no action"),
        ("lake", "obs,action\n0,rihgt", "did you mean 'right'"),
        ("lake", "obs,action\n0,1\n1,\n2,1", "line 4: the row before it has no action"),
        ("lake", "obs,action\n0,1,2", "line 2: it has 3 cells"),
        ("lake", "obs,obs\n0,1", "'obs' is given twice"),
        ("lake", "hole\nmaybe", "hole must be true or false, got 'maybe'"),
        ("lake", '{"obs": 0}\n{"obs": ', "line 2, column 9: not valid JSON"),
        ("lake", "[" * 100_000, "line 1"),
        ("slippery", "labels,events,action\nhole,,\ngoal,,", "read 'up'"),
        ("slippery", "hole,goal,stayed,action,next_hole\n0,0,0,1,0", "needs 'next_goal' too"),
        (
            "slippery",
            "obs,action,next_obs\n" + "0,0,0\n" * 9,
            "line 9: .* horizon of 8 steps, but the log goes on",
        ),
        ("pole", "obs,action,next_obs\n[0 0 0 0],1,[0 1 0 0]", "reward, which the log lacks"),
        ("pole", "obs_0,obs_1,obs_2,obs_3,action\n,0,0,0,1", "line 2: .* is no observation"),
        ("office", "labels,action\n,up", "read 'coffee'"),
        ("office", "events\ncoffee\noffice\nplant", "line 3: .* task machine, but the log goes on"),
        ("pacifist", '{"action": 0, "info": {"labels": []}}', "reset_info"),
    ],
)
def test_what_would_be_a_guess_is_refused(name, text, message, tmp_path):
    with pytest.raises(InputError, match=f"café log.txt: .*{message}"):
        checked(text, tmp_path, name)


@pytest.mark.parametrize(
    "labels",
    [{"unlikely": "info.prob < 0.5"}, {"unlikely": lambda obs, info: info.get("prob", 1) < 0.5}],
)
def test_info_that_was_not_logged_is_not_taken_for_empty(labels):
    lake = Problem("FrozenLake-v1", [Norm("n", forbid="unlikely")], 0.9, labels=labels)
    step = {"obs": 4, "action": 2, "next_obs": 5, "terminated": True, "info.prob": 0.3}
    with pytest.raises(InputError, match=r"reset_info\['prob'\], which the log lacks"):
        monitor(lake, [step])
    assert monitor(lake, [step | {"reset_info.prob": 1}]).violations == {"n": 1}


def test_only_what_is_read_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("MORL_NORMS_MAX_LOG_BYTES", "10")
    for text in ('[{"obs": 0, "action": 1}]', "obs,note\n0,more than ten letters"):
        with pytest.raises(InputError, match="MORL_NORMS_MAX_LOG_BYTES"):
            checked(text, tmp_path, "lake")
    assert checked("obs,action\n0,1\n8,1\n", tmp_path, "lake").ok


def test_any_values_give_an_audit_or_an_input_error():
    rng, read = random.Random(0), 0
    junk = [None, "", "x", "hole", -1, 2, 0.5, 1e400, 10**30, True, [], [[1], 2], ["a", 1], {}, {"labels": 3}]
    junk += [{"action": [1]}, {"action": "x"}, {1: 2, "a": 3}, [None] * 4, np.zeros(4), float("nan"), [{}]]
    for _ in range(1500):
        name = rng.choice(["slippery", "pole", "pacifist-risky", "office"])
        form = rng.choice(FORMS)
        rows = [row for step in lived(name)[0][:4] for row in form(step, problem(name).observer.atoms)]
        row = rng.choice(rows)
        row[rng.choice([*row, "episode", "step", "steps", "obs_0", "info.a.b", "next_hole", "atoms", 3])] = (
            rng.choice(junk)
        )
        try:
            audit = monitor(problem(name), rows)
        except InputError:
            continue
        read += bool(json.dumps(audit.to_dict(), allow_nan=False))
    assert read > 150


def test_any_text_gives_an_audit_or_an_input_error(tmp_path):
    rng, read = random.Random(1), 0
    samples = [
        (name, write(logged(name, form)[:3], tmp_path / "sample").read_text())
        for name in ("slippery", "pole", "office")
        for form in FORMS
        for write in (as_csv, as_json_lines)
    ]
    for _ in range(600):
        name, text = rng.choice(samples)
        at = rng.randrange(len(text))
        text = (
            text[:at]
            + rng.choice([*"\"',;[]{}()\n\0 -.e9é\\", "", "9" * 5000])
            + text[at + rng.randrange(3) :]
        )
        with suppress(InputError):
            read += bool(checked(text, tmp_path, name).summary())
    assert read > 60


def test_a_number_typed_in_wide_digits_is_the_same_episode(tmp_path):
    rows = "episode,labels,action,terminated\n\uff11,at_home,east,\n1,at_market,,true\n"
    (log := tmp_path / "log.csv").write_text(rows, encoding="utf-8")
    assert [(each.episode, each.ending) for each in monitor(load("pacifist"), log).episodes] == [
        (1, "terminated")
    ]
