"""The half of a problem that owes nothing to its norms: the environment, how to read it, and its table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from morl_norms.changes.edits import Settings, random_action
from morl_norms.changes.references import holds_on_to, stored_functions
from morl_norms.checks import name_list
from morl_norms.environment.failures import HiddenState, NoModel, users_code
from morl_norms.environment.making import Env, core, declared, make_env, making
from morl_norms.environment.observer import Observer
from morl_norms.environment.observing import as_observed, observing
from morl_norms.environment.streams import independent_copy, seed_copy
from morl_norms.errors import InputError
from morl_norms.sources import discovery as sources
from morl_norms.sources.agreement import check_agreement
from morl_norms.sources.enumeration.search import Reach
from morl_norms.sources.enumeration.snapshots import Declared
from morl_norms.sources.enumeration.source import enumerated
from morl_norms.sources.labelling import check_atoms, labelled
from morl_norms.sources.simulation import TableEnv
from morl_norms.sources.table import BaseTable

EnvLike = Env | str | Callable[[], Env] | None
FEW_RUNS = 10_000


@dataclass(frozen=True)
class Found:
    table: BaseTable | None
    why_none: str | None
    missing: Mapping[str, str]
    settings: Settings | None = None
    hidden: str | None = None
    """How it shows that observations hide part of the state, if it does."""
    unlabelled: BaseTable | None = None
    atoms: BaseTable | None = None
    """What the problem's functions made of ``unlabelled``."""
    clock: int | None = None
    """Of an enumerated simulator, the step at which it truncates by itself."""
    runs: int = 0
    """How many its enumeration took."""

    def lacks(self, atoms: Iterable[str]) -> str | None:
        return self.why_none or next((self.missing[name] for name in atoms if name in self.missing), None)


