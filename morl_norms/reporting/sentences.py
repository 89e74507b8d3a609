"""A norm as a sentence."""

from morl_norms.norms.norm import Norm
from morl_norms.reporting.layout import several, shown


def sentence(norm: Norm) -> str:
    """What ``norm`` asks for, with its conditions as the user wrote them."""
    if norm.kind == "machine":
        clauses = ["The reward machine must never pay less than 0"]
    elif norm.kind == "cost":
        size = norm.cost if isinstance(norm.cost, str) else "what its function gives"
        clauses = [f"Each step{f' with {norm.when}' if norm.when else ''} counts {size}"]
    elif norm.kind == "formula":
        clauses = [
            f"The episode must {'not ' if norm.violation else ''}satisfy {norm.violation or norm.compliance}"
        ]
    else:
        clauses = [_duty(norm)]
    if norm.unless and norm.kind in ("formula", "machine", "cost"):
        clauses[0] += f", unless {norm.unless}"
    if norm.lapses:
        clauses.append("the duty lapses when the episode ends")
    if not norm.restarts:
        clauses.append("a trigger during those steps does not start them afresh")
    if norm.then == "stop":
        clauses.append("only the first violation counts")
    if norm.then == "continue":
        clauses.append("it counts at every step at which the episode so far violates it")
    if norm.allow:
        first = "violation" if norm.allow == 1 else f"{norm.allow} violations"
        again = f", and again after each step with {norm.per}" if norm.per else ""
        clauses.append(f"the first {first} of an episode {'is' if norm.allow == 1 else 'are'} free{again}")
    if norm.once:
        clauses.append("it counts at most once an episode")
    if norm.overrides:
        clauses.append(f"while it applies, it overrides {' and '.join(norm.overrides)}")
    if norm.at_most is not None:
        clauses.append(f"its budget is {shown(float(norm.at_most))} expected violations an episode")
    if norm.weight is not None:
        clauses.append(f"each violation costs {float(norm.weight):g}")
    return " ".join("; ".join(clauses).split()) + "."


def _duty(norm: Norm) -> str:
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
        span = f" within {several(norm.within, 'step')}"
    else:
        span = " by the end of the episode" if norm.by_end else ""
    demand = f"{norm.oblige} is required" if norm.oblige else f"{norm.forbid} is forbidden"
    return f"{opening}, {demand}{span}" + (f", unless {norm.unless}" if norm.unless else "")
