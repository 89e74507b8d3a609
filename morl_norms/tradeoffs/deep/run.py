"""One training run of a deep learner, in stages. After each stage the run can be saved."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morl_norms.learning.deep.learner import Arrays, Setup, Trainer, part_of, prefixed
from morl_norms.learning.deep.policy import DeepPolicy
from morl_norms.learning.policies.curve import Curve
from morl_norms.learning.policies.episodes import Totals
from morl_norms.planning.model import Floats
from morl_norms.progress import announce
from morl_norms.tradeoffs.deep.aims import Aims, most_episodes
from morl_norms.tradeoffs.deep.candidates import Candidate, best
from morl_norms.tradeoffs.deep.dual import Dual

STAGES = 20
_UPDATES = 400
"""How often in a run the weights may change."""
_FEWEST_TRIALS, _FIRST_TRIALS, _MOST_TRIALS = 2, 30, 1000


class Run:
    """Trains under given weights, and ends with its last agent."""

    trials = 0.0
    """The share of the steps that goes to trial episodes."""

    def __init__(self, kind: type[Trainer], setup: Setup, budget: int, weights: Floats) -> None:
        self.budget, self.tried = budget, 0
        self.trainer = kind(setup, int((1 - self.trials) * (budget - setup.random_steps)))
        self.trainer.weights = weights
        self.log = np.zeros((0, 2 + 2 * len(weights)))
        """For each stage: the steps so far, the weights, and its training episodes' task and violations."""
        self._episodes: list[Totals] = []
        self._seen = self._staged = 0

    @property
    def steps(self) -> int:
        return self.trainer.setup.random_steps + self.trainer.steps + self.tried

    def agent(self) -> Candidate:
        trainer = self.trainer
        return Candidate(
            trainer.policy(), trainer.weights, self.steps, np.zeros((0, 1 + len(trainer.weights)))
        )

    def curve(self) -> Curve:
        names, (steps, *columns) = self.trainer.problem.objectives, self.log.T.tolist()
        weights, task, counts = columns[: len(names)], columns[len(names)], columns[len(names) + 1 :]
        by_norm = (dict(zip(names, each, strict=True)) for each in (counts, weights))
        return Curve([*map(int, steps)], task, next(by_norm), exact=False, weights=next(by_norm))

    def go(self, save: Callable[[], None]) -> None:
        trainer = self.trainer

        def between() -> None:
            if trainer.steps * STAGES // trainer.budget > self._staged * STAGES // trainer.budget:
                self._end_stage()
                trainer.copies.take_back()
                save()
                trainer.reseed()
            elif (trainer.steps - self._seen) * _UPDATES >= trainer.budget:
                self._look()

        trainer.learn(between)
        if trainer.steps > self._staged:
            self._end_stage()
            save()

    def _look(self) -> list[tuple[int, Totals]]:
        announce(f"Training {self.trainer.name}", self.steps, self.budget)
        finished, self._seen = self.trainer.finished(), self.trainer.steps
        self._episodes += [episode for _, episode in finished]
        return finished

    def _end_stage(self) -> None:
        self._look()
        if self._episodes:
            means = np.mean([[each.values[0], *each.counts] for each in self._episodes], axis=0)
            self.log = np.vstack([self.log, [self.steps, *self.trainer.weights, *means]])
        self._episodes, self._staged = [], self.trainer.steps

    def packed(self) -> dict[str, NDArray[Any]]:
        own = {"log": self.log, "tried": np.array(self.tried), "weights": self.trainer.weights}
        return own | prefixed("trainer", self.trainer.packed())

    def restore(self, arrays: Arrays) -> None:
        self.trainer.restore(part_of("trainer", arrays))
        self.log, self.tried, self.trainer.weights = arrays["log"], int(arrays["tried"]), arrays["weights"]
        self._seen = self._staged = self.trainer.steps


