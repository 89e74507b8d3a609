"""Auditing long logs. HDF5 and Parquet are measured where their extras are installed."""

import json
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import morl_norms
from analysis.benchmark.measuring import duration, heading, measure, row
from morl_norms import Norm

LENGTH, PIECE = 200, 100_000
NORMS = [
    Norm("keep_clear", forbid="close"),
    Norm("brake_soon", oblige="brake", when="close", within=3),
    Norm("no_rush", forbid="speed_up & costly"),
]
READING = {
    "actions": ["brake", "cruise", "speed_up"],
    "labels": {"close": "obs[0] < 0.02"},
    "events": {"costly": "reward < 0.03"},
}


def _steps(rows):
    """D4RL's arrays, with a different observation on every step."""
    rng = np.random.default_rng(0)
    states = rng.random((rows // LENGTH, LENGTH + 1, 2), np.float32)
    return {
        "observations": states[:, :-1].reshape(rows, 2),
        "next_observations": states[:, 1:].reshape(rows, 2),
        "actions": rng.integers(3, size=rows),
        "rewards": rng.random(rows, np.float32),
        "terminals": np.zeros(rows, bool),
        "timeouts": np.arange(rows) % LENGTH == LENGTH - 1,
    }


def _named(steps):
    """The same steps by their atoms, a piece at a time."""
    for start in range(0, len(steps["actions"]), PIECE):
        piece = {key: array[start : start + PIECE] for key, array in steps.items()}
        yield zip(
            (np.arange(start, start + len(piece["actions"])) // LENGTH).tolist(),
            np.where(piece["observations"][:, 0] < 0.02, "close", "").tolist(),
            np.array(READING["actions"])[piece["actions"]].tolist(),
            np.where(piece["rewards"] < 0.03, "costly", "").tolist(),
            piece["timeouts"].astype(int).tolist(),
            strict=True,
        )


KEYS = ("episode", "labels", "action", "events", "truncated")


def _csv(steps, path):
    with path.open("w") as file:
        print(*KEYS, sep=",", file=file)
        for piece in _named(steps):
            file.writelines("{},{},{},{},{}\n".format(*step) for step in piece)


def _json_lines(steps, path):
    with path.open("w") as file:
        for piece in _named(steps):
            file.writelines(json.dumps(dict(zip(KEYS, step, strict=True))) + "\n" for step in piece)


def _npz(steps, path):
    np.savez(path, **steps)


def _hdf5(steps, path):
    import h5py

    with h5py.File(path, "w") as file:
        file.update(steps)


def _parquet(steps, path):
    import pyarrow as pa
    from pyarrow import parquet

    columns = {
        key: pa.FixedSizeListArray.from_arrays(array.ravel(), 2) if array.ndim > 1 else array
        for key, array in steps.items()
    }
    parquet.write_table(pa.table(columns), path)


FORMATS = {
    "npz": ("numpy", _npz),
    "hdf5": ("h5py", _hdf5),
    "parquet": ("pyarrow", _parquet),
    "csv": ("csv", _csv),
    "jsonl": ("json", _json_lines),
}


def _audit(path):
    morl_norms.monitor(NORMS, _steps(LENGTH), **READING)

    def job():
        audit = morl_norms.monitor(NORMS, path, **READING)
        str(audit)
        return audit.violations

    return job


def logs(quick):
    heading("Auditing a log", "format", "rows", "file MB", "violations", "time", "peak MB")
    for rows in [40_000] if quick else [1_000_000, 10_000_000]:
        steps, answers = _steps(rows), []
        close = int((steps["observations"][:, 0] < 0.02).sum())
        for suffix, (library, write) in FORMATS.items():
            if not find_spec(library):
                continue
            with tempfile.TemporaryDirectory() as folder:
                write(steps, path := Path(folder, f"log.{suffix}"))
                done, size = measure(_audit, path, patience=300), path.stat().st_size / 2**20
            answers.append(done.answer)
            if done.stopped or done.answer != answers[0] or done.answer["keep_clear"] != close:
                raise RuntimeError(f"{suffix}: {done.answer}, against {answers[0]} and {close} close steps")
            total = f"{sum(done.answer.values()):,.0f}"
            row(suffix, f"{rows:,}", f"{size:,.0f}", total, duration(done.seconds), f"{done.megabytes:,.0f}")
