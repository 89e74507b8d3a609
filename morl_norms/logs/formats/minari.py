"""Minari's datasets. An episode becomes a row for its reset, and then one for each step."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from morl_norms.errors import InputError
from morl_norms.logs.columns import Cells, joined
from morl_norms.logs.formats import batch
from morl_norms.logs.formats.arrays import flattened
from morl_norms.logs.formats.batch import Batch, library, reading
from morl_norms.logs.places import Places

_OF_STEPS = ("actions", "rewards", "terminations", "truncations")
_OF_STATES = ("observations", "infos")


def data_folder(path: Path) -> Path | None:
    """Where a dataset's files are, given its folder, that one's ``data``, or its HDF5 file."""
    folders = [path.parent] if path.name == "main_data.hdf5" else [path / "data", path]
    return next((folder for folder in folders if (folder / "metadata.json").is_file()), None)


def from_folder(folder: Path) -> Iterator[Batch]:
    minari = library("minari", "minari")
    with reading("a Minari dataset", KeyError, AssertionError, ImportError):
        about = minari.dataset.minari_storage.MinariStorage.read_raw_metadata(folder)
        if not {"observation_space", "action_space"} <= about.keys():
            raise InputError(
                "its metadata lacks the spaces, so Minari would run the environment that it names. If you "
                "trust it, give minari.load_dataset(...) in Python"
            )
        yield from from_dataset(minari.MinariDataset(folder))


def from_dataset(dataset: Any) -> Iterator[Batch]:
    waiting: list[Batch] = []
    rows = size = 0
    for episode in dataset.iterate_episodes():
        places = Places.of("episode", episode.id, np.arange(len(episode.rewards) + 1))
        columns = _columns(episode, len(places))
        waiting.append(Batch(columns, places))
        rows, size = rows + len(places), size + sum(each.values.nbytes for each in columns.values())
        if rows >= batch.ROWS or size >= batch.BYTES:
            yield _joined(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield _joined(waiting)


def _columns(episode: Any, length: int) -> dict[str, Cells]:
    columns = {"episode": Cells(np.array([episode.id], np.int64), np.zeros(length, np.intp))}
    for names, skipped in ((_OF_STATES, 0), (_OF_STEPS, 1)):
        for key, array in flattened({name: _by_key(getattr(episode, name)) for name in names}).items():
            if len(array) != length - skipped:
                raise InputError(
                    f"episode {episode.id} has {length - 1} steps, so {key} needs {length - skipped} "
                    f"entries, but it has {len(array)}"
                )
            cells = Cells.of(array)
            if cells.values.dtype == object:  # HDF5 gives the texts in infos as bytes
                cells = Cells.of([each.decode() if isinstance(each, bytes) else each for each in array])
            columns[key] = cells.take(np.arange(length) - skipped)
    return columns


def _by_key(value: Any) -> Any:
    """Minari has a tuple of arrays for a ``Tuple`` space, and ``None`` where no infos were recorded."""
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        return {key: _by_key(part) for key, part in value.items()}
    return {} if value is None else value


def _joined(episodes: list[Batch]) -> Batch:
    keys = dict.fromkeys(key for each in episodes for key in each.columns)
    return Batch(
        {key: joined([each.column(key) for each in episodes]) for key in keys},
        Places("episode", np.concatenate([each.places.numbers for each in episodes])),
    )
