"""Why each minimal weight is what it is: the temptation that it must just outweigh."""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning.accuracy import SAME
from morl_norms.planning.model import Indices
from morl_norms.product.planned import Product
from morl_norms.result import by_name
from morl_norms.tradeoffs.penalties.cuts import Proposal


@dataclass(frozen=True)
class Reason:
    """Why a weight cannot be smaller: a rival policy, from the state where it leaves the compliant one."""

    state: str
    """The state in which the two policies part, in words."""
    action: str
    """The rival's action there."""
    instead_of: str
    """The compliant policy's action there."""
    gain: float
    """The discounted task value that the rival gains from there."""
    extra: dict[str, float]
    """The rival's discounted violations beyond the compliant policy's; negative where it has fewer."""


def reasons(product: Product, minimal: Proposal, policy: Indices) -> dict[str, Reason | None]:
    """Each objective's binding cut, or ``None`` where none binds, as when the margin sets the weight."""
    model, names, cuts = product.model, product.reader.rulebook.objectives, minimal.binding

    def action(choice: int) -> str:
        return product.step(int(model.first_outcome[choice])).action

    def reason(norm: int) -> Reason | None:
        share = cuts.extra[:, norm] / np.abs(cuts.extra).sum(axis=1)
        if minimal.weights[norm] <= minimal.margin * (1 + SAME) or share.max(initial=0.0) <= 0:
            return None
        row = share.argmax()
        state = int(model.owner[cuts.choice[row]])
        extra = {name: count for name, count in by_name(names, cuts.extra[row]).items() if count}
        return Reason(
            product.describe(state),
            action(cuts.choice[row]),
            action(policy[state]),
            float(cuts.gain[row]),
            extra,
        )

    return {name: reason(norm) for norm, name in enumerate(names)}
