"""A norm as an LTLf violation specification, and as a sentence."""

from typing import TYPE_CHECKING

from morl_norms.norms.duties import Duty
from morl_norms.norms.formula import FALSE, START, Formula, joined, negation

if TYPE_CHECKING:
    from morl_norms.norms.norm import Norm

_LONGEST_CHAIN = 8  # a longer chain of X is abbreviated


def specification(duty: Duty) -> Formula:
    """The formula that a trace satisfies when it violates ``duty``."""
    kept = negation(duty.unless)
    unmet = joined("&", negation(duty.content), kept)
    if duty.kind == "punctual":
        broken = unmet
    elif duty.steps is not None:
        broken = _counted(duty, duty.steps, kept, unmet)
    elif duty.kind == "maintenance":
        broken = Formula("U", (joined("&", negation(duty.deadline), kept), unmet))
    else:
        late = FALSE if duty.deadline == FALSE else Formula("U", (unmet, joined("&", duty.deadline, kept)))
        broken = late if duty.lapses else joined("|", late, Formula("G", (unmet,)))
    return broken if duty.trigger == START else Formula("F", (joined("&", duty.trigger, broken),))


def _counted(duty: Duty, steps: int, kept: Formula, unmet: Formula) -> Formula:
    if duty.kind == "achievement":
        if steps > _LONGEST_CHAIN:
            window = Formula(f"G[0..{steps}]", (unmet,))
            return joined("&", window, Formula(f"X[{steps}]", (Formula("true"),))) if duty.lapses else window
        chain = unmet
        for _ in range(steps):
            chain = joined("&", unmet, Formula("X" if duty.lapses else "WX", (chain,)))
        return chain
    if steps > _LONGEST_CHAIN:
        if duty.unless == FALSE:
            return Formula(f"F[1..{steps}]", (unmet,))
        soon = joined("&", Formula("U", (kept, unmet)), Formula(f"F[0..{steps - 1}]", (unmet,)))
        return joined("&", kept, Formula("X", (soon,)))
    chain = joined("&", kept, Formula("X", (unmet,)))
    for _ in range(steps - 1):
        chain = joined("&", kept, Formula("X", (joined("|", unmet, chain),)))
    return chain


def sentence(norm: "Norm") -> str:
    """What ``norm`` asks for, with its conditions as the user wrote them."""
    if norm.kind == "machine":
        clauses = ["The reward machine must never pay less than 0"]
    elif norm.kind == "formula":
        clauses = [
            f"The episode must {'not ' * bool(norm.violation)}satisfy {norm.violation or norm.compliance}"
        ]
    else:
        clauses = [_duty(norm)]
    if norm.unless and norm.kind in ("formula", "machine"):
        clauses[0] += f", unless {norm.unless}"
    if norm.lapses:
        clauses.append("the duty lapses when the episode ends")
    if not norm.restarts:
        clauses.append("a trigger during those steps does not start them afresh")
    if norm.then == "stop":
        clauses.append("only the first violation counts")
    if norm.allow:
        first = (
            "violation of an episode is" if norm.allow == 1 else f"{norm.allow} violations of an episode are"
        )
        clauses.append(f"the first {first} free")
    if norm.overrides:
        clauses.append(f"while it applies, it overrides {' and '.join(norm.overrides)}")
    if norm.weight is not None:
        clauses.append(f"each violation costs {float(norm.weight):g}")
    return " ".join("; ".join(clauses).split()) + "."


def _duty(norm: "Norm") -> str:
    if norm.kind == "punctual":
        opening = f"Whenever {norm.when}" if norm.when else "At every step"
    else:
        opening = f"Once {norm.when}" if norm.when else "From the start"
    if norm.until:
        span = f" up to and including the first step with {norm.until}"
    elif norm.before:
        span = f" before {norm.before}"
    elif norm.for_:
        span = " on the next step" if norm.for_ == 1 else f" for the next {norm.for_} steps"
    elif norm.within is not None:
        span = f" within {norm.within} step{'s' * (norm.within != 1)}"
    else:
        span = " by the end of the episode" * norm.by_end
    demand = f"{norm.oblige} is required" if norm.oblige else f"{norm.forbid} is forbidden"
    return f"{opening}, {demand}{span}" + (f", unless {norm.unless}" if norm.unless else "")
