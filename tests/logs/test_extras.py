"""Logs that h5py, pyarrow, pandas and Minari wrote, against the live product. ``.ci/logs`` installs those."""

import numpy as np
import pytest

from morl_norms import InputError, Norm, Problem, load, monitor
from tests.logs.oven import ACTIONS, Oven, assert_as_live, d4rl, live, lived, oven, reading, records, replayed
from tests.logs.test_audit import lived as lived_in


def hdf5(path, arrays):
    """As D4RL's files are: compressed, with groups, and with the policy under ``metadata``."""
    with pytest.importorskip("h5py").File(path, "w") as file:
        for key, array in arrays.items():
            file.create_dataset(key, data=array, compression="gzip")
        file["metadata/algorithm"] = "SAC"
        file["metadata/policy/fc0/weight"] = np.ones((5, 2))
    return path


def test_hdf5(batches, tmp_path):
    assert_as_live(hdf5(tmp_path / "a.hdf5", d4rl(lived())))


def test_hdf5_with_a_last_axis_of_one_and_flags_as_numbers(batches, tmp_path):
    arrays = d4rl(lived())
    arrays |= {key: arrays[key].astype(np.float32) for key in ("terminals", "timeouts")}
    assert_as_live(hdf5(tmp_path / "a.h5", {key: a.reshape(len(a), -1) for key, a in arrays.items()}))


def test_hdf5_without_next_observations(batches, tmp_path):
    norms = [Norm("hot_fire", forbid="fire", when="hot"), Norm("heat", cost="info.heat")]
    problem = Problem(Oven, norms, 0.9, **reading())
    arrays = d4rl(steps := live(problem))
    del arrays["next_observations"]
    path = hdf5(tmp_path / "a.hdf5", arrays)
    with pytest.raises(InputError, match="final state"):
        monitor(problem, path)
    assert_as_live(path, problem, steps, columns={"truncated": "terminals"})
    # Norms that read no label need no final state.
    problem = Problem(Oven, [Norm("n", oblige="vent", when="loss", within=3)], 0.9, **reading())
    assert_as_live(path, problem, live(problem))


def test_hdf5_with_names(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["labels"], file["action"] = ["", "grün"], np.array(["fire", "fire"], "S")
    audit = monitor([Norm("n", forbid='fire & "grün"')], path, labels=["grün"], actions=ACTIONS)
    assert [each.step for each in audit.findings] == [2]


def test_parquet_and_arrow(batches, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.Table.from_pylist(records(lived()))
    parquet.write_table(table, path := tmp_path / "a.parquet", row_group_size=10)
    assert_as_live(path)
    assert_as_live(table)


def test_a_null_cost_is_refused(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"info": [{"heat": 1.0}, {"heat": None}]}), path := tmp_path / "a.pq")
    with pytest.raises(InputError, match="index 1: norm 'n': `cost`"):
        monitor([Norm("n", cost="info.heat")], path)


def test_data_frames(batches, tmp_path):
    pandas = pytest.importorskip("pandas")
    rows = [row | {"action": ACTIONS[row["action"]]} for row in records(lived())]
    frame = pandas.DataFrame(rows)
    assert_as_live(frame)
    assert_as_live(frame.set_index(["episode", "step"]))
    flat = pandas.json_normalize(rows).astype(
        {"action": "category", "step": "Int64", "terminated": "boolean"}
    )
    flat["time"] = pandas.date_range("2025-01-01", periods=len(flat), freq="s", tz="UTC")
    assert assert_as_live(flat).unread == ("time",)
    flat.sort_values(["step", "episode"]).to_parquet(path := tmp_path / "a.parquet")
    assert_as_live(path)


def test_what_pandas_reads_from_a_csv_file_is_that_log(tmp_path):
    pandas = pytest.importorskip("pandas")
    text = "episode,labels,action,terminated\n1,at_home,east,\n1,at_danger attack,fight,\n1,at_market,,1\n"
    (path := tmp_path / "a.csv").write_text(text)
    expected = monitor(load("pacifist"), path).episodes
    for options in ({}, {"dtype_backend": "numpy_nullable"}, {"dtype_backend": "pyarrow"}):
        assert monitor(load("pacifist"), pandas.read_csv(path, **options)).episodes == expected
    pandas.read_csv(path).to_csv(path)
    assert monitor(load("pacifist"), path).episodes == expected


@pytest.fixture
def collected(tmp_path, monkeypatch):
    """Takes the same steps inside Minari's collector, and gives the dataset and its folder."""
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def collect(env, steps, **options):
        replayed(collector := minari.DataCollector(env, **options), steps)
        return collector.create_dataset("test/log-v0"), tmp_path / "test" / "log-v0"

    return collect


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_minari(data_format, collected, batches):
    dataset, folder = collected(Oven(), lived(), record_infos=True, data_format=data_format)
    for log in (dataset, folder, folder / "data"):
        audit = assert_as_live(log)
    assert {each.ending for each in audit.episodes} == {"terminated", "truncated"}
    last = audit.findings[-1]
    assert last.place == f"episode {last.episode}, entry {last.step}"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_without_infos_has_no_costs(collected):
    _, folder = collected(Oven(), lived())
    with pytest.raises(InputError, match=r"episode 0, entry 1: .*`cost`.*which the log lacks"):
        monitor(oven(), folder)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_of_a_discrete_environment(collected):
    gym = pytest.importorskip("gymnasium")
    steps, expected = lived_in("lake")
    problem = load("lake")
    _, folder = collected(gym.make(problem.env.spec), steps)
    assert [(f.episode, f.step, f.norm, f.count) for f in monitor(problem, folder).findings] == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_with_tuples_for_observations(collected):
    gym = pytest.importorskip("gymnasium")
    env, steps, hits = gym.make("Blackjack-v1"), [], 0
    for episode in range(8):
        (obs, _), over, number = env.reset(seed=episode), False, 0
        while not over:
            hits, number = hits + (obs[0] > 16), number + 1
            obs, _, over, _, _ = env.step(1)
            steps.append({"episode": episode, "step": number, "action": 1})
    norms, names = [Norm("n", forbid="hit & high")], {"labels": {"high": "obs[0] > 16"}}
    names["actions"] = ["stick", "hit"]
    _, folder = collected(env, steps)
    assert hits
    assert monitor(Problem("Blackjack-v1", norms, 1.0, **names), folder).violations == {"n": hits}
    assert monitor(norms, folder, **names).violations == {"n": hits}


@pytest.mark.parametrize(("name", "library"), [("a.hdf5", "h5py"), ("a.parquet", "pyarrow")])
def test_a_damaged_file(name, library, tmp_path):
    pytest.importorskip(library)
    (path := tmp_path / name).write_text("obs,action\n0,1\n")
    with pytest.raises(InputError, match="cannot read it as"):
        monitor(oven(), path)
