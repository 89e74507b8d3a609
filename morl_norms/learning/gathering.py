"""Getting experience: from a file, from the environment, or both."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from morl_norms.errors import InputError, located
from morl_norms.files import PathLike, check_writable
from morl_norms.learning.estimate import SIGMAS
from morl_norms.learning.experience import Experience
from morl_norms.learning.exploration import MAX_STEPS, Exploration
from morl_norms.learning.recorder import Recorder
from morl_norms.learning.reuse import adapted
from morl_norms.learning.sampling import stream
from morl_norms.problem import Problem

Source = Experience | PathLike | None
"""Experience to start from. A file that does not exist yet is where new experience is kept."""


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


def keep(experience: Experience, source: Source) -> None:
    if not isinstance(source, Experience | None) and experience.steps:
        experience.save(source)


def live_exploration(
    problem: Problem, seed: int, known: Experience | None, counterfactual: bool = True
) -> Exploration:
    # Going on with the same seed must not draw the same numbers again.
    recorder = Recorder(problem, stream(seed, known.steps if known else 0), known, counterfactual)
    problem.base.check_unchanged()
    return Exploration(recorder, problem.base.hidden or (known.hidden if known else None))


def gather(
    problem: Problem, steps: int | None, seed: int, source: Source, budgets: Iterable[float] = ()
) -> tuple[Experience, int]:
    """All the experience, and how many of its steps are new. With earlier experience, the default is none.

    Exploring goes on until the sampling error is about a tenth of the least of the ``budgets``.
    """
    known = earlier(problem, source, steps)
    if known is not None and not steps:
        return known, 0
    exploration, before = live_exploration(problem, seed, known), known.steps if known else 0
    exploration.count_error = min(
        [exploration.count_error, *(each / 10 / SIGMAS for each in budgets if each)]
    )
    with closing(exploration):
        try:
            exploration.run(before + (steps or MAX_STEPS))
        except KeyboardInterrupt:
            if exploration.steps > before:
                keep(exploration.experience(), source)
            raise
    keep(experience := exploration.experience(), source)
    return experience, experience.steps - before
