"""An audit's violations and episodes. There may be millions, so each is made when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from morl_norms.logs.grouping import Array
from morl_norms.logs.places import Places


@dataclass(frozen=True)
class Finding:
    """A violation in a log. Those of an episode's final state are charged to its last step."""

    episode: Any
    """The episode's name or number."""
    step: int
    """The log's own number for the step, or else its number in the episode, from 1."""
    place: str
    """Where it stands in the log, such as its line."""
    norm: str
    """The norm that was violated."""
    count: float
    """How much it counts."""
    letter: tuple[str, ...]
    """The labels, action and events of the step."""
    final_labels: tuple[str, ...] | None
    """The labels of the state in which the episode terminated, if this step is its last."""


@dataclass(frozen=True)
class CheckedEpisode:
    """The counts of one episode in a log."""

    episode: Any
    """The episode's name or number."""
    steps: int
    """How many steps it has."""
    ending: str
    """``terminated``, ``truncated``, or ``unmarked`` if the log just stops."""
    violations: dict[str, float]
    """Each norm's count."""
    discounted: dict[str, float]
    """Each norm's count at the problem's discount."""
    excused: dict[str, float]
    """The violations that did not count, as under a permission."""
    pending: tuple[str, ...]
    """The duties that stood when it was cut short, which are not violated."""


ENDINGS = ("terminated", "truncated", "unmarked")


class Listing[Item](Sequence[Item]):
    """Behaves as a tuple of ``item(index)``."""

    def __init__(self, length: int, item: Callable[[int], Item]) -> None:
        self._length, self._item = length, item

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return tuple(map(self._item, chosen)) if isinstance(chosen, range) else self._item(chosen)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Listing | tuple) and tuple(self) == tuple(other)

    def __add__(self, other: Sequence[Item]) -> tuple[Item, ...]:
        return (*self, *other)

    def __repr__(self) -> str:
        return repr(tuple(self))

    def tolist(self) -> list[Item]:
        return list(self)


@dataclass(frozen=True)
class Tables:
    """What ``Counter`` kept of a log, with the names that its numbers stand for."""

    norms: tuple[str, ...]
    atoms: tuple[str, ...]
    actions: tuple[str, ...]
    unit: str
    findings: Array
    episodes: Array
    """This, and the rest, have a row for each episode with steps."""
    names: Array
    first_numbers: Array
    endings: Array
    """Places in ``ENDINGS``."""
    pending: Array

    def finding(self, index: int) -> Finding:
        found, n = self.findings[index], len(self.atoms)
        bits, episode, action = np.unpackbits(found["atoms"]).tolist(), found["episode"], found["action"]
        labels, events, final = (tuple(compress(self.atoms, bits[at * n :])) for at in range(3))
        return Finding(
            self.names.item(episode),
            int(self.first_numbers[episode]) + int(found["step"]) - 1,
            Places(self.unit, self.findings["place"])[index],
            self.norms[found["norm"]],
            float(found["count"]),
            (*labels, *(self.actions[action : action + 1] if action >= 0 else ()), *events),
            final if bits[3 * n] else None,
        )

    def episode(self, index: int) -> CheckedEpisode:
        about = self.episodes[index]
        violations, discounted, excused = (
            dict(zip(self.norms, about[name].tolist(), strict=True))
            for name in ("violations", "discounted", "excused")
        )
        return CheckedEpisode(
            self.names.item(index),
            int(about["steps"]),
            ENDINGS[self.endings[index]],
            violations,
            discounted,
            excused,
            tuple(compress(self.norms, self.pending[index])),
        )
