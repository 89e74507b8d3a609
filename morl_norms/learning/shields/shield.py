"""A shield: the actions that keep any controller within the problem's guarantee."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from morl_norms.changes.edits import in_words
from morl_norms.checks import action_flags
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.exports import file as exported
from morl_norms.learning.policies.protocol import place_of, state_in_words
from morl_norms.learning.samples import reuse
from morl_norms.learning.samples.estimate import Evidence
from morl_norms.learning.saved import archive, identity
from morl_norms.learning.saved.states import States
from morl_norms.planning.model import Mask
from morl_norms.portable.shielding import Credit, Offers, ShieldTable
from morl_norms.portable.states import StateNumbers, UnknownState
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker
from morl_norms.result import Diagnosis, Result

KIND = "shield"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Shield(Result):
    """The result of ``shield``: a guard that keeps any controller to its ``bound``.

    Call ``reset`` as an episode begins, let it ``correct`` each action, and let it ``observe`` each step.

    Examples:
        >>> import morl_norms
        >>> problem = morl_norms.load("cliff")
        >>> shield, env = morl_norms.shield(problem), problem.env
        >>> shield.reset(*env.reset())
        >>> observation, reward, terminated, truncated, info = env.step(action := shield.correct(0))
        >>> shield.observe(action, observation, reward, terminated, info)
        {}
    """

    status: str
    """``guaranteed``, ``bounded`` where a slack went into the bound, or ``estimated`` from samples."""
    guarantee: str
    """How ``bound`` counts violations: undiscounted under ``fewest``, and otherwise discounted."""
    bound: dict[str, float]
    """The most violations that any controller has under it, in expectation."""
    first_credit: dict[str, float]
    """What the reference policy leaves of each budget. A strict shield has none."""
    task: float
    """The task's value if it replaces every action, or at least that under budgets."""
    n_states: int
    """How many product states it covers."""
    evidence: Evidence | None = None
    """From samples, how much experience it rests on."""
    out: PathLike | None = None
    """The file that it was saved to."""
    problem: Problem = field(repr=False)
    states: States = field(repr=False)
    tables: Mapping[str, Any] = field(repr=False)
    """For each action on offer: ``rows`` and ``actions`` as in a policy, task ``values``, and ``costs``."""

    @property
    def count_discount(self) -> float:
        return 1.0 if self.guarantee == "fewest" else self.problem.discount

    @cached_property
    def ceiling(self) -> list[float]:
        """The credit that covers every cost for ever."""
        if self.count_discount == 1:
            return [np.inf] * len(self.first_credit)
        most = self.tables["costs"].max(axis=0, initial=0) / (1 - self.count_discount)
        return np.maximum(most, [*self.first_credit.values()]).tolist()

    def new_credit(self) -> Credit:
        return Credit(self.first_credit.values(), self.ceiling, self.count_discount)

    @cached_property
    def table(self) -> ShieldTable:
        problem, states = self.problem, self.states
        numbers = StateNumbers(states.each_key(), states.labels, states.allowed, problem.rulebook.atoms)
        return ShieldTable(numbers, self.tables, problem.observer.first_action, problem.effective_horizon)

    def offers(self, episode: Tracker, mask: Callable[[], Any]) -> Offers:
        """Those of the episode's state, or a ``LookupError`` if that is outside the model."""
        if offers := self.table.offers(episode, mask):
            return offers
        raise self.unknown(episode.key, episode.labels, episode.monitors, episode.steps)

    def planned_offers(self, product: Product, state: int, mask: Mask) -> Offers:
        """Those of a state of the model, or none."""
        return self.table.look_up(place_of(product, state), lambda: mask)

    def unknown(self, *where: Any) -> UnknownState:
        advice = (
            "Make it from more steps" if self.status == "estimated" else "The environment has left its model"
        )
        return UnknownState(
            f"the shield does not know the state {state_in_words(self.problem, *where)}. {advice}"
        )

    def flags(self, actions: list[int]) -> Mask:
        observer = self.problem.observer
        flags = np.zeros(observer.n_actions, np.bool_)
        for action in actions:
            flags[action - observer.first_action] = True
        return flags

    def action(self, given: Any) -> int:
        """A controller's action as a plain number."""
        number = given.item() if getattr(given, "shape", None) in ((), (1,)) else given
        if not isinstance(number, int) or number not in self.problem.env.action_space:
            raise InputError(f"{given!r} is no action of {self.problem.env.action_space}")
        return number

    @cached_property
    def _loop(self) -> _Loop:
        return _Loop(self.problem.tracker(), self.new_credit())

    @property
    def credit(self) -> dict[str, float]:
        """What is left of each budget in this episode."""
        return dict(zip(self.first_credit, self._loop.credit.left, strict=True))

    def reset(self, observation: Any, info: Mapping[str, Any]) -> None:
        """Begin an episode with what the environment's ``reset`` returned."""
        loop = self._loop
        loop.episode.begin(observation, info)
        loop.credit.reset()
        loop.running, loop.mask = True, None

    def _on_offer(self, mask: Any) -> Offers:
        loop = self._running()
        loop.mask = loop.mask if mask is None else action_flags(mask, self.problem.observer.n_actions)
        return self.offers(loop.episode, lambda: loop.mask)

    def _running(self) -> _Loop:
        if not self._loop.running:
            raise InputError("call the shield's reset(observation, info) at the start of each episode")
        return self._loop

    def allowed(self, mask: Any = None) -> Mask:
        """Whether each action is allowed now. The environment's ``mask`` matters if it tells states apart."""
        return self.flags(self._loop.credit.allowed(self._on_offer(mask)))

    def correct(self, action: Any, mask: Any = None) -> int:
        """The action if it is allowed, and otherwise the allowed one that is best for the task."""
        return self._loop.credit.correct(self._on_offer(mask), self.action(action))

    def observe(
        self,
        action: Any,
        observation: Any,
        reward: Any,
        terminated: bool,
        info: Mapping[str, Any],
        truncated: bool = False,
    ) -> dict[str, float]:
        """Take in a step with the action that was really taken, and return the norms that it violated."""
        loop, action = self._running(), self.action(action)
        if self.first_credit:
            loop.credit.spend(self._on_offer(None), action)
        move, _ = loop.episode.step(action, observation, reward, terminated, truncated, info)
        loop.running, loop.mask = not move.terminated, None
        return dict(move.violated)

    def on(self, problem: Problem) -> Shield:
        """Itself for this problem, with an episode of its own. Any other problem is refused."""
        shared = problem.base is self.problem.base
        return replace(
            self, problem=_made_for("the shield", _fingerprints(self.problem, not shared), problem)
        )

    def save(self, path: PathLike) -> None:
        """Write it to a file, which ``load`` reads."""
        self.problem.base.check_unchanged()
        header, arrays = self.states.packed()
        said = {
            each.name: getattr(self, each.name) for each in fields(self) if each.repr and each.name != "out"
        }
        said |= {
            "evidence": self.evidence and self.evidence.to_dict(),
            "diagnoses": [*map(vars, self.diagnoses)],
        }
        archive.write(
            path, KIND, header | _fingerprints(self.problem) | {"said": said}, {**arrays, **self.tables}
        )

    @classmethod
    def load(cls, path: PathLike, problem: Problem) -> Shield:
        """Read the file that ``save`` or the command ``shield`` wrote for this problem and its budgets."""
        if not isinstance(problem, Problem):
            raise InputError(f"a shield is loaded for a Problem, such as load(path) returns, got {problem!r}")
        with archive.reading(path, KIND) as (header, arrays):
            states, n, said = States.unpacked(header, arrays), len(arrays["actions"]), header["said"]
            problem = _made_for(str(path), header, problem, states)
            tables = {
                "rows": archive.checked(
                    arrays["rows"], np.int32, (n, 2 + len(problem.rulebook.sizes)), np.inf
                ),
                "actions": archive.checked(arrays["actions"], np.int32, (n,), problem.observer.n_actions),
                "values": archive.checked(arrays["values"], np.float64, (n,)),
                "costs": archive.checked(arrays["costs"], np.float64, (n, len(said["first_credit"]))),
            }
            said["evidence"] = said["evidence"] and Evidence(**said["evidence"])
            said["diagnoses"] = tuple(Diagnosis(**each) for each in said["diagnoses"])
            return cls(**said, problem=problem, states=states, tables=tables)

    def export(self, path: PathLike) -> None:
        """Write it for a machine that has only NumPy."""
        header = {"credit": self.first_credit, "ceiling": self.ceiling, "count_discount": self.count_discount}
        exported.write(path, KIND, self.problem, self.states, header, self.tables)


