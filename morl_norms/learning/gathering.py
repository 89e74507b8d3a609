"""Getting experience: from a file, from the environment, or both."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from contextlib import nullcontext as locked
from dataclasses import replace
from pathlib import Path

import numpy as np

from morl_norms.errors import InputError, located
from morl_norms.files import PathLike, check_writable
from morl_norms.learning.confirmation import contradictions, tried_out
from morl_norms.learning.episodes import EPISODES
from morl_norms.learning.estimate import SIGMAS, Estimate, TooLittle, estimate
from morl_norms.learning.evaluation import Evaluation
from morl_norms.learning.experience import Experience
from morl_norms.learning.exploration import MAX_STEPS, Exploration
from morl_norms.learning.recorder import Recorder
from morl_norms.learning.reuse import adapted
from morl_norms.learning.sampling import stream
from morl_norms.planning.model import Indices
from morl_norms.problem import Problem

Source = Experience | PathLike | None
"""Experience to start from. A file that does not exist yet is where new experience is kept."""
Agent = Callable[[Estimate], Indices | None]
"""The choices that an answer's agent makes on an estimate, if there is an answer."""

_ATTEMPTS = 3


def earlier(problem: Problem, source: Source, steps: int | None) -> Experience | None:
    """The experience that there is already, as ``problem`` reads it."""
    if isinstance(source, Experience):
        return adapted(source, problem)
    if not isinstance(source, str | os.PathLike | None):
        raise InputError(f"experience must be an Experience or a path, got {source!r}")
    if source is None or not Path(source).expanduser().exists():
        if steps == 0:
            raise InputError(
                "steps is 0, but there is no experience to go on" + f" in {source}" * bool(source)
            )
        if source is not None:
            check_writable(source)
        return None
    loaded = Experience.load(source)
    with located(Path(source)):
        return adapted(loaded, problem)


class Gathering:
    """One run on the live environment. All its steps are kept in the source's file, even after Ctrl-C."""

    def __init__(
        self,
        problem: Problem,
        known: Experience | None,
        steps: int | None,
        seed: int,
        source: Source,
        counterfactual: bool = True,
    ) -> None:
        """``steps`` is the budget, which is used in full if it is given and chance is seen."""
        problem.base.check_unchanged()
        self.problem, self._known, self._before = problem, known, known.steps if known else 0
        self._path = None if isinstance(source, Experience | None) else Path(source).expanduser()
        # Going on with the same seed must not draw the same numbers again.
        self._recorder = Recorder(problem, stream(seed, self._before), known, counterfactual)
        hidden = problem.base.hidden or (known.hidden if known else None)
        budget = MAX_STEPS if steps is None else steps
        self.exploration = Exploration(self._recorder, budget, steps is not None, hidden)
        self._refuted: str | None = None

    def estimate(self, agent: Agent | None = None, episodes: int | None = None) -> Estimate:
        """Explore, and try out the estimate's ``agent``. A contradiction is new data, to go on from."""
        exploration, fresh, latest = self.exploration, None, None
        with closing(exploration):
            try:
                for _ in range(_ATTEMPTS if agent and episodes != 0 else 0):
                    assert agent is not None
                    exploration.run(spare=exploration.left // 10)
                    fresh, latest = self._confirm(agent, episodes)
                    if not (self._refuted and exploration.left):
                        break
                exploration.run()
            except KeyboardInterrupt:
                self.keep()
                raise
        new_steps, experience = exploration.steps - self._before, self.keep()
        if (
            latest is not None
            and latest.experience is not None
            and _same_model(latest.experience, experience)
        ):
            return replace(latest, experience=experience, new_steps=new_steps, fresh=fresh)
        return replace(estimate(self.problem, experience, new_steps), fresh=fresh)

    def _confirm(self, agent: Agent, episodes: int | None) -> tuple[Evaluation | None, Estimate | None]:
        exploration = self.exploration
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


def gather(
    problem: Problem,
    steps: int | None,
    seed: int,
    source: Source,
    budgets: Iterable[float] = (),
    agent: Agent | None = None,
    episodes: int | None = None,
) -> Estimate:
    """The estimate from all the experience. With earlier experience, the default is to take no step.

    Exploring goes on until the sampling error is about a tenth of the least of the ``budgets``.
    """
    known = earlier(problem, source, steps)
    if known is not None and not steps:
        if not (agent and episodes):
            return estimate(problem, known)
        steps = 0
    gathering = Gathering(problem, known, steps, seed, source)
    errors = [each / 10 / SIGMAS for each in budgets if each]
    gathering.exploration.count_error = min([gathering.exploration.count_error, *errors])
    return gathering.estimate(agent, episodes)
