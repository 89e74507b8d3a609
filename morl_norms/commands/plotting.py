"""The ``plot`` keyword of ``weights``, ``verify`` and ``train``. Only it imports matplotlib."""

from dataclasses import replace

from morl_norms.files import PathLike
from morl_norms.learning.training import Training
from morl_norms.problem import Problem
from morl_norms.tradeoffs.answers.verdict import Verdict
from morl_norms.tradeoffs.answers.weights import Weights


def draw_weights(problem: Problem, result: Weights, plot: PathLike) -> Weights:
    if result.status == "undecided":
        return replace(result, notes=(*result.notes, "There is no plot, as the weights are undecided."))
    from morl_norms.reporting import plots

    plots.save(plots.plot_weights(plots.WeightSpace(problem, result)), plot)
    return result


def draw_verdict(problem: Problem, result: Verdict, plot: PathLike) -> Verdict:
    if result.counterexample is None:
        return replace(result, notes=(*result.notes, "There is no plot, as there is no counterexample."))
    from morl_norms.reporting import plots

    plots.save(plots.plot_episode(result.counterexample.episode, problem.env), plot)
    return result


def draw_training(result: Training, plot: PathLike) -> Training:
    if not result.curve.steps:
        return replace(result, notes=(*result.notes, "There is no plot, as there is no learning curve."))
    from morl_norms.reporting import plots

    plots.save(plots.plot_learning(result), plot)
    return result
