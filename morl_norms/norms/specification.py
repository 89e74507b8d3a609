"""A norm as an LTLf violation specification."""

from morl_norms.norms.duties import Duty
from morl_norms.norms.formula import FALSE, START, Formula, joined, negation, outermost_past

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
    if duty.trigger == START and not outermost_past(broken):
        return broken
    return Formula("F", (joined("&", duty.trigger, broken),))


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
