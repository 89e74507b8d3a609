"""What each result says to people, as paragraphs and tables.

Results are known by name, so that printing a light one does not import the solvers behind the others.
"""

from collections.abc import Callable, Iterable
from typing import Any

from morl_norms.reporting.layout import Block
from morl_norms.reporting.summaries import deep, episodes, learning, listings, shields, tradeoffs, weights

_SUMMARIES: dict[str, Callable[[Any], Iterable[Block]]] = {
    "Weights": weights.of_weights,
    "DeepWeights": deep.of_weights,
    "DeepVerdict": deep.of_verdict,
    "LearnedFront": deep.of_front,
    "Verdict": weights.of_verdict,
    "Episode": episodes.of_episode,
    "Audit": episodes.of_audit,
    "Evaluation": learning.of_evaluation,
    "Training": learning.of_training,
    "Shield": shields.of_shield,
    "ShieldedEvaluation": shields.of_evaluation,
    "Export": shields.of_export,
    "Sweep": learning.of_sweep,
    "Pareto": tradeoffs.of_pareto,
    "Conflicts": tradeoffs.of_conflicts,
    "Overview": listings.of_overview,
    "Examples": listings.of_examples,
    "Report": listings.of_report,
    "PerAgent": listings.of_agents,
}


def summary(result: object) -> Iterable[Block]:
    return _SUMMARIES[type(result).__name__](result)
