"""What a reader could miss in an answer that says "safe", in words."""

from morl_norms.planning.model import Model
from morl_norms.problem import Problem
from morl_norms.product.behaviour import Behaviour
from morl_norms.product.environments import time_limit
from morl_norms.product.planned import Product
from morl_norms.summary import shown


def of_problem(problem: Problem, product: Product) -> list[str]:
    """Signs that the problem is not the one that was meant."""
    book, notes = problem.rulebook, []
    counted, excused = product.effects[:, :-1].any(axis=0).reshape(2, -1)
    if idle := [name for name, at_stake in zip(book.names, counted | excused, strict=True) if not at_stake]:
        notes.append(
            f"No step {'can violate' if product.exact else 'that was seen violates'} {', '.join(idle)}, "
            "whatever the agent does. If that is a surprise, check where the atoms hold."
        )
    limit = time_limit(problem.env)
    if product.exact and limit and not product.horizon and not _within_reach(product.model, limit):
        notes.append(
            f"Some states lie beyond the environment's time limit of {limit} steps. An agent that is trained "
            "under that limit never acts there, so it may not learn an optimal policy, and may not comply. "
            f"Raise the limit, or set horizon = {limit}."
        )
    return notes


def _within_reach(model: Model, steps: int) -> bool:
    """Whether an episode of so many steps can act in any state. A product numbers them breadth first."""
    done, found = 0, len(model.starts)
    for _ in range(steps):
        if found == model.n_states:
            return True
        first, stop = model.first_outcome[model.first_choice[[done, found]]]
        done, found = found, int(model.successor[first:stop].max(initial=found - 1)) + 1
    return False


def of_agent(agent: Behaviour, free: Behaviour) -> list[str]:
    """Whether the compliant agent gives up what the ``free`` one achieves, or leaves a duty hanging."""
    signs = []
    if agent.ends < free.ends - 1e-9:
        signs.append(
            "never ends its episode" if agent.ends == 0 else f"ends only {agent.ends:.1%} of its episodes"
        )
    if free.earns and not agent.earns:
        signs.append("earns none of the task's rewards")
    remarks = [f"The compliant agent gives up: it {' and '.join(signs)}."] if signs else []
    for name, chance in agent.pending.items():
        remarks.append(
            f"With a chance of {shown(chance)}, the duty of {name} stays pending for ever, "
            "never met or violated."
        )
    return remarks
