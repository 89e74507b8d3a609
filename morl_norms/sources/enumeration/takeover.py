"""Putting the scripted generators in place of the real ones, and noticing chance from elsewhere."""

import inspect
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from random import Random
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from numpy.random import RandomState

from morl_norms.environment.draws import shared_state
from morl_norms.sources.enumeration.generators import scripted
from morl_norms.sources.enumeration.script import Script

_ONE_AT_A_TIME = threading.RLock()
_ON_THE_SPOT = "it makes a generator on the spot, or asks the system for chance; draw from self.np_random"
_PASSERS_BY = ("importlib", "logging", "numba", "warnings", "tempfile")
"""What these do with chance or the clock has no bearing on the step that happens to call them."""


def _in_passing() -> bool:
    frame: Any = inspect.currentframe()
    while (
        frame and (module := frame.f_globals.get("__name__") or "") != "morl_norms.sources.enumeration.search"
    ):
        if module.partition(".")[0] in _PASSERS_BY:
            return True
        frame = frame.f_back
    return False


def _global_state() -> Any:
    torch = sys.modules.get("torch")
    return shared_state(), torch and torch.get_rng_state().numpy().tobytes()


@contextmanager
def left_as_they_were(generators: Iterable[Any] = ()) -> Iterator[None]:
    """Put these generators back afterwards, and those behind the ``random`` modules."""
    with ExitStack() as stack:
        for each in (random, np.random, *generators):
            if isinstance(each, np.random.Generator):
                stack.callback(setattr, each.bit_generator, "state", each.bit_generator.state)
            elif hasattr(each, "getstate"):
                stack.callback(each.setstate, each.getstate())
            else:
                stack.callback(each.set_state, each.get_state(legacy=False))
        yield


class Takeover(ExitStack):
    """While it is open, during a run in this thread, the ``random`` modules answer from the script."""

    def __init__(self, script: Script, met: dict[int, Any]) -> None:
        """Each real generator that is replaced is added to ``met``."""
        super().__init__()
        self._met = met
        self.running: str | None = None
        """``reset`` or ``step``, during a run."""
        self.generators, self._script, self._thread = scripted(script), script, threading.get_ident()
        self._stand_ins: dict[int, Any] = {}

    def __enter__(self) -> Takeover:
        self.enter_context(_ONE_AT_A_TIME)
        self._before = self._state()
        for module, kind in ((random, random.Random), (np.random, np.random.RandomState)):
            for name in module.__all__:
                if isinstance(getattr(getattr(module, name), "__self__", None), kind) or name == "seed":
                    self._patch(module, name, getattr(self.generators[kind], name))
        # An environment that seeds a generator of its own in reset() gets ours, as it does for np_random.
        ours = self.generators[np.random.Generator]
        self._patch(np.random, "default_rng", partial(self._made, np.random.default_rng, ours))
        self._patch(seeding, "np_random", partial(self._made, seeding.np_random, (ours, 0)))
        # NumPy seeds a new generator through the secrets module, and so through random's copy of urandom.
        for owner, name in ((os, "urandom"), (random, "_urandom")):
            self._patch(owner, name, partial(self._refuse, _ON_THE_SPOT))
        for name in ("time", "monotonic", "perf_counter", "process_time"):
            for each in (name, f"{name}_ns"):
                self._patch(time, each, partial(self._refuse, f"it reads the clock, with time.{each}()"))
        seed = random.Random.seed
        self._patch(
            random.Random,
            "seed",
            lambda own, a=None, **more: seed(own, a, **more) if a is not None else self._refuse(_ON_THE_SPOT),
        )
        for module, name in ((np.random, "RandomState"), (random, "Random")):
            self.callback(setattr, module, name, kind := getattr(module, name))
            setattr(module, name, self._stand_ins.setdefault(id(kind), self._class(kind)))
        return self

    def _class(self, kind: Any) -> type:
        """Stands in for a class of generators, against which libraries go on testing their objects."""
        make = self._during_runs(kind, partial(self._made, kind, self.generators[kind]))

        class Meta(type):
            def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
                return (make if cls is ours else super().__call__)(*arguments, **keywords)

            def __instancecheck__(cls, instance: Any) -> bool:
                return isinstance(instance, kind) if cls is ours else super().__instancecheck__(instance)

        ours = Meta(kind.__name__, (kind,), {})
        return ours

    def _during_runs(self, real: Any, ours: Callable[..., Any]) -> Callable[..., Any]:
        def either(*arguments: Any, **keywords: Any) -> Any:
            in_a_run = self.running and threading.get_ident() == self._thread and not _in_passing()
            return (ours if in_a_run else real)(*arguments, **keywords)

        return either

    def _patch(self, owner: Any, name: str, ours: Callable[..., Any]) -> None:
        real = getattr(owner, name)
        self.callback(setattr, owner, name, real)
        setattr(owner, name, self._stand_ins.setdefault(id(real), self._during_runs(real, ours)))

    def _made(self, real: Callable[..., Any], ours: Any, seed: Any = None) -> Any:
        return ours if seed is None and self.running == "reset" else real(seed)

    def _refuse(self, cause: str, *_: Any) -> None:
        self._script.refuse(cause)

    def stand_in(self, value: Any) -> Any:
        """What takes the place of a generator, of one's method, or of a patched function; else ``None``."""
        if id(value) in self._stand_ins:
            return self._stand_ins[id(value)]
        owner = value.__self__ if callable(value) and hasattr(value, "__self__") else value
        ours = self.generators.get(Random if type(owner) is random.SystemRandom else type(owner))
        if ours is not None and type(owner) is not random.SystemRandom:
            self._met[id(owner)] = owner
        return ours if owner is value or ours is None else getattr(ours, value.__name__)

    def _state(self) -> Any:
        new, old, _ = self.generators.values()
        return (
            _global_state(),
            new.bit_generator.state,
            RandomState.get_state(old, False)["state"]["pos"],
        )

    def escape(self) -> str | None:
        """Whether a real generator has moved."""
        if self._state() == self._before:
            return None
        return (
            "it draws random numbers through a library, from a generator that cannot be taken over; draw "
            "with the methods of self.np_random"
        )
