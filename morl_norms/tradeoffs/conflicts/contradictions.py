"""Duties that contradict each other outright: both can stand at once, and no step does what both ask.

Such a pair need not be a conflict, since an agent may avoid it by ending the episode. That is seldom what was
meant, and ``overrides`` says which duty prevails.
"""

from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import combinations

import numpy as np

from morl_norms.errors import InputError
from morl_norms.norms import Norm
from morl_norms.norms.diagrams import NO, YES, Diagrams
from morl_norms.norms.formula import atom, joined, variables
from morl_norms.norms.parsing import normal
from morl_norms.norms.recursion import deep_stack
from morl_norms.planning import graph
from morl_norms.planning.compliance import COMPLIANT, comply
from morl_norms.planning.model import Mask
from morl_norms.problem import Problem
from morl_norms.product.planned import Product
from morl_norms.sources.table import BaseTable


@dataclass(frozen=True)
class Contradiction:
    norm: str
    """The one with the higher priority."""
    overrides: str
    state: str
    """Where the agent must choose between them."""


def contradictions(problem: Problem, product: Product) -> list[Contradiction]:
    book = problem.rulebook
    by_name = dict(zip(book.names, book.norms, strict=True))
    ranked = [by_name[name] for names in book.members.values() for name in names]
    duties = [norm for norm in ranked if norm.oblige or norm.forbid]
    # Norms of one rank share an objective, so each gets its own count here.
    model = replace(product.model, charges=np.ascontiguousarray(product.effects[:, : len(book.names)]))

    @cache
    def best(name: str) -> Mask:
        order = [book.names.index(name)]
        return comply(model, problem.discount, everywhere=True, order=order).ruled_out_by == COMPLIANT

    found = []
    for high, low in combinations(duties, 2):
        # Two deadlines can be met one after the other.
        settled = low.name in high.overrides or high.name in low.overrides
        if settled or high.kind == low.kind == "achievement" or not _exclusive(high, low, product.table):
            continue
        torn = np.zeros(model.n_states, np.bool_)
        for allowed in (model.every_choice(), ~model.can_end):
            one, other = best(high.name) & allowed, best(low.name) & allowed
            torn |= model.any_choice(one) & model.any_choice(other) & ~model.any_choice(one & other)
        if torn.any() and _override_helps(problem, product, high, low):
            nearest = graph.reach(model, model.every_choice()).states
            found.append(Contradiction(high.name, low.name, product.describe(nearest[torn[nearest]][0])))
    return found


@deep_stack()
def _exclusive(one: Norm, other: Norm, table: BaseTable) -> bool:
    """Whether some step of the environment does what each asks, and none does what both ask."""
    contents = one.duty.content, other.duty.content
    read = {each.name for each in variables(joined("&", *contents)) if each.op == "atom"}
    columns = {name: holds for name, holds in table.events.items() if normal(name) in read}
    if labels := [name for name in table.labels if normal(name) in read]:
        states = table.outcome_states()
        columns |= {name: table.labels[name][states] for name in labels}
    actions = table.outcome_actions()
    columns |= {
        name: actions == index for index, name in enumerate(table.action_names) if normal(name) in read
    }

    diagrams = Diagrams()
    first, second = map(diagrams.of, contents)
    occurs, unseen = NO, np.ones(len(actions), np.bool_)
    while unseen.any():
        step = unseen.argmax()
        literals = [
            diagrams.choose(diagrams.variable(atom(normal(name))), *((YES, NO) if holds[step] else (NO, YES)))
            for name, holds in columns.items()
        ]
        occurs = diagrams.either(occurs, reduce(diagrams.both, literals, YES))
        if diagrams.both(occurs, diagrams.both(first, second)) != NO:
            return False
        unseen &= np.logical_or.reduce([holds != holds[step] for holds in columns.values()])
    return NO not in (diagrams.both(occurs, first), diagrams.both(occurs, second))


def _override_helps(problem: Problem, product: Product, high: Norm, low: Norm) -> bool:
    """Try it: it must be allowed, and cancel a violation that can happen."""
    norms = problem.rulebook.norms
    changed = [
        replace(norm, overrides=[*norm.overrides, low.name]) if norm is high else norm for norm in norms
    ]
    try:
        tried = problem.replace(norms=changed).product_of(product.table, product.horizon)
    except InputError:
        return False
    column = norms.index(low)
    before, after = (each.effects[each.model.charge, column].sum() for each in (product, tried))
    return bool(after != before)
