"""The policies and the shield of an exported file. They are called as the originals are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .episode import Episode
from .keys import key_of
from .network import encoded, scores
from .shielding import Credit, Offers, ShieldTable
from .states import Rows, StateNumbers, UnknownState


class _Follower:
    def __init__(
        self, episode: Episode, header: Mapping[str, Any], arrays: Mapping[str, Any], seed: int | None
    ) -> None:
        self._episode, self._header, self._arrays = episode, header, arrays
        self._random = np.random.default_rng(seed)
        self._prepare()

    def _prepare(self) -> None:
        """Index the file's tables."""

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        """Begin an episode with what the environment's ``reset`` returned."""
        self._episode.begin(observation, info)

    def observe(
        self,
        action: Any,
        observation: Any,
        reward: Any,
        terminated: bool,
        info: Mapping[str, Any],
        truncated: bool = False,
    ) -> None:
        """Take in a step, whoever chose its action."""
        self._episode.step(action, observation, reward, terminated or truncated, info)

    def _state_numbers(self) -> StateNumbers:
        header, arrays = self._header, self._arrays
        labels = dict(zip(header["labels"], arrays["labels"], strict=True))
        return StateNumbers(map(key_of, header["keys"]), labels, arrays["allowed"], header["atoms"])

    def _unknown(self) -> UnknownState:
        episode = self._episode
        return UnknownState(
            f"the file has no allowed action for state {episode.key} at step {episode.steps}, with the "
            f"monitors in the states {episode.monitors}"
        )


class TableAgent(_Follower):
    def _prepare(self) -> None:
        self._numbers, self._rows = self._state_numbers(), Rows(self._arrays["rows"])

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        super().reset(observation, info)
        if (shares := self._arrays.get("shares")) is not None:
            self._plan = self._random.choice(len(shares), p=shares)

    def act(self, mask: Any = None) -> int:
        """The action to take, or a ``LookupError`` in a state that the policy has not learned."""
        episode, arrays = self._episode, self._arrays
        episode.require_running()
        for number in self._numbers.like(episode.key, episode.labels, mask):
            rows = self._rows.at(number, episode.steps if self._header["horizon"] else 0, episode.monitors)
            rows = rows[arrays["plan"][rows] == self._plan] if "plan" in arrays else rows
            actions = arrays["actions"][rows]
            if len(rows) and (mask is None or np.asarray(mask)[actions].all()):
                action = (
                    actions[0] if len(rows) == 1 else self._random.choice(actions, p=arrays["chances"][rows])
                )
                return int(action + self._header["first_action"])
        raise self._unknown()


class NetworkAgent(_Follower):
    def inputs(self, mask: Any = None) -> dict[str, Any]:
        """The product's observation as a batch of one, under the names that the policy's ONNX file takes."""
        episode, header, arrays = self._episode, self._header, self._arrays
        episode.require_running()
        memory = arrays["memory"] + sum(arrays[f"memory{i}"][s] for i, s in enumerate(episode.monitors))
        if header["horizon"]:
            memory[-1] = episode.steps / header["step_unit"]
        made = {}
        for each in header["inputs"]:
            numbers = [memory] if each["memory"] else []
            if each["path"] is not None:
                part = episode.observation
                for key in each["path"]:
                    part = part[key]
                numbers.insert(0, np.ravel(part) - arrays["offset"])
            made[each["name"]] = np.concatenate(numbers).astype(np.float32).reshape(1, *each["shape"])
        if header["masked"]:
            if mask is None:
                raise ValueError("this policy was trained with action masks; give the environment's as mask")
            made["action_mask"] = np.asarray(mask, np.bool_)[None]
        return made

    def act(self, mask: Any = None) -> Any:
        header, arrays, numbers = self._header, self._arrays, []
        for name, batch in self.inputs(mask).items():
            for axis in range(1, batch.ndim):
                if (means := arrays.get(f"means_{name}_{axis}")) is not None:
                    batch = (batch.swapaxes(axis, -1) @ means).swapaxes(axis, -1)
            numbers.append(batch.ravel())
        if np.isnan(row := np.concatenate(numbers, dtype=np.float32)).any():
            raise ValueError("a network cannot act on NaN")
        layers = [(arrays[f"matrix{n}"], arrays[f"bias{n}"]) for n in range(header["depth"])]
        signal = scores(layers, encoded(row, *(arrays[key] for key in ("centre", "scale", "entry", "value"))))
        if "low" not in arrays:
            return (
                int(np.argmax(signal if mask is None else np.where(mask, signal, -np.inf)))
                + header["first_action"]
            )
        low, high = arrays["low"], arrays["high"]
        action = arrays["middle"] + arrays["half"] * signal.reshape(low.shape).clip(-1, 1)
        return action.clip(low, high).astype(low.dtype)


class Shield(_Follower):
    _mask: Any = None

    def _prepare(self) -> None:
        header = self._header
        self._table = ShieldTable(
            self._state_numbers(), self._arrays, header["first_action"], header["horizon"]
        )
        self._credit = Credit(header["credit"].values(), header["ceiling"], header["count_discount"])

    @property
    def credit(self) -> dict[str, float]:
        return dict(zip(self._header["credit"], self._credit.left, strict=True))

    def _offers(self, mask: Any) -> Offers:
        self._episode.require_running()
        self._mask = self._mask if mask is None else mask
        if offers := self._table.offers(self._episode, lambda: self._mask):
            return offers
        raise self._unknown()

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        super().reset(observation, info)
        self._credit.reset()
        self._mask = None

    def allowed(self, mask: Any = None) -> Any:
        """Whether each action is allowed now."""
        flags = np.zeros(self._arrays["allowed"].shape[1], np.bool_)
        flags[np.array(self._credit.allowed(self._offers(mask))) - self._header["first_action"]] = True
        return flags

    def correct(self, action: Any, mask: Any = None) -> int:
        """The action if it is allowed, and otherwise the allowed one that is best for the task."""
        return self._credit.correct(self._offers(mask), np.asarray(action).item())

    def observe(self, action: Any, *step: Any, **keywords: Any) -> None:
        if self._credit.left:
            self._credit.spend(self._offers(None), np.asarray(action).item())
        self._mask = None
        super().observe(action, *step, **keywords)
