"""What the answers of ``pareto`` and ``conflicts`` share."""

from dataclasses import KW_ONLY, dataclass

from morl_norms.learning.estimate import Evidence
from morl_norms.summary import Result


@dataclass(frozen=True, repr=False, eq=False)
class Survey(Result):
    """It answers no question of yes or no, so it is ``ok`` unless it is undecided."""

    status: str
    """``exact``, ``estimated`` or ``undecided``; past a limit, ``approximate`` or ``partial``."""
    _: KW_ONLY
    evidence: Evidence | None = None
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status != "undecided"
