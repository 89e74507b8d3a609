"""Monitors for obligations and prohibitions."""

from dataclasses import dataclass
from functools import lru_cache

from morl_norms.limits import limit, too_many
from morl_norms.norms.diagrams import Diagrams, good_order
from morl_norms.norms.formula import FALSE, Formula
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import PENDING, Edge, Monitor


@dataclass(frozen=True)
class Duty:
    """An obligation, reduced to what its monitor depends on."""

    kind: str  # "punctual", "maintenance" or "achievement"
    content: Formula
    trigger: Formula
    deadline: Formula = FALSE  # `until` or `before`
    steps: int | None = None  # `for` or `within`
    unless: Formula = FALSE
    lapses: bool = False
    restarts: bool = False  # whether a trigger winds up a clock that is running


@lru_cache(maxsize=256)
def duty_monitor(duty: Duty, signals: bool = False) -> Monitor:
    """The duty's monitor. If it ``signals``, its edges also say whether the duty stands on their letter.

    State 0 is idle. In any other the duty stands; under a clock, the state is the number of letters left.
    """
    if (duty.steps or 0) >= limit("monitor states"):
        raise too_many("monitor states")
    conditions = (duty.trigger, duty.content, duty.deadline, duty.unless)
    diagrams = Diagrams(good_order(*conditions))
    choose = diagrams.choose
    trigger, content, deadline, unless = map(diagrams.of, conditions)
    idle = diagrams.leaf(Edge(0))

    def edge(target: int, count: bool = False, closing: bool = False, ending: bool = False) -> int:
        return diagrams.leaf(
            Edge(target, float(count), float(count or closing), float(ending), signal=signals)
        )

    def binding(target: int) -> int:
        return choose(content, edge(target), edge(target, count=True))

    def standing(state: int) -> int:
        """One letter under the duty, which this letter triggers if ``state`` is 0."""
        after = int(duty.kind != "punctual")
        if duty.steps is not None:
            after = state - 1 if state else duty.steps
        if duty.kind == "achievement":
            fresh, old = (not state and not duty.lapses), (state > 0 and not duty.lapses)
            missed = edge(0, count=True, ending=old)
            waiting = edge(after, closing=fresh, ending=old) if after else missed
            return choose(deadline, missed, choose(content, edge(0), waiting))
        if duty.steps and not state:  # `for` binds from the letter after its trigger
            return diagrams.leaf(Edge(after))
        ends, goes_on = binding(0), binding(after)
        if duty.steps and duty.restarts:
            goes_on = choose(trigger, binding(duty.steps), goes_on)
        return choose(deadline, ends, goes_on)

    def rule(state: int) -> int:
        bound = choose(unless, idle, standing(state))
        return bound if state else choose(trigger, bound, idle)

    return build(diagrams, 0, rule, lambda state: PENDING if state and duty.kind == "achievement" else "")
