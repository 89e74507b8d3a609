"""Which differences between two inventories of an environment are edits, and which are only its state."""

import io
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from morl_norms.changes.fingerprint import Inventory, differences
from morl_norms.environment.making import Env, core, declared, layers
from morl_norms.errors import InputError

Places = Mapping[str, str]
_MOVES = 200


def random_action(env: Env) -> Any:
    masks = declared(env, "action_masks")
    return env.action_space.sample(np.asarray(masks(), np.int8)) if masks else env.action_space.sample()


def steady(
    env: Env, suspects: set[str], before: Places, read: Callable[[Env], Places]
) -> tuple[set[str], int]:
    """Those of the ``suspects`` that a random walk leaves as they were ``before``, and its length."""
    env.action_space.seed(0)
    ended = True
    for moves in range(_MOVES):
        if moves < 20 or moves % 20 == 1:  # an inventory takes far longer than a step
            now = read(env)
            suspects = {place for place in suspects if now.get(place) == before.get(place)}
        if not suspects:
            return suspects, moves
        if ended:
            ended, _ = False, env.reset(seed=moves)
        else:
            ended = any(env.step(random_action(env))[2:4])
    return suspects, _MOVES


def in_words(places: set[str]) -> str:
    return min(places, key=lambda place: (-place.count("."), place)).rstrip("?")


def pickled(thing: Any) -> bytes:
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.fast = True  # so that it does not matter which equal items are one object
    pickler.dump(thing)
    return buffer.getvalue()


class _InProcess(Inventory):
    """Of an environment that may be in mid-episode. It is taken often, and compared only in this process."""

    running = (*Inventory.running, "reset", "tabular_model")

    def text(self, text: str) -> Any:
        return text

    def named_files(self, function: Any, syntax: Any) -> Any:
        return ()

    def bulk(self, container: Any) -> bytes:
        return pickled(container)


def _places(env: Env) -> Places:
    return _InProcess({type(each).__name__: each for each in layers(env) if core(each) is each}).places


class Settings:
    """What an environment's table rests on. ``walked`` is a copy that has been stepped."""

    def __init__(self, env: Env, walked: Env) -> None:
        self._env, self._then = env, _places(env)
        after = _places(walked)
        self._state = {place for place in {*after, *self._then} if after.get(place) != self._then.get(place)}

    def check(self, probed: Callable[[Callable[[Env], Any]], Any]) -> None:
        """``probed`` runs a function on a copy of the environment."""
        if suspects := differences(self._then, _places(self._env)) - self._state:
            edits, _ = probed(lambda env: steady(env, suspects, _places(env), _places))
            self._state |= suspects - edits
            if edits:
                raise InputError(
                    f"{in_words(edits)} was changed after the problem read its table; make a new Problem"
                )
