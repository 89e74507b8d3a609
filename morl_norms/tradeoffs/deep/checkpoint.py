"""The file from which a deep learner's run resumes. It also holds the best agent so far, as a policy."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from morl_norms.changes.edits import in_words
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.learning.deep.encoding import Encoding, Rows
from morl_norms.learning.deep.learner import Setup, part_of, prefixed
from morl_norms.learning.deep.policy import CHECKPOINT
from morl_norms.learning.samples.reuse import edited, suspects
from morl_norms.learning.saved import archive, identity
from morl_norms.learning.saved.identity import check_fingerprints, fingerprints_of
from morl_norms.problem import Problem
from morl_norms.tradeoffs.deep.run import Run


def saver(path: PathLike, run: Run, terms: Mapping[str, Any]) -> Callable[[], None]:
    """``terms`` is what the run depends on, beyond its problem's fingerprints."""
    setup = run.trainer.setup
    header = fingerprints_of(setup.problem) | {"dynamics": identity.dynamics(setup.problem), "terms": terms}
    header |= {"budget": run.budget, "unit": setup.unit, "random_steps": setup.random_steps}
    return lambda: archive.write(
        path, CHECKPOINT, header, run.agent().policy.packed() | prefixed("run", run.packed())
    )


def resumed(
    path: PathLike,
    problem: Problem,
    terms: Mapping[str, Any],
    settings: Mapping[str, Any],
    begin: Callable[[Setup, int], Run],
) -> Run:
    """``begin`` makes a new run from the saved setup and budget."""
    with archive.reading(path, CHECKPOINT) as (header, arrays):
        check_fingerprints(str(path), header, problem)
        now = identity.dynamics(problem)
        if edits := problem.base.probed(partial(edited, suspects(header["dynamics"], now), now, problem))[0]:
            raise InputError(f"{path} is of a run in another environment: {in_words(edits)} was changed")
        for key, value in terms.items():
            if header["terms"][key] != value:
                raise InputError(
                    f"{path} is of a run with {key} {header['terms'][key]}, not {value}; "
                    "give the same, or another checkpoint"
                )
        encoding, unit = Encoding.unpacked(arrays, Rows(problem)), float(header["unit"])
        setup = Setup(problem, terms["seed"], encoding, unit, int(header["random_steps"]), settings)
        run = begin(setup, int(header["budget"]))
        run.restore(part_of("run", arrays))
        return run
