"""Time limits as live episodes meet them: finding one by stepping, and lifting one."""

import math

from morl_norms.environment.making import Env, limit_wrappers


class Clock:
    """What the episodes seen so far show of an environment's clock."""

    def __init__(self) -> None:
        self.cut_at: float = math.inf
        """The earliest step that truncated an episode."""
        self._longest = 0

    def note(self, step: int, truncated: bool) -> None:
        """Take in a step, counted from 1, that did not terminate."""
        if truncated:
            self.cut_at = min(self.cut_at, step)
        else:
            self._longest = max(self._longest, step)

    @property
    def irregular(self) -> bool:
        """Whether an episode went on past a step that truncated another, which no time limit allows."""
        return self.cut_at <= self._longest

    @property
    def limit(self) -> int | None:
        return None if self.irregular or self.cut_at == math.inf else int(self.cut_at)


class Lift:
    """Called after each ``reset``, it keeps ``TimeLimit`` wrappers from acting before the horizon."""

    def __init__(self, env: Env, horizon: int | None) -> None:
        self._extra = [
            (each, horizon - limit) for each, limit in limit_wrappers(env) if horizon and horizon > limit
        ]

    def __call__(self) -> None:
        # The count has no public name. Setting it back lasts one episode, so a shared environment stays as it
        # was.
        for wrapper, extra in self._extra:
            wrapper._elapsed_steps = -extra  # type: ignore[assignment]
