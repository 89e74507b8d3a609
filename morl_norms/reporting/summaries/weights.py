"""The answers of ``weights`` and ``verify`` in words: first the weights, the bound and the cost, then why."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from morl_norms.planning.accuracy import SAME
from morl_norms.reporting.layout import Block, Cell, Table, each_shown, shown, upper
from morl_norms.reporting.summaries.episodes import of_episode
from morl_norms.reporting.summaries.learning import of_evaluation, of_evidence, proviso

if TYPE_CHECKING:
    from morl_norms.product.behaviour import Behaviour
    from morl_norms.tradeoffs.answers.answer import Answer
    from morl_norms.tradeoffs.answers.reasons import Reason
    from morl_norms.tradeoffs.answers.verdict import Verdict
    from morl_norms.tradeoffs.answers.weights import Weights

_IN_A_HEADLINE = 3


def claim(answer: Answer) -> str:
    """What the weights bring about."""
    kind = "violations" if answer.guarantee == "fewest" else "discounted violations"
    if answer.at_most is None and answer.evidence is None:
        everywhere = ", from every state" if answer.guarantee == "everywhere" else ""
        return f"every optimal agent has the fewest {kind}{everywhere}"
    bound, least = answer.bound or {}, each_shown(answer.least, _error(answer, "least"))
    if len(bound) > _IN_A_HEADLINE:
        claim = f"every optimal agent has at most the {kind} that the table gives as its bound"
    else:
        # A low norm's fewest is what strict priorities leave it, and a budget for a higher one can leave it
        # less.
        beside = {
            name: f" (the fewest is {least[name]})"
            for name in bound
            if bound[name] >= (answer.least or {})[name]
        }
        parts = [f"{upper(count)} {kind} of {name}{beside.get(name, '')}" for name, count in bound.items()]
        claim = f"every optimal agent has at most {', and '.join(parts)}"
    return claim + proviso(answer.evidence)


def _error(answer: Answer, key: str) -> Mapping[str, float] | None:
    return (answer.error or {}).get(key)


def counts(agent: Behaviour | None) -> dict[str, str]:
    return each_shown(agent.violations, (agent.error or {}).get("violations")) if agent else {}


def _by_norm(agents: Mapping[str, Behaviour | None]) -> Iterator[Block]:
    """The own counts of the norms that share a rank."""
    columns = {
        title: each_shown(agent.by_norm, (agent.error or {}).get("by_norm"))
        for title, agent in agents.items()
        if agent and agent.by_norm
    }
    if columns:
        yield "Each norm's own count within its rank:"
        yield from Table.by_norm(columns)


def _columns(answer: Answer) -> dict[str, Mapping[str, Cell] | None]:
    """A bound that equals the fewest, as under strict compliance, needs no column of its own."""
    bounded = answer.at_most is not None or answer.evidence is not None or answer.bound != answer.least
    measure = "" if answer.guarantee == "fewest" else "discounted "
    return {
        f"{measure}bound": {name: upper(count) for name, count in (answer.bound or {}).items() if bounded},
        f"{measure}budget": {name: upper(limit) for name, limit in (answer.at_most or {}).items()},
        "discounted fewest": each_shown(answer.least, _error(answer, "least"))
        if measure and bounded
        else None,
        "violations": counts(answer.agent),
        "fewest, by priority" if bounded and len(answer.fewest or ()) > 1 else "fewest": each_shown(
            answer.fewest, _error(answer, "fewest")
        ),
    }


def _headline(text: str, result: Weights) -> str:
    setting = f"guarantee {result.guarantee}, discount {result.discount:.12g}, margin {shown(result.margin)}"
    for name, value in (("slack", result.slack), ("horizon", result.horizon)):
        if value:
            setting += f", {name} {value:g}"
    return " ".join(
        [f"{text} ({setting}).", *(str(each) for each in result.diagnoses if each.code == "gives_up")]
    )


def _closing(answer: Answer) -> Iterator[Block]:
    yield from (str(each) for each in answer.diagnoses if each.code != "gives_up")
    if answer.evidence:
        yield of_evidence(answer.evidence)
    if answer.fresh:
        yield from of_evaluation(answer.fresh)


def failure(result: Weights, strict_aim: str = "meet this guarantee", margin: str = "this margin") -> str:
    """What no weights were found to do."""
    aim = "keep the budgets" if result.at_most else strict_aim
    if result.fitting_margin:
        aim += f" with {margin}, though some do with a margin of {shown(result.fitting_margin)}"
    return f"no weights {aim}" if result.status == "impossible" else f"no weights could be shown to {aim}"


def of_weights(result: Weights) -> Iterator[Block]:
    opening = {
        "guaranteed": "Guaranteed",
        "bounded": "Bounded",
        "estimated": "Estimated from samples, not guaranteed",
    }
    if result.weights is not None:
        yield _headline(f"{opening[result.status]}: with these weights, {claim(result)}", result)
    else:
        yield _headline(f"{result.status.capitalize()}: {failure(result)}", result)
    # With several norms, how low one weight may go depends on the others. The plots show that.
    threshold = each_shown(result.threshold, _error(result, "threshold"))
    single = len(result.threshold or ()) == 1 and not (result.evidence and result.at_most)
    yield from Table.by_norm({
        "weight": result.printed,
        "closest weight": result.closest,
        "threshold (a tie, not safe)": threshold if single else None,
        **_columns(result),
        "without norms": counts(result.unconstrained),
    })  # fmt: skip
    yield from _by_norm({"violations": result.agent, "without norms": result.unconstrained})
    yield from _costs(result)
    for name, weight in (result.printed or {}).items():
        if (reason := result.reasons[name]) is not None:
            yield f"{name} = {weight}, because {_reason(reason, rough=result.evidence is not None)}."
        elif (result.weights or {})[name] <= result.margin * (1 + SAME):
            yield f"{name} = {weight}, because a weight is at least the margin, and nothing asks for more."
        else:
            yield f"{name} = {weight} was found together with the other weights. No one choice explains it."
    yield from _alternatives(result)
    yield from _closing(result)


def cost(agent: Behaviour, free: Behaviour) -> str:
    """The task value that an agent loses beside one without norms."""
    return shown(free.task - agent.task, sum((each.error or {}).get("task", 0.0) for each in (agent, free)))


def _costs(result: Weights) -> Iterator[Block]:
    if (free := result.unconstrained) is None:
        return
    agents = {
        "under these weights" if result.weights else "under the closest weights": result.agent,
        "best with the fewest violations": result.best_compliant,
    }
    rough = (free.error or {}).get("task", 0.0)
    rows: list[list[Cell]] = []
    for name, agent in (*agents.items(), ("without norms", free)):
        if agent is not None:
            error = agent.error or {}
            lost = cost(agent, free) if agent is not free else None
            rows.append(
                [name, shown(agent.task, error.get("task")), lost, shown(agent.ends, error.get("ends"))]
            )
    if (task := result.randomised_task) is not None:
        rows.insert(
            -1,
            ["randomised, within the budgets", shown(task, rough), shown(free.task - task, 2 * rough), None],
        )
    within = f" within {result.time_limit:,} steps" if result.time_limit else ""
    yield Table(["agent", "task value", "cost", f"chance that the episode ends{within}"], rows)


def _reason(reason: Reason, rough: bool) -> str:
    def amount(number: float) -> str:
        return f"about {shown(float(f'{abs(number):.2g}'))}" if rough else shown(abs(number))

    changes = [
        f"{amount(count)} {'more' if count > 0 else 'fewer'} of {name}"
        for name, count in sorted(reason.extra.items(), key=lambda item: -item[1])
    ]
    return (
        f"in state {reason.state}, choosing {reason.action} over {reason.instead_of} would "
        f"{'gain' if reason.gain >= 0 else 'lose only'} {amount(reason.gain)} on the task, "
        f"and in discounted violations bring {' and '.join(changes)}"
    )


def _alternatives(result: Weights) -> Iterator[Block]:
    if not result.alternatives:
        return
    yield "A slack can trade violations for smaller weights and more of the task:"
    measure = "" if result.alternatives[0].guarantee == "fewest" else "discounted "
    rows: list[list[Cell]] = [
        [
            each.slack,
            ", ".join(each.printed.values()),
            ", ".join(map(upper, each.bound.values())),
            *(shown(getattr(each, key), (each.error or {}).get(key)) for key in ("task", "ends")),
        ]
        for each in result.alternatives
    ]
    yield Table(["--slack", "weights", f"{measure}bound", "task value", "chance that the episode ends"], rows)
    if lacking := [f"{slack:g}" for slack in result.slacks if slack not in (row[0] for row in rows)]:
        yield f"No weights were found for a slack of {' or '.join(lacking)}."


def of_verdict(result: Verdict) -> Iterator[Block]:
    if result.safe:
        headline = f"Safe: with these weights, {claim(result)}"
    elif result.safe is None:
        obstacle = "rounding error is too large" if result.exact else "the samples do not suffice"
        headline = f"Undecided: {obstacle} to tell whether these weights are safe"
    else:
        headline = (
            "Unsafe: these weights do not make every optimal agent "
            f"{'keep the budgets' if result.at_most else 'comply'}"
        )
    slack = f", slack {result.slack:g}" if result.slack else ""
    yield (
        f"{headline} (guarantee "
        f"{result.guarantee}{slack}{'' if result.exact else '; estimated from samples'})."
    )
    if result.agent:
        weights = {name: f"{weight:.15g}" for name, weight in result.weights.items()}
        safe = "safe weight" if result.at_most else "nearest safe weight"
        yield from Table.by_norm({"weight": weights, **_columns(result), safe: result.printed})
        yield from _by_norm({"violations": result.agent})
    if example := result.counterexample:
        yield (
            f"{'After a slip, an' if example.after_slip else 'An'} optimal agent can choose "
            f"{example.episode.steps[example.step].action} at step {example.step + 1}, "
            f"which is worse for {example.norm} than {' or '.join(example.compliant_actions)}:"
        )
        yield from of_episode(example.episode, example.step)
    yield from _closing(result)
