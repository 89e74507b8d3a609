"""Follows an episode with the tables of an exported file: from steps to letters, and on to the monitors."""

import copy
from collections.abc import Hashable, Mapping
from typing import Any

from .keys import key_of
from .states import UnknownState

_SIGNATURES = {
    "labels": "(obs, info)",
    "events": "(obs, action, reward, next_obs, info)",
    "state": "(obs, info)",
}


def _names(given: Any) -> set[str]:
    if isinstance(given, Mapping):
        return {name for name, holds in given.items() if holds}
    return {given} if isinstance(given, str) else set(() if given is None else given)


class Episode:
    def __init__(
        self, header: Mapping[str, Any], arrays: Mapping[str, Any], functions: dict[str, Any]
    ) -> None:
        self._header, self._functions, letters = header, functions, header["letters"]
        for kind, function in functions.items():
            if (function is None) == (kind in letters["asks"]):
                wanted = f"{kind}=, a function {_SIGNATURES[kind]} that gives {letters['asks'].get(kind)}"
                raise ValueError(
                    f"this file needs {wanted}" if function is None else f"this file takes no {kind}="
                )
        self._circuit = [arrays[name].tolist() for name in ("stages", "roots", "nodes", "edges")]
        self._number = {key_of(key): number for number, key in enumerate(letters["keys"])}
        self._flags = {kind: arrays[f"listed_{kind}"] for kind in ("labels", "events")}
        self._moves = {tuple(move): row for row, move in enumerate(arrays["moves"].tolist())}
        self._running = False

    def begin(self, observation: Any, info: Mapping[str, Any]) -> None:
        self.monitors: tuple[int, ...] = (0,) * self._header["n_monitors"]
        self.steps, self._running = 0, False
        self._arrive(observation, info)
        self._running = True

    def step(
        self, action: Any, observation: Any, reward: Any, terminated: bool, info: Mapping[str, Any]
    ) -> None:
        self.require_running()
        header, letter, before, number = self._header, set(self.labels), self._own, self._number.get(self.key)
        self.steps, self._running = self.steps + 1, False
        if terminated or self.steps == header["horizon"]:
            return
        self._arrive(observation, info)
        carried_out = action
        if header["action_names"]:
            reported = info.get("action") if header["reports_action"] else None
            carried_out = action if reported is None else reported
            if isinstance(carried_out, str):
                carried_out = header["action_names"].index(carried_out) + header["first_action"]
            letter.add(header["action_names"][int(carried_out) - header["first_action"]])
        move = (number, int(action), self._number.get(self.key)) if self._moves else None
        letter |= self._atoms(
            "events", self._moves.get(move or ()), before, carried_out, reward, self._own, info
        )
        self.monitors = self._read([atom in letter for atom in header["atoms"]])
        self._running = True

    def require_running(self) -> None:
        if not self._running:
            raise ValueError("call reset(observation, info) at the start of each episode")

    def _arrive(self, observation: Any, info: Mapping[str, Any]) -> None:
        state, entry = self._functions["state"], self._header["own_entry"]
        self.observation = observation = copy.deepcopy(observation)
        self.key: Hashable = key_of(state(observation, info) if state else observation)
        self._own = observation[entry] if entry else observation
        self.labels = frozenset(self._atoms("labels", self._number.get(self.key), self._own, info))

    def _atoms(self, kind: str, row: int | None, *step: Any) -> set[str]:
        """From the file's table, from ``info`` (the last of ``step``), and from the user's function."""
        letters, info = self._header["letters"][kind], step[-1]
        if letters["listed"] and row is None:
            raise UnknownState(f"the file does not know the state {self.key}, or the step that led there")
        if letters["required"] and kind not in info:
            raise ValueError(f"info[{kind!r}] must say which of {letters['told']} hold")
        told = _names(info.get(kind)) if letters["reported"] else set()
        if self._functions[kind]:
            told |= _names(self._functions[kind](*step))
        listed = {name for index, name in enumerate(letters["listed"]) if self._flags[kind][index, row]}
        return listed | told.intersection(letters["told"])

    def _read(self, letter: list[bool]) -> tuple[int, ...]:
        """The monitors' next states. Each walks a decision diagram, and may test what earlier ones found."""
        stages, roots, nodes, edges = self._circuit
        states = list(self.monitors)
        found: list[bool] = []
        for first_root, component, _ in stages:
            at = roots[first_root + (states[component] if component >= 0 else 0)]
            while at >= 0:
                slot, if_false, if_true = nodes[at]
                at = if_true if (letter[slot] if slot >= 0 else found[~slot]) else if_false
            target, count, _, _, excused, signal = edges[~at]
            found += [count > 0 and not excused, signal != 0]
            if component >= 0:
                states[component] = int(target)
        return tuple(states)
