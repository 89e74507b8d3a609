"""The problem: an environment, its norms and a discount."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from morl_norms.checks import choice, counted, name_list, named_numbers, not_negative, real, whole
from morl_norms.environment.atoms import Rules
from morl_norms.environment.making import core, declared_clock, shortest, time_limit
from morl_norms.environment.observations import in_words
from morl_norms.environment.observer import Observer
from morl_norms.environment.observing import Observed
from morl_norms.errors import InputError, located, unknown
from morl_norms.files import PathLike
from morl_norms.norms import Norm, Permission, RewardMachine, Rulebook, compile_norms
from morl_norms.norms.rulebook import costs_of
from morl_norms.planning.model import Floats
from morl_norms.product.builder import build_product
from morl_norms.product.growth import MAX_STATES
from morl_norms.product.horizons import can_outlast, needs_horizon
from morl_norms.product.layout import ObservationLayout
from morl_norms.product.live import ProductEnv
from morl_norms.product.planned import Product
from morl_norms.product.reader import Reader
from morl_norms.product.tracker import Tracker
from morl_norms.saved_weights import read_weights
from morl_norms.sources.base import Base, Found
from morl_norms.sources.discovery import is_stock
from morl_norms.sources.enumeration.search import Reach
from morl_norms.sources.longest_walk import LONGEST_CLOCK, seen_limit
from morl_norms.sources.table import BaseTable

GUARANTEES = ("fewest", "discounted", "everywhere")

Numbers = Mapping[str, float] | Sequence[float] | Floats
"""One for each of some names: by name, or in their order."""

_OF_THE_BASE = ("model", "actions", "labels", "events", "atoms", "state", "observe", "ignore")


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An environment, its norms by priority with the highest first, and the learner's discount.

    The keywords are the keys of the problem file. ``env`` is an environment, its id, or a function that makes
    one, and can be left out where ``model`` is given. The attribute is always an environment.

    Examples:
        >>> norms = [Norm("no_hole", forbid="hole")]
        >>> lake = Problem("FrozenLake-v1", norms, 0.95, labels={"hole": [5, 7, 11, 12]})
        >>> lake.product.model.n_states
        11
    """

    env: Any = None
    """The Gymnasium environment."""
    norms: Sequence[Norm | Permission] = ()
    """The norms, with the highest priority first. Permissions may be given among them."""
    discount: float = None  # type: ignore[assignment]
    """The learner's discount: above 0, and at most 1. It is required."""
    _: KW_ONLY
    permissions: Sequence[Permission] = ()
    """The exceptions to the norms."""
    margin: float | None = None
    """How far any one weight may move and stay safe. By default it is 1% of the largest task reward."""
    guarantee: str = "fewest"
    """How compliance is measured: by the ``fewest`` expected violations, by ``discounted`` ones, or by
    discounted ones from ``everywhere`` that an agent can get to.
    """
    at_most: Mapping[str, float] | None = None
    """Budgets of expected violations in an episode, by norm, in place of the norms' own."""
    slack: float | None = None
    """A budget for each norm that has none: its fewest violations, plus this share of those without norms. By
    default it is 0, or 0.01 where no weights give that.
    """
    horizon: int | None = None
    """The step that terminates an episode."""
    task_weights: Numbers | None = None
    """How a vector reward adds up to one task: a list, or a mapping by component."""
    task: RewardMachine | None = None
    """A reward machine whose payments are the task."""
    actions: Sequence[str] | None = None
    """The actions' names, in order, for norms to use."""
    labels: Rules = None
    """What holds in a state. Each name has a list of observations, a comparison such as ``"obs[0] > 3"`` or a
    function of ``(obs, info)``. One such function may instead give all the names that hold.
    """
    events: Rules = None
    """What happens on a step, given like ``labels``. A comparison may read ``obs``, ``action``, ``reward``,
    ``next_obs`` and ``info``.
    """
    atoms: Sequence[str] | None = None
    """The names that those functions return, or that the environment reports without declaring them."""
    state: Callable[..., Any] | None = None
    """A function that makes an observation discrete, for tabular learning."""
    model: BaseTable | Mapping[str, Any] | None = None
    """The environment's table, as from ``table_from_arrays``, ``table_from_function`` or ``table_from_file``.
    """
    observe: Sequence[str] | Observed | None = None
    """Attributes of the simulator that the agent sees too, where observations hide part of the state."""
    ignore: Sequence[str] | None = None
    """Attributes or globals of the simulator that have no bearing on its steps."""
    max_runs: int | None = None
    """The most runs of ``reset`` and ``step`` to spend on building an exact model. 0 turns that off."""
    max_states: int = MAX_STATES
    """The most states that the product may have."""
    name: str = "problem"
    """What results call the problem."""
    path: Path | None = None
    """The file that it came from, which errors name."""
    _reuse: InitVar[Base | None] = None
    base: Base = field(init=False)
    rulebook: Rulebook = field(init=False)
    budgets: dict[str, float] = field(init=False)
    """The expected violations that some objectives may have."""

    def __post_init__(self, _reuse: Base | None) -> None:
        put = partial(object.__setattr__, self)
        with located(self.path):
            put("discount", real("discount", self.discount, "above 0 and at most 1", lambda x: 0 < x <= 1))
            if self.margin is not None:
                put("margin", real("margin", self.margin, "above 0", lambda x: x > 0))
            if self.slack is not None:
                put("slack", not_negative("slack", self.slack))
            if self.horizon is not None:
                put("horizon", whole("horizon", self.horizon))
            put("max_runs", counted("max_runs", self.max_runs))
            put("max_states", whole("max_states", self.max_states))
            choice("guarantee", self.guarantee, GUARANTEES)
            if not isinstance(self.name, str):
                raise InputError(f"name must be text, got {self.name!r}")
            rules = [*_rules("norms", self.norms), *_rules("permissions", self.permissions)]
            norms = tuple(rule for rule in rules if isinstance(rule, Norm))
            put("norms", norms)
            put("permissions", tuple(rule for rule in rules if isinstance(rule, Permission)))
            if isinstance(self.task, str | Path):
                put("task", RewardMachine.read(self.task))

            costs = costs_of(norms)
            reading = {key: getattr(self, key) for key in _OF_THE_BASE} | {"costs": costs}
            # Costs are read from steps, as events are. A base that reads more of them will do.
            if _reuse and any(_reuse.observer.costs.get(name) != rule for name, rule in costs.items()):
                _reuse = None
            put("base", _reuse or Base(self.env, prefix=f"{self.path}: " if self.path else "", **reading))
            put("env", self.base.env)
            names = {"atoms": self.observer.atoms, "actions": self.observer.action_names}
            put("rulebook", compile_norms(norms, self.permissions, task=self.task, **names))
            if self.task_weights is not None:
                weights = named_numbers("task_weights", self.task_weights, self._components)
                put("task_weights", tuple(weights.tolist()))
            own = {norm.name: norm.at_most for norm in self.rulebook.norms if norm.at_most is not None}
            put(
                "budgets",
                self.by_objective(own) | self.by_objective({} if self.at_most is None else self.at_most),
            )
            if both := set(self.task_names) & set(self.objectives):
                raise InputError(f"{min(both)!r} is both a norm and a component of the task's reward")

    @property
    def observer(self) -> Observer:
        """Turns the environment's steps into labels, actions, events and state keys."""
        return self.base.observer

    @property
    def objectives(self) -> tuple[str, ...]:
        """The norms' objectives by priority. Norms of one rank share one, and priced norms have none."""
        return self.rulebook.objectives

    @property
    def _components(self) -> tuple[str, ...]:
        return ("task",) if self.task is not None and not self.task.adds else self.base.reward_names

    @property
    def task_names(self) -> tuple[str, ...]:
        """The task's components in the live reward and in ``product.by_component``."""
        priced = len(self._components) > 1 and (self.task is not None or self.rulebook.prices.any())
        return (*self._components, "prices") if priced else self._components

    @property
    def task_vector(self) -> Floats:
        """The weights that add the components of ``task_names`` up to one task."""
        self.require_one_task()
        given = () if len(self.task_names) == 1 else np.asarray(self.task_weights)
        return np.append(given, 1.0)[: len(self.task_names)]

    def require_one_task(self) -> None:
        """Refuse a task of several components, unless ``task_weights`` adds them up."""
        if len(self.task_names) > 1 and self.task_weights is None:
            with located(self.path):
                raise InputError(
                    f"the task's reward has the components {', '.join(self._components)}; "
                    "give task_weights to say how they add up"
                )

    def weight_vector(self, weights: Numbers | PathLike) -> Floats:
        """One penalty weight for each objective. In a mapping, or its file, a norm stands for its rank."""
        given, aliases = read_weights(weights), self._objective_of
        if isinstance(given, Mapping) and (
            priced := given.keys() & (set(self.rulebook.names) - set(aliases))
        ):
            raise InputError(
                f"weights: the norm {min(priced)!r} has a fixed price, and takes no other weight"
            )
        return named_numbers("weights", given, self.objectives, aliases, signed=False)

    def by_objective(self, at_most: Mapping[str, float]) -> dict[str, float]:
        """Budgets under their objectives' names. A norm's name stands for its rank's."""
        if not isinstance(at_most, Mapping):
            raise InputError(f"at_most must map norms' names to numbers, got {at_most!r}")
        budgets: dict[str, float] = {}
        for name, given in at_most.items():
            if name not in self._objective_of:
                raise InputError(f"at_most: {unknown('objective', str(name), self._objective_of)}")
            objective, budget = self._objective_of[name], not_negative(f"at_most: {name!r}", given)
            if (other := budgets.setdefault(objective, budget)) != budget:
                raise InputError(
                    f"at_most: the norms of {objective!r} share one budget, got {other:g} and {budget:g}"
                )
        return budgets

    @property
    def has_budgets(self) -> bool:
        """Whether it asks for anything but strict compliance."""
        return bool(self.budgets or (self.slack and self.objectives))

    @property
    def shows_discounted(self) -> bool:
        """Whether an agent may be judged by its discounted violations, so that evaluations have them."""
        return self.has_budgets or self.guarantee != "fewest"

    @property
    def _objective_of(self) -> dict[str, str]:
        return {name: group for group, norms in self.rulebook.members.items() for name in (group, *norms)}

    @property
    def _reach(self) -> Reach:
        steps = shortest(self.horizon, declared_clock(self.env)) if self.horizon else time_limit(self.env)
        return Reach(steps, self.max_runs)

    @property
    def found(self) -> Found:
        """The environment's table, or why there is none."""
        with located(self.path):
            return self.base.found(self.rulebook.atoms, self._reach)

    @property
    def live(self) -> Problem:
        """For work that needs a model only to settle the horizon, and so waits for no large one."""
        if {"effective_horizon", "_own_clock"} <= vars(self).keys():
            return self
        with located(self.path):
            quick = self.base.is_quick(self.rulebook.atoms, self._reach)
        # Planning refuses a simulator that must end and need not. Live, its endings are left to it.
        with suppress(InputError):
            if quick:
                _ = self.effective_horizon
                return self
        return self.unenumerated

    @property
    def table(self) -> BaseTable:
        """The environment's table, with the problem's labels and events."""
        if (reason := self.found.lacks(self.rulebook.atoms)) or self.found.table is None:
            with located(self.path):
                raise InputError(f"there is no model to plan on: {reason}")
        return self.found.table

    @cached_property
    def unenumerated(self) -> Problem:
        """For those who ask for samples. It has a model only if the environment gives one."""
        return (
            self
            if self.max_runs == 0 or self.base.has_own_table(self.rulebook.atoms)
            else self.replace(max_runs=0)
        )

    @property
    def why_no_model(self) -> str | None:
        """Why the environment can only be sampled, or ``None`` if it has a table that can be trusted."""
        with located(self.path):
            self.base.check_unchanged()
            return self.found.lacks(self.rulebook.atoms)

    @property
    def has_model(self) -> bool:
        """Whether exact answers are possible. If not, ``why_no_model`` gives the reason."""
        return self.why_no_model is None

    @cached_property
    def reader(self) -> Reader:
        """Turns what the observer saw into the next monitor states and a reward vector."""
        scale = (
            np.asarray(self.task_weights).item() if self.task_weights and len(self._components) == 1 else 1.0
        )
        return Reader(self.rulebook, self.observer.action_names, len(self.base.reward_names), scale)

    def product_of(self, table: BaseTable, horizon: int | None) -> Product:
        """The product of these norms and any table of the environment, such as one estimated from samples."""
        combine = None if self.task_weights is None else self.task_vector
        with located(self.path):
            product = build_product(table, self.reader, horizon, combine=combine, max_states=self.max_states)
        return dataclasses.replace(
            product,
            in_words=getattr(core(self.env), "describe_observation", in_words),
            time_limit=None if horizon else self.time_limit,
        )

    @cached_property
    def product(self) -> Product:
        """The product as a model. An ``InputError`` gives the reason if there is none."""
        table, horizon = self.table, self.effective_horizon
        # Settling the horizon may have built it.
        return vars(self).get("product") or self.product_of(table, horizon)

    @cached_property
    def _own_clock(self) -> int | None:
        """The step at which the environment truncates by itself. Only a wrapper's limit can be lifted."""
        base = self.base
        if (declared := declared_clock(self.env)) or base.given is None or is_stock(self.env):
            return declared
        if (table := (found := self.found).table) is None or found.runs:
            return found.clock
        steps = max(LONGEST_CLOCK, min(self.horizon or 0, self.max_states))
        with located(self.path):
            return base.probed(lambda env: seen_limit(env, table, self.observer.first_action, steps))

    @property
    def time_limit(self) -> int | None:
        """The step at which a ``TimeLimit`` wrapper or the environment's own clock truncates episodes."""
        return shortest(time_limit(self.env), self._own_clock)

    @cached_property
    def effective_horizon(self) -> int | None:
        """The step that terminates episodes: the ``horizon``, or a time limit that cannot be left out."""
        if self.horizon is not None:
            return shortest(self.horizon, self._own_clock)
        limit, duties = self.time_limit, self.rulebook.needs_ending
        if limit and self.has_model and self.table.horizon:
            return limit
        if self.discount == 1 or duties:
            if not self.has_model:
                return limit
            # Norms never end an episode, so the smaller product without them settles it.
            bare = self.replace(norms=(), permissions=()).product_of(self.table, None).model
            if limit is None and not bare.always_ends:
                needs = "discount = 1" if self.discount == 1 else f"the norm {duties[0]!r}"
                with located(self.path):
                    raise InputError(
                        f"{needs} needs every episode to end, but an agent can go on for ever and the "
                        "environment has no time limit; set horizon, the step at which an episode terminates"
                    )
            if limit and (can_outlast(bare, limit) if duties else not bare.always_ends):
                return limit
        if limit is None or not self.has_model:
            return None
        try:
            unlimited = self.product_of(self.table, None)
        except InputError:  # too large, perhaps only beyond the limit; the live product needs no model
            return limit
        if needs_horizon(unlimited.model, limit):
            return limit
        vars(self)["product"] = unlimited
        return None

    @property
    def longest_episode(self) -> int | None:
        return self.effective_horizon or self.time_limit

    def tracker(self) -> Tracker:
        return Tracker(self.observer, self.reader, self.effective_horizon)

    @cached_property
    def layout(self) -> ObservationLayout:
        """Joins and splits the observations of the live product."""
        return ObservationLayout(self.env.observation_space, self.rulebook.sizes, self.effective_horizon)

    def replace(self, **changes: Any) -> Problem:
        """A problem with other values for some keywords. It shares whatever they leave as it was."""
        keys = [each.name for each in dataclasses.fields(self) if each.init]
        if stray := changes.keys() - set(keys):
            raise InputError(unknown("keyword", min(stray), keys))
        values: dict[str, Any] = {
            **{key: getattr(self, key) for key in keys},
            "env": self.base.given,
            **changes,
        }
        if "norms" in changes and "at_most" not in changes and self.at_most:
            # A budget goes with its norms.
            left = {getattr(norm, "name", None) for norm in _rules("norms", changes["norms"])}
            given, members = self.by_objective(self.at_most), self.rulebook.members
            values["at_most"] = {norm: given[name] for name in given for norm in left & set(members[name])}
        changed = Problem(**values, _reuse=None if changes.keys() & {"env", *_OF_THE_BASE} else self.base)
        kept = [] if changes.keys() & {"env", "horizon", "max_runs", *_OF_THE_BASE} else ["_own_clock"]
        if changes.keys() <= {"margin", "guarantee", "name", "at_most", "slack"}:
            kept += ["reader", "product", "effective_horizon", "layout"]
        vars(changed).update({key: vars(self)[key] for key in kept if key in vars(self)})
        return changed

    def with_horizon(self, horizon: int | None) -> Problem:
        """The problem with its time limit, which samples may have found, as the horizon; or with none."""
        changed = self.replace(horizon=horizon)
        if horizon is None and self.has_model and self.table.horizon:  # which holds for no longer episode
            changed = changed.replace(max_runs=0)
        vars(changed)["effective_horizon"] = horizon
        if horizon not in (None, self.time_limit):
            vars(changed)["_own_clock"] = horizon
        return changed

    def reordered(self, names: Sequence[str] | str) -> Problem:
        """The problem in this order of priority, a list or ``"a > b"``. A norm stands for its rank."""
        names = re.split("[,>]", names) if isinstance(names, str) else names
        members, given = self.rulebook.members, name_list("the order", names)
        groups = self._objective_of
        for name in given:
            if name not in groups:
                raise InputError(f"the order: {unknown('objective', name, groups)}")
        order = list(dict.fromkeys(groups[name] for name in given))
        if lacking := [group for group in members if group not in order]:
            raise InputError(
                f"the order must name every objective, and lacks {', '.join(map(repr, lacking))}"
            )
        by_name = {norm.name: norm for norm in self.rulebook.norms}
        norms = [
            dataclasses.replace(norm, rank=rank) if (norm := by_name.pop(name)).rank else norm
            for rank, group in enumerate(order, 1)
            for name in members[group]
        ]
        return self.replace(norms=[*norms, *by_name.values()])

    def __deepcopy__(self, memo: dict[int, Any]) -> Problem:
        # It is frozen, and Gymnasium's wrappers copy the spec that holds it.
        return self

    def __repr__(self) -> str:
        env = self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__
        order = " > ".join(self.objectives) or "no norm"
        return f"<Problem {self.name!r}: {env}, {order}, discount {self.discount:g}>"


