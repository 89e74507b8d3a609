"""What an estimated answer rests on, and what can be taken further from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from morl_norms.summary import Block

if TYPE_CHECKING:
    from morl_norms.learning.estimate import Estimate, Evidence
    from morl_norms.learning.evaluation import Evaluation
    from morl_norms.learning.experience import Experience
    from morl_norms.learning.policy import Policy


@dataclass(frozen=True, eq=False)
class Basis:
    estimate: "Estimate"
    policy: "Policy | None" = None
    """The scalarised learner's, under the weights."""
    fresh: "Evaluation | None" = None
    """That policy in episodes that it was not learned from."""

    @property
    def evidence(self) -> "Evidence":
        assert self.estimate.evidence is not None
        return self.estimate.evidence

    def summary(self) -> list[Block]:
        return [str(self.evidence), *(self.fresh.summary() if self.fresh else [])]

    def to_dict(self) -> dict[str, Any]:
        return {**self.evidence.to_dict(), "fresh": self.fresh and self.fresh.to_dict()}


class MayBeEstimated:
    """A result that has a ``basis`` if it comes from experience. Otherwise these are all ``None``."""

    basis: Basis | None

    @property
    def evidence(self) -> "Evidence | None":
        return self.basis.evidence if self.basis else None

    @property
    def experience(self) -> "Experience | None":
        return self.basis.estimate.experience if self.basis else None

    @property
    def policy(self) -> "Policy | None":
        return self.basis.policy if self.basis else None

    @property
    def fresh(self) -> "Evaluation | None":
        return self.basis.fresh if self.basis else None
