"""The top of the report: the weights, what they guarantee and cost, and what those words mean."""

from collections.abc import Iterator

from morl_norms.planning.accuracy import SAME
from morl_norms.reporting.layout import Table, each_shown, shown, upper
from morl_norms.reporting.markup import blocks, element, text
from morl_norms.reporting.summaries.weights import claim, cost, counts, failure
from morl_norms.tradeoffs.answers.weights import Weights
from morl_norms.tradeoffs.conflicts.result import Conflicts

_NAMED = 4
"""The headline names so many weights. More are left to the table under it."""
_RESERVATIONS = {"gives_up": "the agent gives up", "duty_pending": "a duty may never be met"}


def opening(found: Weights, conflicts: Conflicts) -> Iterator[str]:
    yield _headline(found)
    yield blocks([*_table(found), *(str(each) for each in found.diagnoses if each.code not in _RESERVATIONS)])
    if found.ok:
        terms = [_bound(found), _cost(found), _violations(found, conflicts), _margin(found)]
    else:
        terms = [_cost(found)]
    yield element("dl", _weight(found), *terms)


def _term(name: str, *paragraphs: str) -> str:
    return text("dt", name) + "".join(text("dd", each) for each in paragraphs)


def _headline(found: Weights) -> str:
    """It is green only for a guarantee with nothing held back."""
    if found.printed is None:
        status, tone = found.status.capitalize(), "bad" if found.status == "impossible" else "open"
        aim, margin = "make every optimal agent comply", f"a margin of {shown(found.margin)}"
        words = f"{failure(found, aim, margin).capitalize()}."
    else:
        status = {
            "guaranteed": "Guaranteed within the budgets" if found.at_most else "Guaranteed",
            "bounded": "Bounded, with no guarantee of the fewest violations",
            "estimated": "Estimated from samples, not guaranteed",
        }[found.status]
        reserved = [each for each in found.diagnoses if each.code in _RESERVATIONS]
        tone = "good" if found.status == "guaranteed" and not reserved else "qualified"
        if reserved:
            status += (
                f", {'but' if found.status == 'guaranteed' else 'and'} {_RESERVATIONS[reserved[0].code]}"
            )
        pairs = [f"{name}\N{NO-BREAK SPACE}= {weight}" for name, weight in found.printed.items()]
        named = _listed(pairs) if len(pairs) <= _NAMED else "in the table"
        words = " ".join(
            [f"With the weight{'s' if len(pairs) > 1 else ''} {named}, {claim(found)}.", *map(str, reserved)]
        )
    return element(
        "p", text("strong", f"{status}."), " ", text("span", words), class_="headline", data_tone=tone
    )


def _table(found: Weights) -> list[Table]:
    strict = found.status == "guaranteed" and found.at_most is None
    bound = each_shown(found.bound) if strict else {name: upper(n) for name, n in (found.bound or {}).items()}
    measure = "" if found.guarantee == "fewest" else "discounted "
    return Table.by_norm({
        "weight": found.printed,
        "closest weight": found.closest,
        f"{measure}bound": bound,
        f"{measure}budget": {name: upper(limit) for name, limit in (found.at_most or {}).items()},
        "violations": counts(found.agent) if measure or bound != counts(found.agent) else None,
        "violations without norms": counts(found.unconstrained),
    })  # fmt: skip


def _weight(found: Weights) -> str:
    words = "The penalty that is taken off the agent's reward for each violation of that norm."
    if found.closest:
        words += (
            " The closest weights are not shown to be safe. They had the lowest bound of those tried: the "
            "most violations, on average over episodes, that an optimal agent has under them."
        )
    return _term("Weight", words)


def _bound(found: Weights) -> str:
    words = "The most violations that any optimal agent has under these weights, on average over episodes."
    if found.guarantee != "fewest":
        words += " They are discounted like the reward, so a late one counts for less than an early one."
    if found.evidence:
        words += " It holds for a model that was estimated from samples, which may have missed something."
    return _term("Bound", words)


def _cost(found: Weights) -> str:
    agent, best, free = found.agent, found.best_compliant, found.unconstrained
    if agent is None or free is None:
        return ""
    before, after = (shown(each.task, (each.error or {}).get("task")) for each in (free, agent))
    words = (
        f"The task's value, its expected return at a discount of {found.discount:.12g}, is {before} without "
        f"norms and {after} under {'these' if found.ok else 'the closest'} weights."
    )
    if not found.ok:
        return _term(f"Cost of the closest weights: {cost(agent, free)}", words)
    if best is not None and best.task - agent.task > SAME * max(abs(best.task), abs(free.task)):
        words += (
            f" The best policy with the fewest violations would cost {cost(best, free)}, but these weights "
            "do not produce it."
        )
    return _term(f"Cost of compliance: {cost(agent, free)}", words)


def _margin(found: Weights) -> str:
    basis = ", as far as the samples show" if found.evidence else ""
    return _term(
        f"Margin: {shown(found.margin)}",
        "The room for error. Any one weight can be off by nearly this much, and an optimal agent still "
        f"complies{basis}. It is also the least that a weight can be.",
    )


def _violations(found: Weights, conflicts: Conflicts) -> str:
    aim = "violate as little as the priorities allow"
    if found.at_most:
        aim = "keep each norm's budget"
    if found.slack:
        aim += (
            f". A norm that has none gets its fewest violations plus a slack: {100 * found.slack:g}% of "
            "those, or of its violations without norms if they are more"
        )
    by_reason: dict[str, list[str]] = {}
    for name, count in (found.violations or {}).items():
        if count:
            by_reason.setdefault(", and ".join(_reasons(name, count, found, conflicts)), []).append(name)
    sentences = [
        f"The agent violates {_listed(names)}{f' because {why}' if why else ''}."
        for why, names in by_reason.items()
    ]
    if not sentences:
        seen = ", as far as the samples show" if found.evidence else ""
        sentences = [f"Here the agent violates none of these norms{seen}."]
    return _term(
        "Why a compliant agent may still violate",
        " ".join([f"To comply is to {aim}.", *sentences]),
        "This holds for optimal agents. One that is still learning, that explores, or that cannot see the "
        "states of the norms' monitors may violate more.",
    )


def _reasons(name: str, count: float, found: Weights, conflicts: Conflicts) -> Iterator[str]:
    if conflicts.ok and conflicts.alone[name]:
        yield "no policy can avoid that altogether"
    gives_way = conflicts.ok and name in conflicts.groups[0].gives_way
    if gives_way:
        yield "a norm of higher priority comes first"
    above_fewest = found.fewest is not None and count > found.fewest[name] * (1 + SAME)
    if found.at_most and (above_fewest or not gives_way):
        yield "the budget allows it"
    elif above_fewest and found.guarantee != "fewest":
        yield "more violations, put off until later, can have a lower discounted count"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
