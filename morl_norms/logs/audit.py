"""Logged episodes, checked against a problem's norms."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from morl_norms.errors import InputError, located
from morl_norms.learning.policies.episodes import interval
from morl_norms.learning.policies.evaluation import Interval
from morl_norms.logs.findings import ENDINGS, CheckedEpisode, Finding, Listing, Tables
from morl_norms.logs.formats.choice import Log, source_of
from morl_norms.logs.reading import Request, read
from morl_norms.logs.standalone import NoEnvironment
from morl_norms.problem import Problem
from morl_norms.result import Result, by_name, diagnosis
from morl_norms.tradeoffs.criteria.audit import breaches, budgets_of


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The result of ``monitor`` with a log: each violation in it."""

    derived = ("complies", "violations")

    norms: tuple[str, ...]
    """The names of the norms that were checked."""
    episodes: Listing[CheckedEpisode]
    """Each episode's counts, as a sequence of ``CheckedEpisode``."""
    findings: Listing[Finding]
    """Each violation, as a sequence of ``Finding``."""
    tables: Tables = field(repr=False, compare=False)
    """The episodes and findings as arrays."""
    unread: tuple[str, ...] = ()
    """The log's keys that were neither understood nor ignored, and were found not to matter."""
    at_most: dict[str, float] = field(default_factory=dict)
    """The budgets that the log was held to."""
    budgeted: tuple[str, ...] = ()
    """The norms that are held to those budgets, and not to no violation at all."""
    intervals: dict[str, Interval] = field(default_factory=dict)
    """For each budget, a 95% interval for the violations in an episode, by the problem's measure."""

    @property
    def violations(self) -> dict[str, float]:
        """Each norm's count over the whole log."""
        return by_name(self.norms, self.tables.episodes["violations"].sum(axis=0))

    @property
    def complies(self) -> bool:
        """Whether each budget is shown to hold, and the other norms have no violation."""
        violated = {self.norms[index] for index in np.unique(self.tables.findings["norm"])}
        return not (violated - set(self.budgeted) or {"budget_broken", "budget_not_shown"} & set(self.codes))

    @property
    def ok(self) -> bool:
        """The same as ``complies``."""
        return self.complies


def audit(
    problem: Problem, log: Log, norms: tuple[str, ...], columns: Mapping[str, str], ignore: Collection[str]
) -> Audit:
    """What ``norms``, which are the problem's, count in the log, without its keys in ``ignore``."""
    observer, request = problem.observer, Request(problem, norms, _horizon(problem), columns, ignore)
    with located(str(log) if isinstance(log, str | os.PathLike) else "the log"):
        tables, unread = read(source_of(log, (*observer.atoms, *observer.action_names)), request)
    remarks = [diagnosis("unmarked_ending")] if ENDINGS.index("unmarked") in tables.endings else []
    if unread:
        remarks.append(diagnosis("unread_keys", keys=unread))
    episodes = Listing(len(tables.episodes), tables.episode)
    findings = Listing(len(tables.findings), tables.finding)
    result = Audit(norms, episodes, findings, tables, unread, diagnoses=tuple(remarks))
    return _held_to_budgets(problem, result) if problem.has_budgets else result


def _horizon(problem: Problem) -> int | None:
    if isinstance(problem.env, NoEnvironment):
        return problem.horizon
    try:
        return problem.live.effective_horizon
    except InputError:  # planning needs every episode to end, and a log does not
        return None


def _held_to_budgets(problem: Problem, result: Audit) -> Audit:
    """A rank's budget is judged only if all its norms were read."""
    budgets, discounted = budgets_of(problem)
    members = {
        name: norms for name, norms in problem.rulebook.members.items() if set(norms) <= set(result.norms)
    }
    counts = result.tables.episodes["discounted" if discounted else "violations"]
    units = problem.rulebook.units(by_name(result.norms, result.tables.episodes["violations"].max(axis=0)))
    intervals = {
        name: interval(counts[:, list(map(result.norms.index, norms))].sum(axis=1), True, unit=units[name])
        for name, norms in members.items()
    }
    at_most = {name: budgets[name] for name in members if name in budgets}
    return replace(
        result,
        at_most=at_most,
        budgeted=tuple(norm for name in at_most for norm in members[name]),
        intervals={name: intervals[name] for name in at_most},
        diagnoses=(*result.diagnoses, *breaches(problem, at_most, intervals)),
    )
