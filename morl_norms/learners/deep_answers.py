"""``weights`` and ``verify`` with a deep learner: it trains one agent, and fresh episodes judge that."""

from dataclasses import dataclass
from typing import Any

from morl_norms.errors import InputError
from morl_norms.learners.deep import Deep
from morl_norms.learners.training import Training, trained
from morl_norms.learning.policies.episodes import EPISODES
from morl_norms.problem import Problem
from morl_norms.tradeoffs.deep.result import DeepVerdict, DeepWeights


@dataclass(frozen=True)
class Verifying(Deep):
    def holds_to_aims(self) -> bool:
        return True


def _trained(problem: Problem, learner: Deep) -> tuple[Training, dict[str, Any]]:
    """The training, and the fields that both answers have."""
    if not problem.objectives:
        raise InputError(f"the problem {problem.name!r} has no norm to find or check a weight for")
    if problem.guarantee == "everywhere":
        raise InputError(
            "a deep learner is judged by its episodes, which cannot cover every state as the guarantee "
            "'everywhere' asks; use 'fewest' or 'discounted'"
        )
    if learner.episodes == 0:
        raise InputError("a deep learner's agent is judged by fresh episodes, so episodes cannot be 0")
    done = trained(problem, learner, learner.episodes or EPISODES, None)
    shared = {
        key: getattr(done, key) for key in ("learner", "steps", "curve", "idling", "policy", "diagnoses")
    }
    measure = {"guarantee": done.policy.problem.guarantee, "at_most": done.evaluation.at_most}
    return done, shared | measure | {"fresh": done.evaluation, "slack": problem.slack or 0.0}


def deep_weights(problem: Problem, learner: Deep) -> DeepWeights:
    done, shared = _trained(problem, learner)
    setting = problem.discount, problem.margin or 0.0, done.policy.problem.effective_horizon
    if not done.ok:
        return DeepWeights(*setting, status="undecided", closest=done.weights, **shared)
    printed = {name: f"{weight:.4g}" for name, weight in (done.weights or {}).items()}
    return DeepWeights(*setting, status="estimated", weights=done.weights, printed=printed, **shared)


def deep_verdict(problem: Problem, learner: Verifying) -> DeepVerdict:
    done, shared = _trained(problem, learner)
    refuted = {"budget_broken", "violations_remain", "no_better_than_nothing"} & set(done.codes)
    safe = True if done.ok else False if refuted and done.stopped == "budget" else None
    return DeepVerdict(
        safe, False, done.weights or {}, status="undecided" if safe is None else "estimated", **shared
    )
