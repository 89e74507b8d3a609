"""The states of the base environment as a learner knows them, and their form in a file."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.environment.observations import key_of
from morl_norms.learning.saved import archive
from morl_norms.planning.model import Mask
from morl_norms.sources.table import BaseTable


@dataclass(frozen=True, eq=False)
class States:
    """A state is a key with its labels and allowed actions, since a key can be seen with several."""

    keys: Sequence[Any] | NDArray[Any]
    """The observation, or what the problem's ``state`` makes of it."""
    labels: Mapping[str, Mask]
    allowed: Mask
    """Of shape (states, actions). Nothing is allowed where the episode has terminated."""

    @classmethod
    def of(cls, table: BaseTable, n_actions: int) -> States:
        allowed = np.zeros((table.n_states, n_actions), np.bool_)
        allowed[np.repeat(np.arange(table.n_states), np.diff(table.first_choice)), table.action] = True
        keys = np.arange(table.n_states) if table.observations is None else table.observations
        return cls(keys, table.labels, allowed)

    def __len__(self) -> int:
        return len(self.allowed)

    def take(self, rows: NDArray[Any]) -> States:
        keys = self.keys[rows] if isinstance(self.keys, np.ndarray) else [self.keys[i] for i in rows.tolist()]
        return States(keys, {name: at[rows] for name, at in self.labels.items()}, self.allowed[rows])

    def each_key(self) -> Iterator[Hashable]:
        """``key_of`` each, by columns where there is an array, since there may be millions."""
        keys = self.keys
        if isinstance(keys, np.ndarray) and keys.ndim > 1 and keys.size and keys.dtype != object:
            return zip(*keys.reshape(len(keys), -1).T.tolist(), strict=True)
        return map(key_of, keys)

    def packed(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Entries for an archive's header, and arrays."""
        header = {"keys": list(self.each_key()), "labels": list(self.labels)}
        return header, {"labels": stacked(self.labels, len(self)), "allowed": self.allowed}

    @classmethod
    def unpacked(cls, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> States:
        allowed = arrays["allowed"]
        keys = [key_of(key) for key in header["keys"]]
        labels = unstacked(header["labels"], arrays["labels"], len(keys))
        return cls(keys, labels, archive.checked(allowed, np.bool_, (len(keys), allowed.shape[1])))


def stacked(atoms: Mapping[str, Mask], size: int) -> Mask:
    return np.array(list(atoms.values()), np.bool_).reshape(len(atoms), size)


def unstacked(names: list[str], array: NDArray[Any], size: int) -> dict[str, Mask]:
    return dict(zip(names, archive.checked(array, np.bool_, (len(names), size)), strict=True))
