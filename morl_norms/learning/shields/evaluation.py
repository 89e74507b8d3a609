"""What a shield does to a controller."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

from morl_norms.learning.policies.episodes import EPISODES, sampled
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.shields.actor import Shielded, Watched
from morl_norms.learning.shields.shield import Shield
from morl_norms.result import Diagnosis


@dataclass(frozen=True, repr=False, kw_only=True)
class ShieldedEvaluation(Evaluation):
    """The result of ``evaluate`` with a shield. The fields of ``Evaluation`` are those under the shield."""

    unshielded: Evaluation
    """The same controller without the shield."""
    shield: Shield
    """The shield that was used."""
    interventions: float
    """The actions replaced in an episode, as the mean of ``intervention_episodes`` sampled ones."""
    intervention_rate: float
    """The share of the steps whose action was replaced."""
    intervention_episodes: int
    """How many episodes were sampled to count the replaced actions."""


def under(shield: Shield, actor: Actor) -> Shielded:
    """A controller that observes the credit must see the one that is spent."""
    if isinstance(actor, Watched):
        return Shielded(actor.actor, shield, actor.credit)
    return Shielded(actor, shield, shield.new_credit())


def trusting(shield: Shield, evaluation: Evaluation) -> Evaluation:
    """Episodes need not show a budget that the shield proves, and only a gross excess speaks against it."""

    def stands(found: Diagnosis) -> bool:
        if found.code == "budget_broken":
            return bool(2 * found.facts["low"] - found.facts["high"] > found.facts["at_most"])
        return found.code not in ("budget_not_shown", "cost_unseen")

    if shield.status == "estimated":
        return evaluation
    return replace(evaluation, diagnoses=tuple(filter(stands, evaluation.diagnoses)))


def compared(
    shield: Shield, actor: Actor, evaluate: Callable[[Actor], Evaluation], seed: int
) -> ShieldedEvaluation:
    unshielded, shielded = evaluate(actor), under(shield, actor)
    evaluation, count = trusting(shield, evaluate(shielded)), shielded.count
    if not count.episodes:
        sampled(shielded, EPISODES, seed)
    return ShieldedEvaluation(
        **{each.name: getattr(evaluation, each.name) for each in fields(evaluation)},
        unshielded=unshielded,
        shield=shield,
        interventions=count.replaced / count.episodes,
        intervention_rate=count.replaced / max(count.steps, 1),
        intervention_episodes=count.episodes,
    )