def _rules(what: str, given: Any) -> list[Norm | Permission]:
    listed = list(given) if np.iterable(given) and not isinstance(given, str | set) else [given]
    for rule in listed:
        if not isinstance(rule, Norm | Permission):
            raise InputError(f"{what} must be a list of Norm and Permission objects, got {rule!r}")
    return listed


def make(
    problem: Problem, weights: Numbers | PathLike | None = None, *, render_mode: str | None = None
) -> ProductEnv:
    """The product of a problem's environment and norms, live, on a copy of the environment.

    Its reward is a vector, as in MO-Gymnasium. Given penalty ``weights``, it is the one number
    ``task - Σ weight · count``, for any RL library.
    """
    if hasattr(problem, "parallel_env"):  # many agents
        return problem.parallel_env(weights, render_mode=render_mode)
    if not isinstance(problem, Problem):
        raise InputError(f"make needs a Problem, such as load(path) returns, got {problem!r}")
    problem.base.check_unchanged()
    problem = problem.live
    mix = None if weights is None else np.append(problem.task_vector, problem.weight_vector(weights))
    names = (*problem.task_names, *problem.objectives)
    env = ProductEnv(problem.base, problem.reader, problem.layout, names, mix, render_mode)
    label = re.sub(r"[^\w.-]+", "_", problem.name) or "problem"
    env.spec = EnvSpec(
        f"morl_norms/{label}-v0",
        partial(make, problem, weights),
        max_episode_steps=problem.longest_episode,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"render_mode": render_mode},
    )
    return env
