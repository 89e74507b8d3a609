"""A learned policy: an action for each state of the product that the learner knows."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from morl_norms.checks import action_flags
from morl_norms.environment.atoms import Names
from morl_norms.environment.failures import NoModel
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.exports import file as exported
from morl_norms.learning.policies.agent import Agent
from morl_norms.learning.policies.controllers import Controller
from morl_norms.learning.policies.protocol import Chances, place_of, unknown_state
from morl_norms.learning.saved import archive
from morl_norms.learning.saved.identity import fingerprints_of, trained_for
from morl_norms.learning.saved.states import States
from morl_norms.planning.accuracy import CLEARLY, SAME
from morl_norms.planning.model import Floats, Indices, Mask
from morl_norms.portable.states import StateNumbers
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker
from morl_norms.sources.labelling import NoInfo


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A tabular policy.

    Call it on observations of ``make(problem)``, or use its ``agent()`` on the environment itself.
    """

    problem: Problem
    """The problem that it was learned for."""
    states: States
    rows: Indices
    """A row for each product state: its number in ``states``, its step number, and the monitors' states."""
    actions: Indices
    """Each row's action, counted from 0."""
    chances: Floats | None = None
    """For a randomised policy, each row's chance. A state then has a row for each action that it may take."""
    plan: Indices | None = None
    shares: Floats | None = None
    """For a lottery, each row's plan, and the chance of drawing each plan for an episode."""
    fallback: Controller | None = None
    """For the states that it has not learned. It is not saved."""
    random: np.random.Generator = field(default_factory=np.random.default_rng)
    """What a randomised policy draws from."""
    _drawn: list[Any] = field(default_factory=list, init=False)
    """The plan that a lottery follows, and the episode for which it was drawn."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        states: States,
        rows: Any,
        actions: Any,
        chances: Floats | None = None,
        plan: Indices | None = None,
        shares: Floats | None = None,
    ) -> Policy:
        """The policy with only those of ``states`` that its rows use."""
        rows = np.array(rows, np.int32).reshape(len(actions), 2 + len(problem.rulebook.sizes))
        is_used = np.bincount(rows[:, 0]) > 0
        used, rows[:, 0] = np.flatnonzero(is_used), (is_used.cumsum() - 1)[rows[:, 0]]
        chances = None if chances is None or (chances == 1).all() else chances
        lottery = () if shares is None or len(shares) == 1 else (plan, shares)
        return cls(problem, states.take(used), rows, np.array(actions, np.int32), chances, *lottery)

    @cached_property
    def plans(self) -> Sequence[tuple[float, Policy]]:
        if self.shares is None:
            return [(1.0, self)]

        def alone(own: Mask) -> Policy:
            chances = None if self.chances is None else self.chances[own]
            return replace(
                self, rows=self.rows[own], actions=self.actions[own], chances=chances, plan=None, shares=None
            )

        return [
            (share, alone(np.asarray(self.plan) == number))
            for number, share in enumerate(self.shares.tolist())
        ]

    def _plan_for(self, episode: Hashable) -> Policy:
        if self._drawn[1:] != [episode]:
            self._drawn[:] = self.plans[self.random.choice(len(self.plans), p=self.shares)][1], episode
        return cast(Policy, self._drawn[0])

    @staticmethod
    def rows_of(product: Product) -> Indices:
        """The ``rows`` of all the states of a product."""
        return np.column_stack([product.base_state, product.step_number, product.joint_states[product.joint]])

    @cached_property
    def _numbers(self) -> StateNumbers:
        states = self.states
        return StateNumbers(states.each_key(), states.labels, states.allowed, self.problem.rulebook.atoms)

    @cached_property
    def _by_row(self) -> dict[tuple[int, ...], Chances]:
        rows, actions = zip(*self.rows.T.tolist(), strict=True), self.actions.tolist()
        if self.chances is None:
            certain = {action: {action: 1.0} for action in set(actions)}
            return dict(zip(rows, map(certain.__getitem__, actions), strict=True))
        found: dict[tuple[int, ...], Any] = {}
        for row, action, chance in zip(rows, actions, self.chances.tolist(), strict=True):
            found.setdefault(row, {})[action] = chance
        return found

    def options(
        self, key: Hashable, labels: Names | None, monitors: Sequence[int], step: int, mask: Any = None
    ) -> Chances:
        """The allowed actions that were learned for this state.

        A state in which the norms read other labels is another state. ``None`` says that they are not known.
        """
        known = self._numbers
        mask = None if mask is None else action_flags(mask, self.problem.observer.n_actions)
        numbers = known.by_key.get(key, ()) if labels is None else known.like(key, labels, mask)
        rest = (step if self.problem.effective_horizon else 0, *monitors)
        learned = [self._by_row.get((number, *rest), {}) for number in numbers]
        if (
            labels is None
            and len({known.labels(n) for n in numbers}) > 1
            and any(each != learned[0] for each in learned)
        ):
            raise InputError(
                f"the action in state {in_words(key)} depends on labels that come from info; "
                "call policy(observation, info)"
            )
        return next((each for each in learned if each and (mask is None or all(mask[a] for a in each))), {})

    def draw(self, options: Chances) -> int:
        """One of the actions, counted from 0."""
        if len(options) == 1:
            return next(iter(options))
        return int(self.random.choice(list(options), p=list(options.values())))

    def act(self, episode: Tracker, mask: Any) -> tuple[Any, bool]:
        if self.shares is not None:
            return self._plan_for((episode, episode.episodes)).act(episode, mask)
        if self.fallback is not None:
            self.fallback.watch(episode)
        if options := self.options(episode.key, episode.labels, episode.monitors, episode.steps, mask):
            return self.draw(options) + episode.observer.first_action, True
        return None if self.fallback is None else self.fallback.act(episode, mask)[0], False

    def planned(self, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        table = product.table
        if (
            len(self._numbers.by_key) < len(self.states)
            and not self.states.labels.keys() <= table.labels.keys()
        ):
            raise NoModel  # it tells states apart by labels that the table lacks
        options = self.options(*place_of(product, state), mask)
        if options or self.fallback is None:
            return options, bool(options)
        return self.fallback.planned(product, state, mask)[0], False

    def usual(self, key: Hashable, mask: Any) -> int:
        """An allowed action that was learned for this key under any duties, or else the first allowed one."""
        habits = (self._any_action[number] for number in self._numbers.by_key.get(key, ()))
        return next((action for action in habits if mask[action]), int(np.argmax(mask)))

    @cached_property
    def _any_action(self) -> dict[int, int]:
        return dict(zip(self.rows[::-1, 0].tolist(), self.actions[::-1].tolist(), strict=True))

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None, mask: Any = None) -> int:
        """The action at an observation of ``make(problem)``, or a ``LookupError`` if none was learned there.

        ``info`` is needed if the problem's ``state`` function reads it, if it alone tells states apart, or
        for a lottery.
        """
        if self.shares is not None:
            if info is None or not (self._drawn or info.get("episode_start")):
                raise InputError(
                    "this policy draws a plan for each episode, so it must be told when one starts: call "
                    "policy(observation, info) from the info of reset() on, or use policy.agent()"
                )
            return self._plan_for(object() if info.get("episode_start") else self._drawn[1])(
                observation, info, mask
            )
        observer, untold, labels = self.problem.observer, NoInfo(), None
        seen, monitors, step = self.problem.layout.split(observation)
        with suppress(InputError):
            labels = observer.start(seen, info or untold)
        state = observer.key(seen, info or {}), None if untold.read else labels, monitors, step
        if options := self.options(*state, mask):
            return self.draw(options) + observer.first_action
        if self.fallback is None:
            raise unknown_state(self.problem, *state)
        return self.fallback(seen, info or {}, mask)

    def agent(self, fallback: Any = None) -> Agent:
        """Something that acts on the environment itself, and runs the monitors as it goes."""
        return Agent(self, fallback)

    def with_fallback(self, fallback: Any) -> Policy:
        """The same policy, with a function for the states that it has not learned.

        ``fallback`` is a function ``(obs)`` or ``(obs, info)`` of the environment's own observations.
        """
        if not isinstance(fallback, Controller | None):
            fallback = Controller(self.problem, fallback, place="the fallback")
        return self if fallback is None else replace(self, fallback=fallback)

    def seeded(self, seed: int) -> Policy:
        """The same policy, whose draws repeat from one run to the next."""
        certain = self.chances is None and self.shares is None
        return self if certain else replace(self, random=np.random.default_rng(seed))

    def on(self, problem: Problem) -> Policy:
        return replace(self, problem=trained_for("the policy", fingerprints_of(self.problem), problem))

    @property
    def _tables(self) -> dict[str, Any]:
        keys = ("rows", "actions", "chances", "plan", "shares")
        return {key: each for key in keys if (each := getattr(self, key)) is not None}

    def save(self, path: PathLike) -> None:
        """Write it to a file, which ``load`` reads. A fallback is not saved."""
        header, arrays = self.states.packed()
        archive.write(path, "policy", header | fingerprints_of(self.problem), arrays | self._tables)

    def export(self, path: PathLike) -> None:
        """Write it, without any fallback, for a machine that has only NumPy."""
        exported.write(path, "policy", self.problem, self.states, {}, self._tables)

    @classmethod
    def load(cls, path: PathLike, problem: Problem, fallback: Any = None) -> Policy:
        """Read the file that ``save`` or ``train`` wrote for this problem."""
        if not isinstance(problem, Problem):
            raise InputError(f"a policy is loaded for a Problem, such as load(path) returns, got {problem!r}")
        with archive.reading(path, "policy") as (header, arrays):
            states, n = States.unpacked(header, arrays), len(arrays["actions"])
            problem = trained_for(str(path), header, problem, states)
            rows = archive.checked(arrays["rows"], np.int32, (n, 2 + len(problem.rulebook.sizes)), np.inf)
            actions = archive.checked(arrays["actions"], np.int32, (n,), problem.observer.n_actions)
            if not states.allowed[rows[:, 0], actions].all():
                raise ValueError("an action is not allowed")
            chances = archive.checked(arrays.get("chances", np.ones(n)), np.float64, (n,), 1 + CLEARLY)
            shares = arrays.get("shares", np.ones(1))
            plan = archive.checked(arrays.get("plan", np.zeros(n, np.int32)), np.int32, (n,), len(shares))
            if abs(archive.checked(shares, np.float64, (len(shares),), 1 + CLEARLY).sum() - 1) > SAME:
                raise ValueError("the plans' chances do not sum to 1")
            policy = cls.of(problem, states, rows, actions, chances, plan, shares)
        return policy.with_fallback(fallback)

    def __repr__(self) -> str:
        size = "states" if self.chances is None else "choices, randomised"
        if self.shares is not None:
            size += f", in a lottery over {len(self.shares)} plans"
        return f"<Policy for {self.problem.name!r}: {len(self.actions):,} {size}>"
