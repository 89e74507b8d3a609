"""A learning curve."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Curve:
    """The greedy policy's values as learning went on, from when there first was one."""

    steps: list[int] = field(default_factory=list)
    """The environment steps taken at each point."""
    task: list[float] = field(default_factory=list)
    """The discounted task value at each point."""
    violations: dict[str, list[float]] = field(default_factory=dict)
    """Each objective's violations in an episode, at each point."""
    exact: bool = True
    """False where there is no model, and each point is as the experience up to then had it."""
    aborted: list[float] = field(default_factory=list)
    """The chance of reaching a state that was not learned yet, which counts as in an ``Evaluation``."""
    weights: dict[str, list[float]] = field(default_factory=dict)
    """A deep learner's weights at each point. Its other values are means over training episodes."""
