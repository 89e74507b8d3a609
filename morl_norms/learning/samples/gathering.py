"""Getting a product to plan on: from the problem's model, from saved experience, or from new steps."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from morl_norms.checks import choice, counted
from morl_norms.errors import InputError, located
from morl_norms.files import PathLike, check_writable, locked, real_path
from morl_norms.learning.policies.episodes import EPISODES
from morl_norms.learning.policies.evaluation import Evaluation
from morl_norms.learning.random_numbers import stream
from morl_norms.learning.samples.confirmation import contradictions, tried_out
from morl_norms.learning.samples.estimate import Estimate, TooLittle, estimate
from morl_norms.learning.samples.experience import Experience
from morl_norms.learning.samples.exploration import MAX_STEPS, Exploration
from morl_norms.learning.samples.recorder import Recorder
from morl_norms.learning.samples.reuse import adapted
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem

Source = Experience | PathLike | None
"""Experience to start from. A file that does not exist yet is where new experience is kept."""
Agent = Callable[[Estimate], Indices | None]
"""The choices that an answer's agent makes on an estimate, if there is an answer."""

_ATTEMPTS = 3


@dataclass(frozen=True)
class Sampling:
    """The keywords by which a command is told whether and how to sample."""

    method: str | None = None
    """``exact`` or ``learn``; by default ``exact`` with a model, unless steps or experience are given."""
    steps: int | None = None
    """The budget of new steps and resets. With earlier experience, the default is none."""
    seed: int = 0
    experience: Source = None
    episodes: int | None = None
    """How many confirming episodes to run, whatever the budget."""

    def __post_init__(self) -> None:
        for name in ("steps", "episodes"):
            object.__setattr__(self, name, counted(name, getattr(self, name)))
        object.__setattr__(self, "seed", counted("seed", self.seed) or 0)
        if not isinstance(self.experience, Experience | str | os.PathLike | None):
            raise InputError(f"experience must be an Experience or a path, got {self.experience!r}")
        if self.method is not None:
            choice("method", self.method, ("exact", "learn"))
        if self.method == "exact" and self._asks_for_samples:
            raise InputError("steps and experience are for the method 'learn', but the method is 'exact'")

    @property
    def _asks_for_samples(self) -> bool:
        return self.steps is not None or self.experience is not None

    @property
    def path(self) -> Path | None:
        return None if isinstance(self.experience, Experience | None) else Path(self.experience).expanduser()

    def earlier(self, problem: Problem) -> Experience | None:
        """The experience that there is already, as ``problem`` reads it."""
        if isinstance(self.experience, Experience):
            return adapted(self.experience, problem)
        if self.path is not None and self.path.exists():
            loaded = Experience.load(self.path)
            with located(self.path):
                return adapted(loaded, problem)
        if self.steps == 0:
            place = f" in {self.path}" if self.path else ""
            raise InputError(f"steps is 0, but there is no experience to go on{place}")
        return None

    def estimate(self, problem: Problem, agent: Agent | None = None) -> Estimate:
        """The product to plan on. No verdict may be drawn from one that is ``misleading``."""
        if self.method == "exact" or (
            self.method is None and not self._asks_for_samples and problem.has_model
        ):
            problem.base.check_unchanged()
            return Estimate(problem, problem.product)
        if self.method == "learn" or self._asks_for_samples:
            problem = problem.unenumerated
        known = self.earlier(problem)
        if known is not None and not self.steps and not (agent and self.episodes):
            return estimate(problem, known)
        with closing(Gathering(problem, self, known)) as gathering:
            return gathering.estimate(agent)


class Gathering:
    """One run on the live environment. All its steps are kept in the experience's file, even after Ctrl-C."""

    def __init__(
        self, problem: Problem, sampling: Sampling, known: Experience | None, counterfactual: bool = True
    ) -> None:
        problem.base.check_unchanged()
        check_writable(sampling.path)
        self.problem, self._known, self._before = problem, known, known.steps if known else 0
        self._path, self._episodes, self._held = sampling.path, sampling.episodes, ExitStack()
        # Neither going on with the same seed, nor a run beside this one, may draw the same numbers again.
        seed = stream(sampling.seed, self._before, *self._rivals())
        self._recorder = Recorder(problem, seed, known, counterfactual)
        hidden = problem.found.hidden or (known.hidden if known else None)
        budget = sampling.steps or (0 if known else MAX_STEPS)
        self.exploration = Exploration(self._recorder, budget, bool(sampling.steps), hidden)
        self._refuted: str | None = None

    def _rivals(self) -> list[int]:
        """A number that no other run on the file has while this one lasts; none for a run on its own."""
        if self._path is None:
            return []
        free = (
            n for n in count() if self._held.enter_context(locked(f"{real_path(self._path)}.{n}", wait=False))
        )
        return [number] if (number := next(free)) else []

    def close(self) -> None:
        with self._held:
            self._recorder.close()

    def estimate(self, agent: Agent | None) -> Estimate:
        """Explore, and try out the estimate's ``agent``. A contradiction is new data, to go on from."""
        exploration, fresh, latest = self.exploration, None, None
        try:
            for _ in range(_ATTEMPTS if agent and self._episodes != 0 else 0):
                assert agent is not None
                exploration.run(spare=exploration.left // 10)
                fresh, latest = self._confirm(agent)
                if not (self._refuted and exploration.left):
                    break
            exploration.run()
        except KeyboardInterrupt:
            self.keep()
            raise
        new_steps, experience = exploration.steps - self._before, self.keep()
        if latest and latest.experience and _same_model(latest.experience, experience):
            return replace(latest, experience=experience, new_steps=new_steps, fresh=fresh)
        return replace(estimate(self.problem, experience, new_steps), fresh=fresh)

    def _confirm(self, agent: Agent) -> tuple[Evaluation | None, Estimate | None]:
        exploration, episodes = self.exploration, self._episodes
        try:
            estimated = estimate(self.problem, exploration.experience())
        except TooLittle:
            return None, None
        if estimated.misleading or (choices := agent(estimated)) is None:
            return None, estimated
        moves = np.inf if episodes else exploration.left // 2
        fresh = tried_out(self._recorder, estimated, choices, episodes or EPISODES, moves)
        if fresh is not None:
            self._refuted = next(contradictions(estimated, choices, fresh), None)
        exploration.resume()
        return fresh, estimated

    def keep(self) -> Experience:
        """Save the experience, with whatever other runs have added to the file meanwhile, and return it."""
        experience = self.exploration.experience()
        if self._path is None or experience.steps == self._before:
            return self._finished(experience)
        with locked(self._path):
            if self._path.exists() and (saved := Experience.load(self._path)).steps != self._before:
                with located(self._path):
                    self._recorder.rebase(adapted(saved, self.problem))
                experience = self._recorder.experience(experience.hidden or saved.hidden)
            (experience := self._finished(experience)).save(self._path)
        return experience

    def _finished(self, experience: Experience) -> Experience:
        check_steps = self._known.check_steps if self._known else 0
        return replace(experience, refuted=self._refuted, check_steps=check_steps)


def _same_model(before: Experience, after: Experience) -> bool:
    return len(before.count) == len(after.count) and not after.shows_chance
