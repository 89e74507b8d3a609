"""Running an environment from a saved state.

The state is those attributes, of the environment and its wrappers, that runs both change and read. Which they
are is found out on the way. An attribute starts out taken off its object, so that the first read of it is
noticed. It is then put back as a constant and watched, and once it changes it joins the state. A number or a
list that is only ever added to, such as a count of steps, is never read in this sense.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import getattr_static
from operator import itemgetter
from typing import Any, NoReturn

import numpy as np
from gymnasium.wrappers import TimeLimit

from morl_norms.environment import making
from morl_norms.environment.clocks import Lift
from morl_norms.environment.failures import NoModel
from morl_norms.environment.making import Env
from morl_norms.environment.observing import Observed
from morl_norms.sources.enumeration.freezing import Absent, Freezer, is_atom, slots_of
from morl_norms.sources.enumeration.script import Stop, refusing
from morl_norms.sources.enumeration.takeover import Takeover
from morl_norms.sources.enumeration.watch import Watch

Attribute = tuple[int, str]
"""The number of a layer, and a name."""
Snapshot = tuple[Any, ...]
_ELAPSED = "_elapsed_steps"


class Afresh(BaseException):
    """More of the state has come to light, so the snapshots so far are void."""


class _Tally:
    """Stands in for a number or a list. It may be added to, and any other use is a read."""

    __array_ufunc__ = None

    def __init__(self, kind: Any, read: Callable[[], NoReturn], write: Callable[[], object]) -> None:
        self.kind, self._read, self._write = kind, read, write

    def _added_to(self, _: Any) -> _Tally:
        self._write()
        return self

    __iadd__ = __isub__ = append = extend = _added_to

    def __add__(self, _: Any) -> _Tally:
        return self

    __sub__ = __add__

    def clear(self) -> None:
        self._write()

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        self._read()

    __getattr__ = __len__ = __iter__ = __contains__ = __getitem__ = __setitem__ = __delitem__ = refuse
    __class__ = property(refuse)


refusing(_Tally, _Tally.refuse)


def _kind_of(value: Any) -> type | None:
    """``float`` for any number, or ``list``. ``is`` could tell anything else from its stand-in."""
    if (kind := type(value)) is _Tally:
        return value.kind
    return list if kind is list else float if kind in (int, float) or issubclass(kind, np.number) else None


class _TakenOff:
    """On the class, so that it is consulted only while the instance lacks the attribute."""

    def __init__(self, get: Callable[[], Any]) -> None:
        self._get = get

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._get()


def is_true(flag: Any) -> bool:
    """A flag that a ``TimeLimit`` stands in for is false: time limits are not part of the table."""
    return type(flag) is not _Tally and bool(flag)


@dataclass(frozen=True)
class Declared:
    """What the user says of the attributes."""

    observed: Observed
    ignored: Collection[str]

    @property
    def summaries(self) -> dict[str, Callable[[Any], Any]]:
        parts = {name: part for name, part in self.observed.items() if part is not None}
        return parts | dict.fromkeys(self.ignored, lambda _: None)


@dataclass
class Roles:
    """What has been found out about the attributes. It outlasts ``Afresh``."""

    read: set[Attribute] = field(default_factory=set)
    written: dict[Attribute, set[type | None]] = field(default_factory=dict)
    """With the kinds of value that each has been given."""
    carried: set[Attribute] = field(default_factory=set)
    """The state that ``reset`` reads, or leaves as it is."""


class Simulator:
    """Takes over an environment until ``takeover`` closes, and then leaves it as it was."""

    def __init__(
        self,
        env: Env,
        takeover: Takeover,
        roles: Roles,
        readers: Collection[Any],
        declared: Declared,
        steps: int | None,
    ) -> None:
        """``readers`` are the user's functions that runs call, and ``steps`` is the length of an episode."""
        self.env, self._takeover, self._roles = env, takeover, roles
        self.masks, self._lift = making.declared(env, "action_masks"), Lift(env, steps)
        self._layers = list(making.layers(env))
        self._own = [vars(layer) for layer in self._layers]
        self._first = [dict(own) for own in self._own]
        self._first[-1]["_np_random"] = takeover.generators[np.random.Generator]
        self._pending: set[Attribute] = set()
        self._tallies: dict[Attribute, _Tally] = {}
        self._not_reset: set[Attribute] = set()
        self._held_back: dict[Attribute, Any] = {}
        """During ``reset``, the state that it has not asked for."""
        self._constants: list[dict[str, Any]] = [{} for _ in self._layers]
        self._state = sorted(roles.read & roles.written.keys())
        self.names = [name for _, name in self._state]
        self._kept = [{name for at, name in self._state if at == number} for number in range(len(self._own))]
        self._slots = [(self._own[number], name) for number, name in self._state]
        places = [self._state.index(each) for each in sorted(roles.carried)]
        self.carried, self.carried_names = (
            itemgetter(*places) if places else None,
            [self.names[each] for each in places],
        )

        self._watch = watch = Watch(takeover, self._layers, declared.ignored)
        meet = partial(watch.add, "a class")
        self._whole, self._summarised = (
            Freezer(watch.fixed, meet, {}),
            Freezer(watch.fixed, meet, declared.summaries),
        )
        self._summarises = bool(declared.summaries)
        idle = [making.core(layer) is not layer for layer in self._layers]
        for each in (
            *(type(layer) for layer, skip in zip(self._layers, idle, strict=True) if not skip),
            *readers,
        ):
            watch.add(getattr(each, "__name__", "a function"), each)
        self._stand_ins = [self._take(*numbered) for numbered in enumerate(idle)]
        for attribute in sorted(roles.read - roles.written.keys()):
            self._make_constant(attribute)
        firsts = [self._first[number].get(name, Absent) for number, name in self._state]
        self._in_state = Watch(takeover, self._layers, declared.ignored)
        self._in_state.add((0, " or ".join(self.names)), firsts)
        self.initial = self._whole.attributes(self.names, firsts)
        """The state before the first reset."""

    def _take(self, number: int, idle: bool) -> type:
        """Take the attributes off a layer, and give it a subclass that notices what is looked for."""
        layer, own = self._layers[number], self._own[number]
        kind: Any = type(layer)
        if slots_of(kind):
            raise NoModel(f"{kind.__name__} has __slots__, which cannot be saved and restored")
        names = {*self._first[number], *(name for at, name in self._roles.written if at == number)}
        names |= {name for name in dir(kind) if isinstance(getattr_static(kind, name, None), cached_property)}
        members: dict[str, Any] = {
            name: _TakenOff(partial(self._looked_for, (number, name), kind)) for name in names
        }

        def everything(_: Any) -> Any:
            self._pending |= {(number, name) for name in names} - self._roles.read
            if self._pending:
                raise Stop
            for name in names:
                self._carry((number, name))
            return own

        if idle and (number, _ELAPSED) not in self._roles.read:
            members |= self._passing_on(number)
        same = {key: getattr(kind, key) for key in ("__module__", "__qualname__", "__doc__")}
        noticing = type(kind)(kind.__name__, (kind,), {**members, **same, "__dict__": property(everything)})
        outer = type(kind)(kind.__name__, (noticing,), same)
        self._watch.fixed[id(outer)] = outer
        self._watch.add_namespace(f"an attribute of {kind.__name__}", vars(outer))
        self._takeover.callback(own.update, dict(own))
        self._takeover.callback(own.clear)
        self._takeover.callback(object.__setattr__, layer, "__class__", kind)
        object.__setattr__(layer, "__class__", outer)
        own.clear()
        return noticing

    def _passing_on(self, number: int) -> dict[str, Any]:
        """Methods for a wrapper that only counts or records. A time limit acts once another looks at it."""
        inner, read = self._layers[number + 1], partial(self._read, (number, _ELAPSED))
        unread = isinstance(self._layers[number], TimeLimit) and _Tally(bool, read, read)

        def step(_: Any, action: Any) -> Any:
            observation, reward, terminated, truncated, info = inner.step(action)
            return (
                observation,
                reward,
                terminated,
                truncated if is_true(truncated) or unread is False else unread,
                info,
            )

        return {"step": step, "reset": lambda _, **keywords: inner.reset(**keywords)}

    def _make_constant(self, attribute: Attribute) -> None:
        number, name = attribute
        if name in self._first[number]:
            value = self._first[number][name]
            value = self._takeover.stand_in(value) or value
            self._watch.add(attribute, value)
            self._own[number][name] = self._constants[number][name] = value
            self._kept[number].add(name)

    def _looked_for(self, attribute: Attribute, kind: type) -> Any:
        """A stand-in, if the attribute is sure to be there and to be a number, or a list. Else it is read."""
        number, name = attribute
        if attribute in self._roles.read:
            self._carry(attribute)
            own, layer = self._own[number], self._layers[number]
            if name in own:
                return own[name]
            if isinstance(default := getattr_static(kind, name), cached_property):
                return own.setdefault(name, default.func(layer))
            return default.__get__(layer, kind) if hasattr(type(default), "__get__") else default
        kinds = set(self._roles.written.get(attribute, ()))
        if self._takeover.running == "reset" or attribute in self._not_reset or not kinds:
            kinds.add(_kind_of(self._first[number].get(name)))
        if None in kinds or len(kinds) > 1:
            self._read(attribute)
        if attribute not in self._tallies:
            write = partial(self._roles.written.setdefault, attribute, set())
            self._tallies[attribute] = _Tally(kinds.pop(), partial(self._read, attribute), write)
        return self._tallies[attribute]

    def _read(self, attribute: Attribute) -> NoReturn:
        self._pending.add(attribute)
        raise Stop

    def begin(self, snapshot: Snapshot, running: str) -> None:
        """Go back to a state, for a run of ``reset`` or ``step``."""
        values = self._whole.thawed(snapshot)
        if running == "reset":
            self._held_back, values = dict(zip(self._state, values, strict=True)), [Absent] * len(values)
        for (own, name), value in zip(self._slots, values, strict=True):
            own[name] = value
            if value is Absent:
                del own[name]
        self._takeover.running, self._summarised.memo = running, {}

    def reset(self) -> Any:
        result = self.env.reset()
        self._lift()
        for attribute in self._state:
            self._carry(attribute)
        self._held_back = {}
        # A stand-in cannot say that an attribute is missing.
        self._not_reset |= {each for each in self._roles.written if each[1] not in self._own[each[0]]}
        return result

    def _carry(self, attribute: Attribute) -> None:
        own, name = self._own[attribute[0]], attribute[1]
        if attribute in self._held_back and name not in own:
            if attribute not in self._roles.carried:
                self._roles.carried.add(attribute)
                raise Afresh
            if (value := self._held_back.pop(attribute)) is not Absent:
                own[name] = value

    def key(self) -> Snapshot:
        """What tells this state from others. Without summaries it is also the snapshot."""
        return self._summarised.attributes(self.names, [own.get(name, Absent) for own, name in self._slots])

    def snapshot(self, key: Snapshot) -> Snapshot:
        if not self._summarises:
            return key
        return self._whole.attributes(self.names, [own.get(name, Absent) for own, name in self._slots])

    def settle(self, runs: int) -> bool:
        """Tidy up after a run, and say whether it stands. If not, it is to be run again."""
        self._takeover.running, self._held_back, unsettled = None, {}, False
        for number, own in enumerate(self._own):
            for name in own.keys() - self._kept[number]:
                unsettled |= self._wrote((number, name), own.pop(name))
            try:
                unsettled |= not self._constants[number].items() <= own.items()
            except ValueError, Stop:  # an array or a stand-in was put in its place
                unsettled = True
        # A large watch is looked at less often, which only delays the fresh start.
        if unsettled or (runs % (1 + self._watch.size // 200) == 0 and self._watch.moved()):
            self.check()
            raise Afresh
        return not self._pending or self._take_in_reads()

    def _wrote(self, attribute: Attribute, value: Any) -> bool:
        """Note a write to an attribute that is taken off, and say whether earlier runs are in doubt."""
        shared = id(value) in self._summarised.memo or id(value) in self._watch.fixed
        kinds, kind = self._roles.written.get(attribute), None if shared else _kind_of(value)
        if kinds is not None and kind in kinds:
            return False
        if kinds is None:
            self._not_reset.add(attribute)
        self._roles.written.setdefault(attribute, set()).add(kind)
        unguarded = attribute[1] not in vars(self._stand_ins[attribute[0]]) or attribute in self._roles.read
        return unguarded or (attribute in self._tallies and self._tallies[attribute].kind is not kind)

    def _take_in_reads(self) -> bool:
        pending, self._pending = self._pending, set()
        self._roles.read |= pending
        if pending & self._roles.written.keys() or any(name == _ELAPSED for _, name in pending):
            raise Afresh
        known = set(self._watch.fixed)
        for attribute in pending:
            self._make_constant(attribute)
        shared = (self._watch.fixed.keys() - known) & self._in_state.fixed.keys()
        if not all(
            isinstance(part := self._watch.fixed[each], tuple) or is_atom(part) or callable(part)
            for each in shared
        ):
            raise Afresh  # the snapshots have copies of what this attribute must share with them
        return False

    def check(self) -> None:
        """Look at all that is taken to be constant."""
        self._takeover.running, changed = None, self._watch.put_back()
        for number, (own, constants) in enumerate(zip(self._own, self._constants, strict=True)):
            changed += [
                (number, name) for name, value in constants.items() if own.get(name, Absent) is not value
            ]
        if outside := [owner for owner in changed if isinstance(owner, str)]:
            raise NoModel(
                f"it changes {outside[0]!r}, which is kept in a module, a class or a closure. Keep that on "
                f"the environment or, if it has no bearing on the steps, give ignore = [{outside[0]!r}]"
            )
        if cause := self._takeover.escape():
            raise NoModel(cause)
        for attribute in changed:
            self._roles.written.setdefault(attribute, set())
        # What was added to a list may be read under another name.
        known = self._watch.fixed.keys() | self._in_state.fixed.keys()
        shared = {
            (at, name) for at, name in self._tallies if id(self._first[at].get(name)) in known
        } - self._roles.read
        self._roles.read |= shared
        if changed or shared:
            raise Afresh
