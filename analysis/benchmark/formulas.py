"""From a formula's text to its automaton, beside ltlf2dfa with MONA as its README uses it."""

import re
import statistics
from functools import partial

import numpy as np

from analysis.benchmark.measuring import Measured, best_of, measure, race, race_heading

HARD = {
    "eight nested `F`": "".join(f"F(a{k} & " for k in range(8)) + "true" + ")" * 8,
    "ten `!d U k` clauses": " & ".join(f"(!d{k} U k{k})" for k in range(10)),
    "`X` nested 50 deep": "X(" * 50 + "a" + ")" * 50,
    "40 atoms": "F(" + " | ".join(f"(a{k} & b{k})" for k in range(20)) + ")",
}


def _random(rng, depth):
    if depth == 0:
        return rng.choice(list("abcd"))
    operator = rng.choice(["!", "X", "WX", "F", "G", "&", "|", "U", "R", "->"])
    if operator in ("!", "X", "WX", "F", "G"):
        return f"{operator}({_random(rng, depth - 1)})"
    return f"({_random(rng, depth - 1)}) {operator} ({_random(rng, rng.integers(depth))})"


def _translator(who):
    """A function from a formula to its automaton's number of states. The tests compare whole automata."""
    if who == "ours":
        from morl_norms.norms.parsing import parse_formula
        from morl_norms.norms.translate import translate

        return lambda text: translate(parse_formula(text)).n_states
    from ltlf2dfa.parser.ltlf import LTLfParser

    parser = LTLfParser()
    # to_dfa() shares one file between processes, which is safe only because peers run one at a time.
    return lambda text: len(set(re.findall(r"(\d+) -> ", parser(text).to_dfa())))


def _translating(who, texts):
    translate = _translator(who)
    translate("F(z)")

    def job():
        seconds, sizes = zip(*(best_of(partial(translate, text), most=1) for text in texts), strict=True)
        return statistics.median(seconds), np.array(sizes)

    return job


def same_sizes(ours, theirs):
    """Our verdicts are on edges and MONA's in states, so it has one or two for each of ours, and a first."""
    return np.all((ours <= theirs) & (theirs <= 2 * ours + 1))


def formulas(quick):
    race_heading("Formula to automaton")
    rng = np.random.default_rng(7)
    drawn = [_random(rng, 4) for _ in range(5 if quick else 100)]
    inputs = {f"the median of {len(drawn)} random formulas": drawn}
    for label, texts in (
        inputs if quick else inputs | {label: [text] for label, text in HARD.items()}
    ).items():
        runs = (measure(_translating, who, texts) for who in ("ours", "mona"))
        ours, theirs = (
            run if run.stopped else Measured(*run.answer, megabytes=run.megabytes) for run in runs
        )
        race(label, ours, {"ltlf2dfa": theirs}, 2, same_sizes)
