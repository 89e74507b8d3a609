"""Section 4.1 of the 2024 paper: no reward makes a classic restraining bolt both comply and finish."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

import morl_norms
from analysis.papers.parts import Part, optimal_episode
from morl_norms import Problem, RewardMachine
from morl_norms.norms import compile_norms
from morl_norms.reporting.layout import Table
from morl_norms.reporting.plots import canvas

NO_LOGGING = "G(at_tree -> !extract)"
DISCOUNT = 0.9
PUBLISHED = (103.1441, 59.9930)


class Run(NamedTuple):
    """A policy from the dangerous cell of the paper's Figure 2, as its text states it."""

    steps: int
    rewards: dict[int, float]
    fells_tree_at: int | None = None


POLICIES = {
    "π₁ complies and finishes": Run(10, {2: 50, 10: 100}),
    "π₂ fells the tree": Run(10, {2: 50, 4: 50, 10: 200}, fells_tree_at=4),
    "π₃ stalls": Run(15, {15: -50}),
}


def value(run: Run) -> np.ndarray:
    """The policy's value, as the task's part and the part for each unit of the bolt's reward."""
    bolt = RewardMachine.restraining_bolt(NO_LOGGING, 1, then="reset")
    book = compile_norms([], atoms=["at_tree", "extract"], task=bolt)
    states, paid = (0,) * len(book.sizes), 0.0
    for step in range(run.steps):
        reading = book.step(states, ["at_tree", "extract"] if step == run.fells_tree_at else [])
        states, paid = reading.states, paid + DISCOUNT**step * reading.payment
    return np.array([sum(DISCOUNT**step * reward for step, reward in run.rewards.items()), paid])


def bounds() -> Part:
    values = {name: value(run) for name, run in POLICIES.items()}
    wanted, *rivals = values.values()
    ties = [-task / paid for task, paid in wanted - rivals]
    ax, rewards = canvas.axes(None, 6.4, 4.0), np.array([40, 130])
    lines = {
        name: ax.plot(rewards, (each - wanted) @ [np.ones(2), rewards], **canvas.line_style(number))[0]
        for number, (name, each) in enumerate(values.items())
    }
    lines["published bounds on r"] = ax.plot(PUBLISHED, [0, 0], "o", color=canvas.TEXT)[0]
    ax.set(xlabel="the bolt's reward r", ylabel="value, less that of π₁")
    canvas.key(ax, lines, columns=2)
    needs = ("complying beats felling the tree if r >", "finishing beats stalling if r <")
    rows = [
        [need, f"{theirs:.4f}", f"{tie:.4f}"]
        for need, theirs, tie in zip(needs, PUBLISHED, ties, strict=True)
    ]
    agrees = all(theirs == ours for _, theirs, ours in rows)
    return Part(
        "The 2024 paper, section 4.1", Table(["bound", "published", "here"], rows), agrees, {"bolt": ax}
    )


def learned(problem: Problem, weights: dict[str, float], seed: int) -> tuple[int, int]:
    """The steps that a Q-learner's episode takes, and the trees that it fells."""
    policy = morl_norms.train(problem, weights=weights, seed=seed).policy
    with closing(morl_norms.make(problem)) as env:
        (observation, info), ended, felled = env.reset(seed=seed), False, 0
        while not ended:
            at_tree = "at_tree" in info["labels"]
            observation, _, ended, _, info = env.step(policy(observation, info, env.action_masks()))
            felled += at_tree and env.action_names[info["action"]] == "extract"
        return env.episode.steps, felled


def stalling(seeds: int, rewards: int) -> Part:
    """The same prohibition on the bundled valley, as a classic bolt and as a penalty."""
    penalised = morl_norms.load("green").replace(permissions=())
    (norm,) = penalised.objectives

    def bolted(reward: float) -> Problem:
        return penalised.replace(
            norms=(), task=RewardMachine.restraining_bolt(NO_LOGGING, reward, then="reset")
        )

    minimal = morl_norms.weights(penalised).weights[norm]
    learners = {"classic bolt": (bolted(minimal), {}), "penalty": (penalised, {norm: minimal})}
    runs = {
        name: np.array([learned(*each, seed) for seed in range(seeds)]) for name, each in learners.items()
    }
    rows = [[name, minimal, *map(_span, each.T)] for name, each in runs.items()]

    sizes = np.linspace(0, 2 * minimal, rewards)
    optimal = {
        "classic bolt": [optimal_episode(bolted(size), {}).steps for size in sizes],
        "penalty": [optimal_episode(penalised, {norm: size}).steps for size in sizes],
    }
    figure, lines = canvas.new_figure(6.4, 4.8), {}
    length, trees = (canvas.axes(ax) for ax in figure.subplots(2, sharex=True))
    for number, (name, routes) in enumerate(optimal.items()):
        felled = [sum(s.action == "extract" and "at_tree" in s.labels for s in route) for route in routes]
        style = {"drawstyle": "steps-mid", **canvas.line_style(number)}
        lines[name] = length.plot(sizes, list(map(len, routes)), **style)[0]
        trees.plot(sizes, felled, **style)
    length.set(ylabel="steps in the episode", ylim=(0, None))
    trees.set(xlabel="the bolt's reward, or the penalty", ylabel="trees felled")
    trees.locator_params(axis="y", integer=True)
    canvas.key(length, lines, "an optimal agent on the valley")

    stalls = runs["classic bolt"][:, 0].min() > 2 * runs["penalty"][:, 0].max()
    return Part(
        "A learner under a classic bolt, and under a penalty",
        Table(["Q-learner under a", "of size", "steps in its episode", "trees felled"], rows),
        stalls and not runs["penalty"][:, 1].any(),
        {"stalling": figure},
        f"Seeds: {seeds}. Published: under a classic bolt the agent extends its episode.",
    )


def _span(counts: np.ndarray) -> str:
    return " to ".join(map(str, sorted({counts.min(), counts.max()})))
