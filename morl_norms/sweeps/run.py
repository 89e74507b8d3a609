"""One run of a sweep, as a worker does it, and its rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from morl_norms.errors import InputError
from morl_norms.multiagent.problem import MultiAgentProblem
from morl_norms.sweeps.fingerprint import fingerprint, shared_fingerprint
from morl_norms.sweeps.pickled import unpacked
from morl_norms.sweeps.plan import AnyProblem, Run
from morl_norms.sweeps.store import Rows

_checked: set[str] = set()
"""The fingerprints that this process has found to be right."""


def fingerprinted(pickled: bytes) -> str:
    """The fingerprint of the problem as a worker would make it. A worker can check its first half."""
    problem = unpacked(pickled)
    _checked.add(found := f"{shared_fingerprint(problem)}-{fingerprint(problem)}")
    return found


def outcome(
    train: Callable[..., Any], pickled: bytes, expected: str, run: Run, settings: Mapping[str, Any]
) -> Rows | str:
    """What a run measured for each agent, or why it failed.

    Each run makes the problem anew, so that it cannot matter which runs its process has done before.
    """
    try:
        problem: Any = unpacked(pickled)
        if expected not in _checked and shared_fingerprint(problem) != expected.partition("-")[0]:
            raise InputError(
                "a worker made another problem of this one. It needs the same files, at the same paths, and "
                "the same versions; the environment must not be drawn at random when it is made; and changes "
                "to an imported module's variables do not reach it"
            )
        _checked.add(expected)
        weights = None if run.weights is None else dict(run.weights)
        done: Any = train(problem.reordered(run.order), weights=weights, seed=run.seed, **settings)
    except InputError as error:
        return str(error)
    if done.stopped == "interrupted":
        raise KeyboardInterrupt
    if void := [each for each in done.diagnoses if each.code in ("training_failed", "duty_not_judged")]:
        return str(void[0])
    if not isinstance(problem, MultiAgentProblem):
        return [_measured(done, done.weights, done.evaluation)]
    return [
        _measured(done, done.weights and done.weights[agent], evaluation)
        for agent, evaluation in done.evaluation.agents.items()
    ]


def _measured(done: Any, weights: Mapping[str, float] | None, evaluation: Any) -> dict[str, Any]:
    row = {"learner": done.learner, "steps": int(done.steps), "exact": bool(evaluation.exact)}
    row |= {f"weight of {name}": float(weight) for name, weight in (weights or {}).items()}
    intervals = (evaluation.intervals or {}) | (evaluation.by_norm_intervals or {})
    values = {"task": evaluation.task, **evaluation.violations, **(evaluation.by_norm or {})}
    for name, value in values.items():
        low, high = intervals.get(name, (value, value))
        row |= dict(zip(value_columns(name), map(float, (value, low, high)), strict=True))
    if evaluation.at_most:
        verdicts = {"budget_broken": "no", "budget_not_shown": "not shown"}
        row["within budgets"] = next((verdicts[code] for code in verdicts if code in evaluation.codes), "yes")
    return row | {"chance of ending": float(evaluation.ends), "chance of aborting": float(evaluation.aborted)}


def value_columns(name: str) -> tuple[str, str, str]:
    column = name if name == "task" else f"violations of {name}"
    return column, f"least {column}", f"most {column}"


def rows(problem: AnyProblem, run: Run, measured: Rows | str) -> Rows:
    """The run's rows, with every column, in the order of the problem's own objectives."""
    agents = [{"agent": str(a)} for a in problem.agents] if isinstance(problem, MultiAgentProblem) else [{}]
    first = problem.first if isinstance(problem, MultiAgentProblem) else problem
    names = ("task", *problem.objectives, *first.rulebook.sharing)
    values, lows, highs = zip(*map(value_columns, names), strict=True)
    bounds = [column for pair in zip(lows, highs, strict=True) for column in pair]
    given = {f"weight of {name}": dict(run.weights or ()).get(name) for name in problem.objectives}
    settings = {"order": " > ".join(run.order), "learner": None, **given, "seed": run.seed}
    judged = ["within budgets"] if first.has_budgets else []
    blank = dict.fromkeys(
        [*values, *judged, "chance of ending", "chance of aborting", "steps", "exact", *bounds, "error"]
    )
    found: Sequence[Any] = [{"error": measured}] * len(agents) if isinstance(measured, str) else measured
    return [settings | agent | blank | own for agent, own in zip(agents, found, strict=True)]
