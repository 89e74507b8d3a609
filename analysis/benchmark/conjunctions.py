"""Generated families of conjunctions, beside the MONA program itself.

MONA is given the program that ltlf2dfa writes, and only has to build the automaton: it neither prints it nor
is its output parsed, as it would be for any user.
"""

import re
import subprocess
import tempfile
from itertools import combinations, pairwise
from pathlib import Path

from analysis.benchmark.formulas import same_sizes
from analysis.benchmark.measuring import Measured, best_of, measure, race, race_heading

PATIENCE = 10


def _one_at_a_time(names):
    return [f"G(!({a} & {b}))" for a, b in combinations(names, 2)]


def _names(stem, n):
    return [f"{stem}{k}" for k in range(n)]


def _callers(n):
    return [f"G(call{k} -> WX(serve{k}))" for k in range(n)] + _one_at_a_time(_names("serve", n))


def _relay(n):
    legs = _names("leg", n)
    return [f"G({a} -> X({b}))" for a, b in pairwise(legs)] + _one_at_a_time(legs)


def _stages(n):
    return [f"((!{b} U {a}) | G(!{b}))" for a, b in pairwise(_names("stage", n))] + ["F(stage0)"]


def _responses(n):
    return [f"G({a} -> F({b}))" for a, b in pairwise(_names("task", n))]


def _requests(n):
    return [f"G(ask{k} -> F(grant{k}))" for k in range(n)]


FAMILIES = {
    "callers, served one at a time": (_callers, (6, 10, 14, 20)),
    "a relay, one leg at a time": (_relay, (8, 12, 16, 24)),
    "stages in order": (_stages, (10, 20, 40)),
    "a chain of responses": (_responses, (10, 20, 40)),
    "independent requests": (_requests, (6, 8, 10)),
}


def _ours(text):
    from morl_norms.norms.parsing import parse_formula
    from morl_norms.norms.translate import translate

    return lambda: translate(parse_formula.__wrapped__(text)).n_states


def _mona(text):
    """Its time and its number of states. Running out of time or memory counts as being stopped."""
    from ltlf2dfa.base import MonaProgram
    from ltlf2dfa.parser.ltlf import LTLfParser

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "formula.mona")).write_text(MonaProgram(LTLfParser()(text)).mona_program())
        command = ["prlimit", "--as=2000000000", "mona", "-u", "-n", "-s", path]
        try:
            seconds, done = best_of(
                lambda: subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
            )
        except subprocess.TimeoutExpired, subprocess.CalledProcessError:
            return Measured(PATIENCE, stopped=True)
    return Measured(seconds, int(re.findall(r"Minimizing .*-> \((\d+),", done.stdout)[-1]) - 1)


def conjunctions(quick):
    race_heading("Conjunctions to automata")
    for family, (parts, sizes) in list(FAMILIES.items())[: 1 if quick else None]:
        for n in sizes[: 1 if quick else None]:
            ours = measure(_ours, text := " & ".join(parts(n)))
            race(f"{family}: {n} ({ours.answer} states)", ours, {"MONA": _mona(text)}, 1, same_sizes)
