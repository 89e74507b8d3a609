"""``train``, ``evaluate``, ``weights`` and ``verify`` for many agents. Those commands hand over to these."""

from collections.abc import Iterator, Mapping
from typing import Any

from morl_norms.agents.environments import Agent
from morl_norms.agents.episodes import sampled_together
from morl_norms.agents.learning import ROUNDS, STEPS_PER_AGENT, learn
from morl_norms.agents.policies import acting, controllers, with_fallbacks
from morl_norms.agents.problem import MultiAgentProblem
from morl_norms.agents.results import AgentWeights, Evaluations, Trainings, Verdicts
from morl_norms.agents.seat import among
from morl_norms.checks import counted, optional_whole
from morl_norms.commands.arguments import TABULAR, chosen_learner, observes_product, overridden, to_train_with
from morl_norms.commands.outputs import check_outputs
from morl_norms.commands.weights import verify as verify_for_one
from morl_norms.commands.weights import weights as weights_for_one
from morl_norms.errors import InputError, located
from morl_norms.files import PathLike
from morl_norms.learning.episodes import EPISODES, conclusive, following
from morl_norms.learning.sampling import stream
from morl_norms.problem import Problem
from morl_norms.summary import by_name

_MOST_ROUNDS = 30


def train(
    problem: MultiAgentProblem,
    *,
    learner: str | None = None,
    weights: Any = None,
    margin: float | None = None,
    guarantee: str | None = None,
    steps: int | None = None,
    rounds: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> Trainings:
    """Train each agent by its own rewards, in turn, for at most ``rounds`` turns and ``steps`` in all.

    ``weights`` are everyone's, or a mapping from each agent to its own. The scalarised learner's default is
    each agent's minimal ones, which take ``steps`` of their own to find.
    """
    problem, seed = _configured(problem, guarantee=guarantee, margin=margin), counted("seed", seed) or 0
    steps, rounds = counted("steps", steps), optional_whole("rounds", rounds, most=_MOST_ROUNDS) or ROUNDS
    with located("for many agents"):
        learner = chosen_learner(learner, TABULAR, priced=weights is not None or margin is not None)
    check_outputs(problem, out=out)
    start = None
    if learner == "scalarised" and weights is None:
        weights, start = _minimal(problem, steps, seed)
    penalties = None if weights is None else problem.weight_vectors(weights)
    learned = learn(problem, penalties, steps, rounds, seed, start)
    if out is not None:
        learned.policies.save(out)
    named = None if penalties is None else {a: by_name(problem.objectives, w) for a, w in penalties.items()}
    evaluation = sampled_together(problem, acting(problem, learned.policies, following), EPISODES, seed)
    return Trainings(
        learner, named, learned.steps, learned.rounds, learned.stopped, learned.policies, evaluation, out
    )


def _minimal(problem: MultiAgentProblem, steps: int | None, seed: int) -> tuple[Any, Any]:
    """Each agent's weights, and the policies that they were estimated beside."""
    if not problem.objectives:
        return [], None
    found = weights(problem, steps=steps, seed=seed)
    for agent, own in found.agents.items():
        with located(str(agent)):
            to_train_with(own)
    return found.weights, found.policies


def evaluate(
    problem: MultiAgentProblem,
    policy: Any,
    *,
    episodes: int | None = None,
    seed: int = 0,
    observes: str = "environment",
    longest: int | None = None,
    fallback: Any = None,
) -> Evaluations:
    """Run the agents together. ``policy`` is their file, a policy or function for each, or one function.

    ``fallback`` is one controller for the states that any policy has not learned, or a mapping from agents.
    """
    found = with_fallbacks(problem, controllers(problem, policy), fallback)
    acts = acting(_configured(problem), found, following, observes_product(observes))
    episodes = optional_whole("episodes", episodes) or EPISODES
    longest = optional_whole("longest", longest)
    together = sampled_together(problem, acts, episodes, counted("seed", seed) or 0, longest)
    for agent, own in together.agents.items():
        with located(str(agent)):
            conclusive(problem.agents[agent], own)
    return together


def weights(
    problem: MultiAgentProblem,
    *,
    policies: Any = None,
    guarantee: str | None = None,
    margin: float | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    episodes: int | None = None,
) -> AgentWeights:
    """Each agent's minimal weights, estimated while the others follow ``policies``.

    Without those, half of the ``steps`` go to training all agents lexicographically.
    """
    problem = _configured(problem, guarantee=guarantee, margin=margin)
    others, turns = _turns(problem, policies, method, steps, seed, episodes)
    found = {agent: weights_for_one(own, **budget) for agent, own, budget in turns}
    return AgentWeights(found, others, problem.objectives)


def verify(
    problem: MultiAgentProblem,
    weights: Any,
    *,
    policies: Any = None,
    guarantee: str | None = None,
    method: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    episodes: int | None = None,
) -> Verdicts:
    """Whether these penalties are safe for each agent. The keywords are those of ``weights``."""
    problem = _configured(problem, guarantee=guarantee)
    penalties = problem.weight_vectors(weights)
    others, turns = _turns(problem, policies, method, steps, seed, episodes)
    return Verdicts({a: verify_for_one(own, penalties[a], **budget) for a, own, budget in turns}, others)


def _configured(problem: MultiAgentProblem, **settings: Any) -> MultiAgentProblem:
    for own in problem.agents.values():
        own.require_one_task()
    return overridden(problem, settings)


def _turns(
    problem: MultiAgentProblem,
    policies: Any,
    method: str | None,
    steps: int | None,
    seed: int,
    episodes: int | None,
) -> tuple[Mapping[Agent, Any], Iterator[tuple[Agent, Problem, dict[str, Any]]]]:
    """The policies that are given, and each agent's problem among them with its share of the budget."""
    if method not in (None, "learn"):
        raise InputError(f"many agents have no model, so the only method is 'learn', got {method!r}")
    steps, seed, n = counted("steps", steps), counted("seed", seed) or 0, len(problem.agents)
    episodes, half = counted("episodes", episodes), None if steps is None else steps // 2
    if policies is not None:
        others: Mapping[Agent, Any] = controllers(problem, policies)
    elif (learned := learn(problem, None, half, ROUNDS, seed)).stopped == "interrupted":
        raise KeyboardInterrupt
    else:
        others, steps = learned.policies, half
    if steps is not None and steps < n:
        raise InputError(f"{n} agents need at least {n} steps, got {steps}")
    budget = {"steps": STEPS_PER_AGENT if steps is None else steps // n, "episodes": episodes}
    return others, (
        (agent, among(problem, agent, others), {**budget, "seed": stream(seed, _MOST_ROUNDS, place)})
        for place, agent in enumerate(problem.agents)
    )
