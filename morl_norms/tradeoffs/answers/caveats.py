"""What a reader could miss in an answer that says "safe", in words."""

from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour
from morl_norms.product.planned import Product
from morl_norms.summary import shown

_AS_OFTEN = 0.999
"""Under a time limit any detour loses a few episodes, and so few would be printed as none."""


def of_problem(problem: Problem, product: Product) -> list[str]:
    """Signs that the problem is not the one that was meant."""
    book, notes = problem.rulebook, []
    counted, excused = product.effects[:, :-1].any(axis=0).reshape(2, -1)
    if idle := [name for name, at_stake in zip(book.names, counted | excused, strict=True) if not at_stake]:
        notes.append(
            f"No step {'can violate' if product.exact else 'that was seen violates'} {', '.join(idle)}, "
            "whatever the agent does. If that is a surprise, check where the atoms hold."
        )
    return notes


def of_horizon(problem: Problem, horizon: int | None) -> tuple[str, ...]:
    """Says so if an answer's ``horizon`` is the environment's time limit."""
    if horizon is None or horizon != problem.time_limit:
        return ()
    if problem.horizon and problem.horizon > horizon:
        return (
            f"The environment's own time limit of {horizon:,} steps is the horizon, since it comes before "
            f"the {problem.horizon:,} that were asked for.",
        )
    return (
        f"The environment's time limit of {horizon:,} steps is the horizon: that step ends the episode, and "
        "the agent sees the step number. For an answer without it, lift the limit.",
    )


def of_agent(agent: Behaviour, free: Behaviour, time_limit: int | None) -> list[str]:
    """Whether the compliant agent gives up what the ``free`` one achieves, or leaves a duty hanging."""
    signs = []
    if agent.ends < _AS_OFTEN * free.ends:
        sign = "never ends its episode" if agent.ends == 0 else f"ends only {agent.ends:.1%} of its episodes"
        signs.append(f"{sign} within the time limit of {time_limit:,} steps" if time_limit else sign)
    if free.earns and not agent.earns:
        signs.append("earns none of the task's rewards")
    remarks = [f"The compliant agent gives up: it {' and '.join(signs)}."] if signs else []
    for name, chance in agent.pending.items():
        remarks.append(
            f"With a chance of {shown(chance)}, the duty of {name} stays pending for ever, "
            "never met or violated."
        )
    return remarks
