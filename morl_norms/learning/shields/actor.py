"""Any policy or controller under a shield, as something that can be evaluated."""

from dataclasses import dataclass, field, replace
from typing import Any

from morl_norms.environment.failures import NoModel
from morl_norms.learning.policies.protocol import Actor, Chances
from morl_norms.learning.shields.shield import Shield
from morl_norms.planning.model import Mask
from morl_norms.portable.shielding import Credit, Offers
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.product.tracker import Tracker


@dataclass
class Count:
    episodes: int = 0
    steps: int = 0
    replaced: int = 0


@dataclass(frozen=True, eq=False)
class Shielded:
    actor: Actor
    shield: Shield
    credit: Credit
    count: Count = field(default_factory=Count)

    @property
    def problem(self) -> Problem:
        return self.shield.problem

    @property
    def plans(self) -> list[tuple[float, Shielded]]:
        return [(share, replace(self, actor=plan)) for share, plan in self.actor.plans]

    def act(self, episode: Tracker, mask: Any) -> tuple[Any, bool]:
        if not episode.steps:
            self.credit.reset()
            self.count.episodes += 1
        action, known = self.actor.act(episode, mask)
        if action is None:
            return None, known
        offers = self.shield.offers(episode, lambda: mask)
        taken = self._taken(offers, action)
        self.credit.spend(offers, taken)
        self.count.steps += 1
        self.count.replaced += taken != action
        return taken, known

    def _taken(self, offers: Offers, action: int) -> int:
        return self.credit.correct(offers, action)

    def planned(self, product: Product, state: int, mask: Mask) -> tuple[Chances, bool]:
        """The credit is no part of the model's states."""
        offers, first = self.shield.planned_offers(product, state, mask), self.problem.observer.first_action
        if self.shield.first_credit or not offers:
            raise NoModel
        options, known = self.actor.planned(product, state, mask)
        chances: dict[int, float] = {}
        for action, chance in options.items():
            taken = self._taken(offers, action + first) - first
            chances[taken] = chances.get(taken, 0.0) + chance
        return chances, known

    def on(self, problem: Problem) -> Shielded:
        return replace(self, actor=self.actor.on(problem), shield=self.shield.on(problem))

    def seeded(self, seed: int) -> Shielded:
        return replace(self, actor=self.actor.seeded(seed))

    def with_fallback(self, fallback: Any) -> Shielded:
        return replace(self, actor=self.actor.with_fallback(fallback))


class Watched(Shielded):
    """Keeps the credit for a controller that observes it, and replaces nothing."""

    def _taken(self, offers: Offers, action: int) -> int:
        return action
