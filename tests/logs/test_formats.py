"""The formats that need no extra, the names of columns, and audits without an environment."""

import csv
import json
import os
import sys
import threading

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

from morl_norms import InputError, Norm, Problem, load, monitor
from morl_norms.result import plain
from tests.logs.oven import AHEAD, NORMS, Oven, assert_as_live, d4rl, live, lived, oven, reading, records
from tests.test_docs import blocks

CROSSING = [Norm("n", forbid="cross", when="red")]
NAMES = {"labels": ["red"], "actions": ["wait", "cross"]}


def without(arrays, key):
    return {name: array for name, array in arrays.items() if name != key}


def audited(text, tmp_path, **options):
    (path := tmp_path / "log.csv").write_text(text, encoding="utf-8")
    return monitor(CROSSING, path, **NAMES, **options)


def test_a_dictionary_of_arrays(batches):
    arrays = d4rl(lived())
    assert_as_live(arrays)
    infos = {"heat": arrays.pop("infos/heat"), "door": {"gap": arrays.pop("infos/door/gap")}}
    assert_as_live({key: list(array) for key, array in arrays.items()} | {"infos": infos})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(save, batches, tmp_path):
    arrays = d4rl(lived())
    arrays["observations"] = np.asfortranarray(arrays["observations"])
    save(path := tmp_path / "a.npz", **arrays, seed=3)
    assert_as_live(path)
    with np.load(path) as opened:
        assert_as_live(opened)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_text(suffix, batches, tmp_path):
    rows = plain(records(lived()))
    with (path := tmp_path / f"a.{suffix}").open("w", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([rows[0], *([row[key] for key in rows[0]] for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    assert_as_live(path)


def test_interleaved_episodes(batches):
    assert_as_live(sorted(records(lived()), key=lambda row: row["step"]))


def test_what_first_appears_in_a_later_batch_is_read(batches):
    rows = [{"action": "cross", "labels": []}] * 20 + [{"action": "cross", "red": True, "truncated": True}]
    assert [each.step for each in monitor(CROSSING, rows, **NAMES).findings] == [21]
    with pytest.raises(InputError, match="lables"):
        monitor(CROSSING, [*rows, {"action": "cross", "lables": ["red"]}], **NAMES)


def test_d4rl_without_next_observations(batches):
    steps = lived(ahead=False)
    arrays = without(d4rl(steps), "next_observations")
    with pytest.raises(InputError, match=r"final state, which the log lacks.*--columns truncated=terminals"):
        monitor(oven(ahead=False), arrays)
    # As cut short, an episode counts all but its final letter.
    audit = monitor(oven(ahead=False), arrays, columns={"truncated": "terminals"})
    cut = [row | {"terminated": False, "truncated": row["terminated"]} for row in records(steps)]
    expected = monitor(oven(ahead=False), cut)
    assert [each.violations for each in audit.episodes] == [each.violations for each in expected.episodes]
    assert audit.violations["cool"] == sum(step["obs"][0] > 1 for step in steps)
    with pytest.raises(InputError, match="next_obs"):
        monitor(oven(), arrays, columns={"truncated": "terminals"})


def test_columns_say_what_other_names_mean(batches):
    arrays = d4rl(lived())
    position = arrays.pop("observations")
    arrays |= {"pos_0": position[:, 0], "pos_1": position[:, 1], "game_over": arrays.pop("terminals")}
    arrays["costs"] = arrays.pop("infos/heat")
    assert_as_live(arrays, columns={"obs": "pos", "terminated": "game_over", "info.heat": "costs"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"light": "red"}, "unknown field or atom 'light'"),
        ({"red": "ligth"}, "did you mean 'light'"),
        ({"red": "light", "terminated": "light"}, "two meanings"),
        ("red=light", "must be a dictionary"),
    ],
)
def test_bad_columns(columns, message, tmp_path):
    assert not audited("light,action\n1,cross", tmp_path, columns={"red": "light"}).ok
    with pytest.raises(InputError, match=message):
        audited("light,action\n1,cross", tmp_path, columns=columns)


def test_norms_and_atoms_are_enough():
    assert_as_live(d4rl(lived()), NORMS + AHEAD, **reading(gust="next_obs[1] > obs[1]"))


def test_rules_that_read_no_observation_need_none(batches):
    rules = {"labels": {"open": "info.door.gap > 0.5"}, "events": {"loss": "reward < 0"}}
    problem = Problem(Oven, [Norm("n", forbid="open & loss"), Norm("m", forbid="open")], 0.9, **rules)
    steps = live(problem)
    rows = [without(without(row, "obs"), "next_obs") for row in records(steps)]
    with pytest.raises(InputError, match="reset_info"):
        monitor(problem, rows)
    rows = [row | {"reset_info": {"door": {"gap": 0}}} if row["step"] == 1 else row for row in rows]
    assert all(assert_as_live(rows, problem, steps).violations.values())
    with pytest.raises(InputError, match="reward, which the log lacks"):
        monitor(problem, [without(row, "reward") for row in rows])


def test_observations_that_are_dictionaries(batches):
    def split(obs):
        return {"heat": obs[..., :1], "draught": obs[..., 1:]}

    space = spaces.Dict({name: spaces.Box(-9, 9, (1,)) for name in ("heat", "draught")})
    norms = [Norm("cool", forbid="hot"), Norm("rise", cost="max(0, next_obs.heat - obs.heat)")]
    problem = Problem(
        lambda: TransformObservation(Oven(), split, space), norms, 0.9, labels={"hot": "obs.heat > 1"}
    )
    steps, arrays = live(problem), d4rl(lived())
    assert_as_live(records(steps), problem, steps)
    arrays |= {key: split(arrays[key]) for key in ("observations", "next_observations")}
    assert all(assert_as_live(arrays, problem, steps).violations.values())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(batches, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    text = "".join(json.dumps(row) + "\n" for row in plain(records(lived())))
    threading.Thread(target=pipe.write_text, args=(text,), daemon=True).start()
    assert_as_live(pipe)


def test_vectors_without_an_environment():
    norms = [Norm("n", cost="abs(reward[1])")]
    assert monitor(norms, {"rewards": np.array([[1, -2], [1, -3]])}).violations == {"n": 5}
    assert monitor(norms, {"reward_0": [1], "reward_1": [-2]}).violations == {"n": 2}
    with pytest.raises(InputError, match="not numbered 0, 1, 2"):
        monitor([Norm("n", cost="obs[1]")], {"obs_1": [1], "obs_2": [2]})


def test_a_very_long_cell_and_semicolons_in_a_quoted_header(tmp_path):
    text = f'labels,action,terminated,"a;b;c;d;e"\nred,cross,0,{"x" * 500_000}\n,cross,0,\n'
    assert audited(text, tmp_path).violations == {"n": 1}


@pytest.mark.parametrize("title", ["Crossings in May", "Crossings in May,", "Crossings, May 2025"])
def test_a_title_row_is_named(title, tmp_path):
    with pytest.raises(InputError, match="If the first line is a title"):
        audited(f"{title}\nlabels,action\nred,cross\n", tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", r"workbook \(\.xlsx\); save the sheet as CSV"),
        ("a.npz", "cannot read it as npz"),
        ("a.bin", "not UTF-8"),
        ("a.hdf5", 'needs the extra "hdf5"'),
        ("a.parquet", 'needs the extra "parquet"'),
    ],
)
def test_a_file_that_cannot_be_read_says_why(name, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (path := tmp_path / name).write_bytes(b"PK\x03\x04\xff\xfe")
    with pytest.raises(InputError, match=message):
        monitor(CROSSING, path, **NAMES)


def test_bad_arrays(tmp_path):
    with pytest.raises(InputError, match="'red' has 2 and 'action' has 1"):
        monitor(CROSSING, {"red": [0, 1], "action": [1]}, **NAMES)
    np.savez(path := tmp_path / "a.npz", labels=np.array([{"red"}]), action=[1])
    with pytest.raises(InputError, match="pickled"):
        monitor(CROSSING, path, **NAMES)


def test_the_log_in_the_manual(tmp_path):
    (log := tmp_path / "a.csv").write_text(blocks("reference/logs.md", "csv")[0])
    assert monitor(load("pacifist"), log).violations == {"negotiate": 1, "avoid_danger": 1}