class Base:
    """An environment with the problem's ways of reading it. Problems that differ in norms share one."""

    def __init__(
        self,
        env: EnvLike,
        *,
        model: object = None,
        observe: object = None,
        ignore: object = None,
        **reading: Any,
    ) -> None:
        """``reading`` holds the keywords of ``Observer``."""
        self.given = env
        self._model = None if model is None else sources.as_table("model", model)
        self._factory: Callable[..., Env] | None = None
        if env is None:
            if self._model is None:
                raise InputError("a problem needs an env or a model")
            self._factory = partial(TableEnv, self._model)
        elif isinstance(env, str):
            self._factory = partial(make_env, env, {})
        elif not isinstance(env, gym.Env) and callable(env):
            self._factory = env
        self._declared = Declared(as_observed(observe), name_list("ignore", ignore))
        if self._declared.observed:
            plain = self._factory or partial(independent_copy, self._made(lambda: env))
            self._factory = partial(observing, plain, self._declared.observed)
        self.env = self._made(self._factory or (lambda: env))
        if self._model is not None:
            reading["actions"] = reading.get("actions") or self._model.action_names
        self.observer = Observer(self.env, **reading)
        for name in [*self._model.labels, *self._model.events] if self._model else ():
            if name not in self.observer.atoms:
                raise InputError(
                    f"the model has the atom {name!r}, but the environment does not declare it, so its steps "
                    "could not be read; give it in the problem's labels or events instead"
                )
        if self.observer.loose and not self.observer.has_function and sources.is_stock(self.env):
            raise InputError(
                f"atoms lists {min(self.observer.loose)!r}, but the environment never reports it; "
                "say where it holds, in labels or events"
            )
        self_bound = holds_on_to(self.env, stored_functions(self.env), containers=False)
        made = self._factory is not None
        self._tied = holds_on_to(self.env, self.observer.functions, containers=not made) or (
            self_bound and not made
        )
        # Making one anew is the safe way to another simulator, but could draw another map than the table's.
        self._remake = made and (self_bound or not sources.has_table(self.env.unwrapped))
        self._enumerations: dict[Reach, Found] = {}
        self.user: object = None
        """Who last reset ``env`` itself, where it has to be shared for want of copies."""

    @staticmethod
    def _made(factory: Callable[[], Any]) -> Env:
        with making("the environment"):
            env = factory()
        if not isinstance(env, gym.Env):
            raise InputError(f"env must be a gymnasium.Env, its id or a function that makes one, got {env!r}")
        for name in ("observation_space", "action_space"):
            if not isinstance(getattr(env, name, None), gym.Space):
                raise InputError(f"the environment {type(env.unwrapped).__name__} has no {name}")
        return env

    def new_env(self, render_mode: str | None = None) -> Env:
        """A copy with luck of its own; or ``env``, if it cannot be copied or the user's code holds it."""
        factory, env = self._factory, self.env
        if not self._tied:
            if render_mode and isinstance(factory, partial) and factory.func is make_env:
                return factory(render_mode=render_mode)
            if factory is not None and self._remake:
                env = self._made(factory)
            else:
                try:
                    env = independent_copy(env)
                except Exception:  # it holds a socket, a window or a simulator's handle
                    env = self.env if factory is None else self._made(factory)
        if render_mode:
            env.unwrapped.render_mode = render_mode
        return env

    def probed(self, job: Callable[[Env], Any]) -> Any:
        """Run ``job`` on a copy that draws nothing, without the wrappers that only count and record."""
        env = self.new_env()
        seed_copy(env, 0)
        mode, env.unwrapped.render_mode = env.unwrapped.render_mode, None
        if env is self.env:
            self.user = self
        try:
            with users_code("the environment"):
                return job(core(env))
        finally:
            env.unwrapped.render_mode = mode
            if env.unwrapped is not self.env.unwrapped:
                env.close()

    @cached_property
    def reward_names(self) -> tuple[str, ...]:
        """The names of the reward's components."""
        shape = getattr(declared(self.env, "reward_space"), "shape", None) or (1,)
        size = int(np.prod(shape))
        if size > 1 and core(self.env) is not self.env.unwrapped:
            # Wrappers such as LinearReward change the reward and leave reward_space as it was.
            size = self.probed(_reward_size)
        names = name_list("reward_names", declared(self.env, "reward_names"))
        if size == 1:
            return ("task",)
        return names if len(names) == size else tuple(f"task_{i}" for i in range(size))

    def _check_rewards(self, table: BaseTable) -> None:
        if table.reward.shape[1] != len(self.reward_names):
            raise InputError(
                f"the model's reward has {table.reward.shape[1]} components, but the environment's has "
                f"{len(self.reward_names)}; a vector reward needs a reward_space"
            )

    def _labelled(self, table: BaseTable) -> BaseTable:
        return labelled(table, self.observer, self.env.observation_space)[0]

    def _checked_table(self, probe: Env) -> Found:
        observer = self.observer
        own = self._model or sources.read_table(core(self.env), probe, observer.action_names)
        self._check_rewards(own)
        sources.check_actions(own, observer.n_actions, declared(self.env, "action_masks") is not None)
        sources.check_observable(own)
        table, missing = labelled(own, observer, self.env.observation_space)
        found = Found(table, None, missing, atoms=table, unlabelled=own)
        if self.given is None:
            return found
        check_agreement(
            probe, table, observer, sources.is_stock(self.env) and self._model is None and not self._tied
        )
        return replace(found, settings=Settings(self.env, probe))

    def _enumerated_table(self, probe: Env, reach: Reach) -> Found:
        made = enumerated(probe, self.observer, self._declared, reach)
        self._check_rewards(table := made.table)
        bare = replace(table, labels={}, events={})
        atoms = self._labelled(bare) if self.observer.functions else None
        return Found(
            table,
            None,
            made.missing,
            Settings(self.env, probe),
            atoms=atoms,
            unlabelled=bare,
            clock=made.clock,
            runs=made.runs,
        )

    def _tried(self, job: Callable[[Env], Found], before: str = "") -> Found:
        try:
            return self.probed(job)
        except NoModel as reason:
            sign = str(reason).partition(". ")[0] if isinstance(reason, HiddenState) else None
            return Found(None, f"{before}{reason}", {}, hidden=sign)

    @cached_property
    def _why_no_table(self) -> str | None:
        """Why there is no table that is meant for the environment as it is."""
        return None if self._model is not None else sources.why_no_table(self.env)

    @cached_property
    def _own(self) -> Found:
        if self.observer.state is not None:
            return Found(None, "state merges observations, so their transitions can only be estimated", {})
        return Found(None, self._why_no_table, {}) if self._why_no_table else self._tried(self._checked_table)

    def has_own_table(self, atoms: Iterable[str]) -> bool:
        return not self._own.lacks(atoms)

    def is_quick(self, atoms: Iterable[str], reach: Reach) -> bool:
        """Whether ``found`` has its answer already, or gets a table within a few runs."""
        if reach.runs is None and reach not in self._enumerations:
            if (few := self.found(atoms, replace(reach, runs=FEW_RUNS))).table is None:
                return False
            if few.runs:
                self._enumerations[reach] = self._enumerations.pop(replace(reach, runs=FEW_RUNS))
        return True

    def found(self, atoms: Iterable[str], reach: Reach) -> Found:
        """The environment's own table if it has these atoms, and otherwise what enumerating it gives.

        A table that real steps contradict is a mistake that its author should hear of, so nothing replaces
        it.
        """
        own = self._own
        final = (
            self._model is not None
            or self.observer.state is not None
            or (own.why_none and not self._why_no_table)
        )
        if not own.lacks(atoms) or final or reach.runs == 0 or not self.observer.n_actions:
            return own
        if reach not in self._enumerations:
            before = f"{own.lacks(atoms)}, and it cannot be enumerated: "
            self._enumerations[reach] = self._tried(partial(self._enumerated_table, reach=reach), before)
        return self._enumerations[reach]

    @property
    def _read(self) -> list[Found]:
        return [*filter(None, [vars(self).get("_own")]), *self._enumerations.values()]

    def check_unchanged(self) -> None:
        """Refuse to go on if a table has been read, and the environment was edited since."""
        for found in self._read:
            if found.settings:
                found.settings.check(self.probed)

    def check_functions(self) -> None:
        """Refuse to go on if the user's functions no longer give the atoms that they gave a table.

        They may read any data, so the only way to tell is to run them again.
        """
        for found in self._read:
            if found.atoms and found.unlabelled and self.observer.functions:
                check_atoms(found.atoms, self._labelled(found.unlabelled))


def _reward_size(env: Env) -> int:
    env.reset(seed=0)
    env.action_space.seed(0)
    return int(np.size(np.asarray(env.step(random_action(env))[1])))
