"""The one place where a step of the base environment becomes labels, an action, events and a state key."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from morl_norms.checks import name_list
from morl_norms.environment.atoms import NOTHING, AtomRules, Names, Rules, UserFunction, as_names, remember
from morl_norms.environment.costs import Meter
from morl_norms.environment.making import Env, declared, layers
from morl_norms.environment.observations import key_of
from morl_norms.environment.observing import OWN, Observing
from morl_norms.errors import InputError, unknown
from morl_norms.norms.costs import CostRule, cost_atom, with_costs


class Observer:
    """Reads the steps of any copy of ``env``. It keeps no state of an episode.

    Actions go in as the environment takes them and come out counted from 0.
    """

    def __init__(
        self,
        env: Env,
        *,
        actions: Sequence[str] | None = None,
        labels: Rules = None,
        events: Rules = None,
        atoms: Sequence[str] | None = None,
        state: Callable[..., Any] | None = None,
        costs: Mapping[str, CostRule] | None = None,
        prefix: str = "",
    ) -> None:
        """``prefix`` is put in front of the errors that are raised later, while steps are read."""
        self.widened = any(isinstance(layer, Observing) for layer in layers(env))
        """Whether observations have attributes added, which labels and events do not get."""
        self.space: Any = env.observation_space[OWN] if self.widened else env.observation_space  # type: ignore[index]
        self._prefix, self._discrete = prefix, isinstance(self.space, spaces.Discrete)
        self.state = None if state is None else UserFunction(f"{prefix}state", state, ("obs", "info"))
        self._name_actions(env, actions)

        listed = name_list("atoms", atoms)
        self.rules = {
            kind: AtomRules(kind, rules, frozenset(listed), self.space, prefix)
            for kind, rules in (("labels", labels), ("events", events))
        }
        self.reported = {
            kind: frozenset(name_list(f"the environment's {attribute}", declared(env, attribute)))
            for kind, attribute in (("labels", "label_names"), ("events", "event_names"))
        }
        """The names that the environment declares, and reports in ``info``."""
        self.undeclared = {kind for kind in self.rules if declared(env, f"{kind[:-1]}_names") is None}
        """The kinds of atom about which the environment says nothing."""
        self._meaning = {"start": "the first letter's atom"}
        self._claim(self.action_names, "an action")
        for kind, one in (("labels", "label"), ("events", "event")):
            self._claim(sorted(self.reported[kind]), f"the environment's {one}")
            self._claim(self.rules[kind].names, f"the problem's {one}")
        self.costs = dict(sorted((costs or {}).items()))
        """The rule for each norm's cost."""
        self.meters = {
            name: Meter(f"{prefix}norm {name!r}: `cost`", rule) for name, rule in self.costs.items()
        }
        self.has_function = callable(labels) or callable(events)
        self.functions = [
            rule
            for rules in (labels, events, state, self.costs)
            for rule in (rules.values() if isinstance(rules, Mapping) else [rules])
            if callable(rule)
        ]
        """The user's own code that reads the steps."""
        if self.has_function and not listed:
            raise InputError("a labels or events function needs atoms = [...], the names that it can return")
        self._claim([name for name in listed if name in self.action_names or name == "start"], "in atoms")
        self.loose = frozenset(listed) - set(self._meaning)
        """The names that only ``atoms`` declares. Each is a label or an event, whichever it turns out."""
        self.atoms = tuple(sorted(self.loose.union(self._meaning) - {"start", *self.action_names}))
        """Every declared label and event."""
        if taken := {*self.atoms, *self.action_names}.intersection(map(cost_atom, self.costs)):
            raise InputError(f"{prefix}the name {min(taken)!r} is reserved for that norm's cost")
        self._known = {kind: names | self.loose for kind, names in self.reported.items()}
        self._checked: dict[tuple[str, Names], bool] = {}
        self._labels, self._events = (self.rules[kind] or None for kind in ("labels", "events"))
        self._reads_info = any(self._known.values())
        self.pure = all(r.pure for r in self.rules.values()) and not (self._reads_info or self._need_report)
        self.pure &= not any("info" in meter.reads for meter in self.meters.values())
        """Whether ``step`` reads nothing of ``info`` but its action, and calls no function of the user's."""
        self.reads_before = self._events is not None or bool(self.meters)
        """Whether ``step`` reads the observation before the step, which must then be a ``snapshot``."""

    def _name_actions(self, env: Env, given: Sequence[str] | None) -> None:
        space = env.action_space
        self.n_actions = int(space.n) if isinstance(space, spaces.Discrete) else 0
        self.first_action = int(space.start) if isinstance(space, spaces.Discrete) else 0
        names = given or (declared(env, "action_names") if self.n_actions else None)
        self.action_names = name_list("actions", names)
        # Under a wrapper that translates actions, only the environment can say which of its own it took.
        translated = any(isinstance(layer, gym.ActionWrapper) for layer in layers(env))
        self.ignores_report, self._need_report = (
            translated and bool(given),
            translated and not given and names,
        )
        if given and not self.n_actions:
            raise InputError(f"actions names discrete actions, but they are {space}; name these by events")
        if names and len(self.action_names) != self.n_actions and not self._need_report:
            raise InputError(f"actions needs {self.n_actions} names, got {list(self.action_names)}")

    def _claim(self, names: Sequence[str], meaning: str) -> None:
        for name in names:
            if self._meaning.setdefault(name, meaning) != meaning:
                raise InputError(f"{self._prefix}{name!r} is both {self._meaning[name]} and {meaning}")

    def check_kind(self, kind: str, names: Names) -> None:
        """Refuse a name that has been seen both as a label and as an event."""
        if (kind, names) not in self._checked:
            self._claim(
                [name for name in names if kind[:-1] not in self._meaning.get(name, "")], f"in {kind}"
            )
            remember(self._checked, (kind, names), True)

    def _as_known(self, kind: str, given: Any) -> Names:
        known = self._known[kind]
        # Where the problem has functions, an entry that the environment never declared may be anything.
        strict = kind not in self.undeclared or not self.has_function
        if not strict and isinstance(given, Mapping):
            given = {name: given[name] for name in known if name in given}
        return as_names(f"{self._prefix}info[{kind!r}]", given, known if strict else None) & known

    def _with_reported(self, kind: str, names: Names, info: Mapping[str, Any]) -> Names:
        known = self._known[kind]
        if known and kind in info:
            reported = info[kind]
            if type(reported) is not frozenset or not reported <= known:
                reported = self._as_known(kind, reported)
            names = names | reported if names else reported
        elif kind == "labels" and self.reported[kind]:
            raise InputError(
                f"{self._prefix}the environment declares label_names, so reset and step must both return "
                f"info['labels']; got the keys {list(info)}"
            )
        if self.loose and names:
            self.check_kind(kind, names)
        return names

    def start(self, obs: Any, info: Mapping[str, Any]) -> Names:
        """The labels of an episode's first state."""
        obs = obs[OWN] if self.widened else obs
        labels = self._labels((int(obs) if self._discrete else obs, info), True) if self._labels else NOTHING
        return self._with_reported("labels", labels, info)

    def step(
        self, obs: Any, action: Any, reward: Any, next_obs: Any, info: Mapping[str, Any]
    ) -> tuple[int | None, Names, Names]:
        """The action carried out (``None`` if actions are not discrete), the events, and the next labels.

        The events include a ``Cost`` for each of the ``costs``.
        """
        index = None
        if self.widened:
            obs, next_obs = obs[OWN] if self.reads_before else None, next_obs[OWN]
        if self.n_actions:
            if "action" in info or self._need_report:
                action = self._carried_out(action, info)
            action = int(action)
            index = action - self.first_action
        if self._discrete:
            next_obs = int(next_obs)
        labels = NOTHING if self._labels is None else self._labels((next_obs, info))
        events = NOTHING
        if self.reads_before:
            values = (int(obs) if self._discrete else obs, action, reward, next_obs, info)
            events = NOTHING if self._events is None else self._events(values)
        if self._reads_info:
            labels = self._with_reported("labels", labels, info)
            events = self._with_reported("events", events, info)
        if self.meters:
            events = with_costs(events, {name: meter(values) for name, meter in self.meters.items()})
        return index, events, labels

    def _carried_out(self, action: Any, info: Mapping[str, Any]) -> Any:
        if self.ignores_report or not self.action_names:
            return action
        if "action" not in info:
            raise InputError(f"{self._prefix}a wrapper changes the actions, so give their names in actions")
        reported = info["action"]
        if reported is None:
            return action
        if type(reported) is int and 0 <= reported - self.first_action < len(self.action_names):
            return reported
        if isinstance(reported, str):
            if reported not in self.action_names:
                raise InputError(
                    f"{self._prefix}info['action']: {unknown('action', reported, self.action_names)}"
                )
            return self.action_names.index(reported) + self.first_action
        if key_of(reported) not in range(self.first_action, self.first_action + len(self.action_names)):
            raise InputError(f"{self._prefix}info['action'] is {reported!r}, which is no action")
        return reported

    def key(self, obs: Any, info: Mapping[str, Any]) -> Hashable:
        """The base state as a tabular learner knows it: the observation, or what ``state`` makes of it."""
        if self.state is None:
            return key_of(obs)
        key = key_of(value := self.state(obs, info))
        if key is None or not isinstance(key, Hashable):
            raise InputError(f"{self.state.place} must give a number, string, tuple or array, got {value!r}")
        return key