class Search(Run):
    """Trains under weights that follow the violations, and ends with the best agent of any stage."""

    trials = 0.15

    def __init__(
        self, kind: type[Trainer], setup: Setup, budget: int, floor: Floats, aims: Aims, episodes: int | None
    ) -> None:
        """No weight falls below its ``floor``. So many fresh ``episodes`` will judge the agent."""
        super().__init__(kind, setup, budget, floor)
        self.aims, self._episodes_given, self.dual = aims, episodes, Dual.begun(floor)
        self.candidates: list[Candidate] = []

    @property
    def _fresh(self) -> int:
        return self._episodes_given or most_episodes(self.budget, self.dual.length)

    def agent(self) -> Candidate:
        """A few clean episodes show little, so one that was tried far less than others does not count."""
        enough = min(_FIRST_TRIALS, max((len(each.scores) for each in self.candidates), default=0) / 3)
        tried = [each for each in self.candidates if len(each.scores) >= enough]
        return best(tried or [super().agent()], self.aims, self._fresh)

    def _look(self) -> list[tuple[int, Totals]]:
        trainer, dual = self.trainer, self.dual
        elapsed, finished = (trainer.steps - self._seen) / trainer.budget, super()._look()
        dual.see(np.array([episode.values[0] for _, episode in finished]))
        typical = [episode for number, episode in finished if trainer.is_typical(number)]
        dual.take_in(self.aims, typical, trainer.problem.discount, trainer.budget)
        dual.update(self.aims, trainer.steps / trainer.budget, elapsed, trainer.setup.unit, self._fresh)
        trainer.weights = dual.weights
        return finished

    def _end_stage(self) -> None:
        """Half of the trials' steps are spread over the stages, and the rest settles which agent is best."""
        super()._end_stage()
        trainer, latest = self.trainer, Run.agent(self)
        allowed = (self.budget - trainer.setup.random_steps - trainer.budget) / 2
        if trainer.steps + trainer.rollout > trainer.budget:
            self.candidates.append(latest)
            self._try(latest, (self.budget - self.steps) / 4, _FIRST_TRIALS)
            self._settle()
        elif (
            steps := allowed * trainer.steps / trainer.budget - self.tried
        ) >= _FEWEST_TRIALS * self.dual.length:
            self.candidates.append(latest)
            self._try(latest, steps, _FIRST_TRIALS)

    def _try(self, candidate: Candidate, steps: float, episodes: int) -> None:
        self.tried += candidate.try_out(self.aims, self.trainer.setup.seed, steps, episodes)
        self.dual.see(candidate.scores[:, 0])

    def _settle(self) -> None:
        """Go on trying out whichever agent leads, and the next best, until the steps are used."""
        while (left := self.budget - self.steps) > self.dual.length:
            announce("Choosing the best agent", self.steps, self.budget)
            leader = best(self.candidates, self.aims, self._fresh)
            rest = [each for each in self.candidates if each is not leader]
            second = best(rest, self.aims, self._fresh) if rest else leader
            behind = second if 3 * len(second.scores) < len(leader.scores) else leader
            if len(behind.scores) >= min(self._fresh, _MOST_TRIALS):
                return
            self._try(behind, left, 1 + len(behind.scores) // 4)

    def packed(self) -> dict[str, NDArray[Any]]:
        arrays = super().packed() | prefixed(
            "dual", {each.name: getattr(self.dual, each.name) for each in fields(Dual)}
        )
        for number, each in enumerate(self.candidates):
            own = {"weights": each.weights, "steps": np.array(each.steps), "scores": each.scores}
            arrays |= prefixed(f"candidate{number}", own | each.policy.packed())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.dual = Dual(**part_of("dual", arrays))
        while own := part_of(f"candidate{len(self.candidates)}", arrays):
            policy = DeepPolicy.unpacked(self.trainer.problem, own)
            self.candidates.append(Candidate(policy, own["weights"], int(own["steps"]), own["scores"]))
