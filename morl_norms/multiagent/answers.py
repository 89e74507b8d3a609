"""``train``, ``evaluate``, ``weights`` and ``verify`` for many agents."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from morl_norms.checks import optional_whole
from morl_norms.errors import InputError, located
from morl_norms.files import PathLike
from morl_norms.learners.learner import to_train_with
from morl_norms.learners.training import Training
from morl_norms.learning.policies.episodes import EPISODES, conclusive
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.policies.protocol import Actor
from morl_norms.learning.random_numbers import stream
from morl_norms.learning.samples.gathering import Sampling
from morl_norms.multiagent.environments import Agent
from morl_norms.multiagent.episodes import sampled_together
from morl_norms.multiagent.learning import ROUNDS, STEPS_PER_AGENT, learn
from morl_norms.multiagent.policies import actors
from morl_norms.multiagent.results import PerAgent
from morl_norms.multiagent.seat import among
from morl_norms.multiagent.team import Team
from morl_norms.problem import Problem
from morl_norms.result import by_name
from morl_norms.tradeoffs.answers.verdict import Verdict, find_verdict
from morl_norms.tradeoffs.answers.weights import Weights, find_weights

_MOST_ROUNDS = 30


def train(
    team: Team, learner: str, given: Any, sampling: Sampling, rounds: int | None, out: PathLike | None
) -> PerAgent[Training]:
    """Unless they are ``given``, the scalarised learner takes further steps to find the minimal weights."""
    rounds, start = optional_whole("rounds", rounds, most=_MOST_ROUNDS) or ROUNDS, None
    if learner == "scalarised" and given is None:
        given = []
        if team.objectives:
            found = weights(team, None, sampling)
            for agent, own in found.agents.items():
                with located(str(agent)):
                    to_train_with(own)
            given, start = found.weights, found.policies
    penalties = None if given is None else team.weight_vectors(given)
    learned = learn(team, penalties, sampling.steps, rounds, sampling.seed, start)
    if out is not None:
        learned.policies.save(out)
    evaluation = sampled_together(team, learned.policies, EPISODES, sampling.seed)
    named = {agent: by_name(team.objectives, own) for agent, own in (penalties or {}).items()}
    together: dict[str, Any] = {"learner": learner, "steps": learned.steps, "stopped": learned.stopped}
    each = {
        agent: Training(
            **together,
            weights=named.get(agent),
            policy=learned.policies[agent],
            evaluation=own,
            diagnoses=own.diagnoses,
        )
        for agent, own in evaluation.agents.items()
    }
    more = {
        "weights": named or None,
        "rounds": learned.rounds,
        "policy": learned.policies,
        "evaluation": evaluation,
        "out": out,
    }
    return PerAgent(each, {**evaluation.shared, **together, **more})


def evaluate(
    team: Team, acting: Mapping[Agent, Actor], episodes: int, seed: int, longest: int | None
) -> PerAgent[Evaluation]:
    together = sampled_together(team, acting, episodes, seed, longest)
    for agent, own in together.agents.items():
        with located(str(agent)):
            conclusive(team.agents[agent], own)
    return together


def weights(team: Team, policies: Any, sampling: Sampling) -> PerAgent[Weights]:
    others, turns = _turns(team, policies, sampling)
    found = {agent: find_weights(own, share) for agent, own, share in turns}
    first, ok = next(iter(found.values())), all(own.ok for own in found.values())
    return PerAgent(found, {
        "status": "estimated" if ok else "undecided",
        "weights": {agent: own.weights for agent, own in found.items()} if ok else None,
        "discount": first.discount,
        "policies": others,
    })  # fmt: skip


def verify(team: Team, given: Any, policies: Any, sampling: Sampling) -> PerAgent[Verdict]:
    penalties = team.weight_vectors(given)
    others, turns = _turns(team, policies, sampling)
    found = {agent: find_verdict(own, penalties[agent], share) for agent, own, share in turns}
    verdicts = {own.safe for own in found.values()}
    return PerAgent(
        found,
        {"safe": False if False in verdicts else None if None in verdicts else True, "policies": others},
    )


def _turns(
    team: Team, policies: Any, sampling: Sampling
) -> tuple[Mapping[Agent, Any], Iterator[tuple[Agent, Problem, Sampling]]]:
    """What the others follow, and each agent's problem among them with its share of the budget.

    Without ``policies``, half of the steps go to training all agents lexicographically.
    """
    if sampling.method not in (None, "learn"):
        raise InputError(f"many agents have no model, so the only method is 'learn', got {sampling.method!r}")
    steps, n = sampling.steps, len(team.agents)
    if policies is not None:
        others: Mapping[Agent, Any] = actors(team, policies)
    else:
        steps = None if steps is None else steps // 2
        if (learned := learn(team, None, steps, ROUNDS, sampling.seed)).stopped == "interrupted":
            raise KeyboardInterrupt
        others = learned.policies
    if steps is not None and steps < n:
        raise InputError(f"{n} agents need at least {n} steps, got {steps}")
    share = replace(sampling, steps=STEPS_PER_AGENT if steps is None else steps // n)
    return others, (
        (agent, among(team, agent, others), replace(share, seed=stream(sampling.seed, _MOST_ROUNDS, place)))
        for place, agent in enumerate(team.agents)
    )