@dataclass
class _Loop:
    episode: Tracker
    credit: Credit
    running: bool = False
    mask: Mask | None = None


def _terms(problem: Problem) -> dict[str, Any]:
    return {
        "at_most": problem.budgets,
        "slack": problem.slack or 0.0,
        "guarantee": problem.guarantee,
        "discount": problem.discount,
    }


def _fingerprints(problem: Problem, with_dynamics: bool = True) -> dict[str, Any]:
    dynamics = identity.dynamics(problem) if with_dynamics else None
    return identity.fingerprints_of(problem) | {"terms": _terms(problem), "dynamics": dynamics}


def _made_for(
    what: str, header: Mapping[str, Any], problem: Problem, states: States | None = None
) -> Problem:
    """A shield makes a promise, so unlike a policy it is also refused after an edit of the environment."""
    problem = identity.trained_for(what, header, problem, states)
    for key, asked in _terms(problem).items():
        if header["terms"][key] != asked:
            raise InputError(
                f"{what} was made with {key} = {header['terms'][key]}, but the problem has {asked}"
            )
    if header["dynamics"] and (
        places := reuse.suspects(header["dynamics"], now := identity.dynamics(problem))
    ):
        edits, _ = problem.base.probed(lambda env: reuse.edited(places, now, problem, env))
        if edits:
            raise InputError(f"{what} was made for another environment: {in_words(edits)} was changed")
    return problem
