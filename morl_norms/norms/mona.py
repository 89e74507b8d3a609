"""Translation through ltlf2dfa and the MONA program."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from morl_norms.errors import InputError
from morl_norms.limits import limit, too_many
from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import Formula, variables
from morl_norms.norms.minimise import build
from morl_norms.norms.monitor import Edge, Monitor
from morl_norms.norms.past import inner_variables, is_pure_past


def translate_with_mona(formula: Formula) -> Monitor:
    """The acceptor of ``formula``, as ``translate`` gives it."""
    if (program := shutil.which("mona")) is None:
        raise InputError(
            "translator = 'mona' needs the MONA program, which is not on the PATH; "
            "install it with `apt-get install mona`, or from https://www.brics.dk/mona/"
        )
    from ltlf2dfa.base import MonaProgram
    from ltlf2dfa.parser.ltlf import LTLfParser
    from ltlf2dfa.parser.ppltl import PPLTLParser

    past = is_pure_past(formula)
    read = inner_variables(formula) if past else variables(formula)
    names = {variable: f"p{index}" for index, variable in enumerate(read)}
    parser = _made(PPLTLParser if past else LTLfParser)
    output = _run(program, MonaProgram(parser(_text(formula, names))).mona_program())
    return _acceptor(output, {name.upper(): variable for variable, name in names.items()})


@cache
def _made(parser: Callable[[], Any]) -> Any:
    return parser()


def _text(formula: Formula, names: Mapping[Formula, str]) -> str:
    if formula in names or not formula.args:
        return names.get(formula, formula.op)
    operands = [f"({_text(operand, names)})" for operand in formula.args]
    if formula.op == "W":  # ltlf2dfa has neither this nor M
        return f"({operands[0]} U {operands[1]}) | G{operands[0]}"
    if formula.op == "M":
        return f"({operands[0]} R {operands[1]}) & F{operands[0]}"
    return f" {formula.op} ".join(operands) if len(operands) > 1 else formula.op + operands[0]


def _run(program: str, source: str) -> str:
    # ltlf2dfa's own to_dfa() writes one shared file, so two processes would read each other's automata.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "formula.mona").write_text(source, encoding="utf-8")
        with subprocess.Popen(
            [program, "-q", "-u", "-w", "-n", "formula.mona"],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                _limit_memory(process.pid)
                output, _ = process.communicate(timeout=limit("seconds in MONA"))
            except subprocess.TimeoutExpired:
                raise too_many("seconds in MONA") from None
            finally:
                process.kill()
    if process.returncode or "Transitions:" not in output:
        if "out of memory" in output.lower():
            raise too_many("megabytes in MONA")
        raise InputError(f"MONA could not translate it: {output.strip()[-300:]!r}")
    return output


def _limit_memory(pid: int) -> None:
    """Only Linux can limit another process, and doing it between fork and exec is unsafe with threads."""
    if sys.platform == "linux":
        import resource

        most = limit("megabytes in MONA") * 10**6
        # It may have finished, or be under a lower limit already.
        with suppress(ProcessLookupError, PermissionError, ValueError, OverflowError):
            resource.prlimit(pid, resource.RLIMIT_AS, (most, most))


def _acceptor(output: str, known: Mapping[str, Formula]) -> Monitor:
    header = dict(re.findall(r"^(DFA for formula with free variables|Accepting states):(.*)$", output, re.M))
    order = [known[name] for name in header["DFA for formula with free variables"].split()]
    accepting = header["Accepting states"].split()
    rows = defaultdict(list)
    for source, guard, target in re.findall(r"^State (\d+): ([01X]*) -> state (\d+)", output, re.M):
        rows[source].append((guard, target))
    diagrams = Diagrams(known.values())
    tests = [diagrams.variable(variable) for variable in order]

    def rule(state: str) -> int:
        diagram = NO  # the guards cover every letter, so this leaf does not survive
        for guard, target in rows[state]:
            cube = YES
            for test, bit in zip(tests, guard, strict=True):
                if bit != "X":
                    cube = diagrams.both(test if bit == "1" else diagrams.negated(test), cube)
            diagram = diagrams.choose(cube, diagrams.leaf(Edge(target, float(target in accepting))), diagram)
        return diagram

    # State 0 reads no letter: it leads to the initial state, or to itself if nothing is accepted.
    return build(diagrams, rows["0"][0][1], rule)
