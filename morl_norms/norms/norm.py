"""Norms and permissions as users write them. The keywords are the keys of the problem file."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields

from morl_norms import checks
from morl_norms.errors import InputError
from morl_norms.files import PathLike
from morl_norms.norms.costs import CostRule, cost_atom
from morl_norms.norms.duties import Duty
from morl_norms.norms.formula import FALSE, START, TRUE, Formula, atom, joined, negation
from morl_norms.norms.machines import RewardMachine
from morl_norms.norms.parsing import SYNTAXES, parse_condition, parse_formula
from morl_norms.norms.recursion import working_on
from morl_norms.norms.specification import specification
from morl_norms.norms.verdicts import THEN, TRANSLATORS
from morl_norms.result import reporting

_CONDITIONS = ("oblige", "forbid", "when", "until", "before", "unless", "per")
_FORMULAS = ("violation", "compliance")
_SPANS = ("until", "for_", "before", "within", "by_end")
# The keys that say what a norm is, and the keys that go with only some of those.
_GOES_WITH = {
    "oblige": ("when", "unless", "overrides", "lapses", "restarts", *_SPANS),
    "forbid": ("when", "unless", "overrides", "until", "for_", "restarts"),
    "violation": ("unless", "then", "translator", "syntax"),
    "compliance": ("unless", "then", "translator", "syntax"),
    "machine": ("unless",),
    "cost": ("when", "unless"),
}
_GOES_WITH_ALL = ("allow", "per", "once", "rank", "weight", "at_most")
_INSTEAD = {
    "when": "; write the trigger into it, as in G(trigger -> …)",
    "overrides": "; it has no trigger to say when it applies, so give the other norm a permission",
}


@dataclass(frozen=True, repr=False)
class Norm:
    """An obligation, a prohibition, a formula, a reward machine or a cost, whose violations are counted.

    Examples:
        >>> Norm("early", oblige="at_market", when="at_home", before="sundown").specification
        'F(at_home & ((!at_market U sundown) | G(!at_market)))'
    """

    name: str
    """What results and other norms call it."""
    _: KW_ONLY
    oblige: str | None = None
    """A condition that must hold."""
    forbid: str | None = None
    """A condition that must not hold."""
    when: str | None = None
    """The condition that triggers the duty. Without it, a duty with ``until``, ``for_`` or a deadline is
    triggered once, at the start, and any other applies on every step.
    """
    until: str | None = None
    """The duty holds on every step from its trigger up to and including the first with this condition."""
    before: str | None = None
    """A deadline: ``oblige`` must hold before this condition does."""
    within: int | None = None
    """A deadline: ``oblige`` must hold on the trigger's step or one of this many after it."""
    by_end: bool = False
    """A deadline: ``oblige`` must hold before the episode terminates."""
    lapses: bool = False
    """Whether a deadline that is still open when the episode terminates goes unpunished."""
    unless: str | None = None
    """A condition that drops the duty."""
    rank: int | None = None
    """Norms of one rank form one objective, with one weight."""
    violation: str | None = None
    """An LTLf formula that is true of the traces that violate it."""
    compliance: str | None = None
    """An LTLf formula that is true of the traces that comply."""
    then: str | None = None
    """What a formula's monitor does after a violation: ``reset`` (the default), ``resume`` or ``stop``. With
    ``continue`` it counts every step on which the trace so far violates it.
    """
    translator: str | None = None
    """``mona`` translates the formula with MONA, in place of the built-in translator."""
    machine: RewardMachine | PathLike | None = None
    """A reward machine, or its file. The size of each payment below 0 counts as violations."""
    for_: int | None = None
    """The duty holds on this many steps after each trigger. In a problem file it is ``for``."""
    restarts: bool = True
    """Whether a trigger during the steps of ``for_`` starts them afresh."""
    allow: int = 0
    """How many violations in an episode are free."""
    overrides: Sequence[str] = ()
    """The names of the norms that are excused while this duty stands."""
    weight: float | None = None
    """A fixed price for each violation. The norm is then no objective, and outside the guarantee."""
    at_most: float | None = None
    """A budget: the expected violations that an episode may have."""
    syntax: str | None = None
    """``spot`` reads the formula as Spot does."""
    per: str | None = None
    """A condition after which ``allow`` is full again."""
    once: bool = False
    """Whether only the first violation counts, so that the expected count is the chance of any."""
    cost: CostRule | None = None
    """A number to count on each step: an expression, or a function of ``(obs, action, reward, next_obs,
    info)``.
    """

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"a norm's name must be text that is not empty, got {self.name!r}")
        with working_on(self.place):
            if self.name == "task":
                raise InputError("the name 'task' is reserved for the task's own reward")
            self._check_values()
            self._check_combination()
            _check_texts(self, _CONDITIONS + _FORMULAS, self.syntax)
            if isinstance(self.machine, str | os.PathLike):
                object.__setattr__(self, "machine", RewardMachine.read(self.machine))

    def _check_values(self) -> None:
        for key, least in (("within", 0), ("for_", 1), ("allow", 0), ("rank", 1)):
            if (value := getattr(self, key)) is not None:
                object.__setattr__(self, key, checks.whole(_keys([key]), value, least, checks.UNBOUNDED))
        for key in ("by_end", "lapses", "restarts", "once"):
            if not isinstance(value := getattr(self, key), bool):
                raise InputError(f"`{key}` must be true or false, got {value!r}")
        for key, choices in (("then", THEN), ("translator", TRANSLATORS), ("syntax", SYNTAXES)):
            if (value := getattr(self, key)) is not None:
                checks.choice(f"`{key}`", value, choices)
        if self.weight is not None and checks.real("`weight`", self.weight) < 0:
            raise InputError(
                f"`weight` is what a violation costs, so it must be at least 0, got {self.weight!r}"
            )
        if self.at_most is not None:
            checks.not_negative("`at_most`", self.at_most)
        if not isinstance(self.machine, RewardMachine | str | os.PathLike | None):
            raise InputError(f"`machine` must be a RewardMachine or a file's path, got {self.machine!r}")
        if not (
            self.cost is None or callable(self.cost) or (isinstance(self.cost, str) and self.cost.strip())
        ):
            raise InputError(
                f'`cost` must be an expression such as "info.heat", or a function, got {self.cost!r}'
                + (
                    "; a fixed price for each violation is `weight`"
                    if isinstance(self.cost, int | float)
                    else ""
                )
            )
        object.__setattr__(self, "overrides", checks.norm_names("`overrides`", self.overrides))

    def _check_combination(self) -> None:
        given = list(_given(self))
        if len(kinds := [key for key in _GOES_WITH if key in given]) != 1:
            raise InputError(f"give exactly one of {_keys(list(_GOES_WITH))}; got {_keys(kinds) or 'none'}")
        if self.cost is not None and self.allow:
            raise InputError(
                "`allow` frees whole violations, and does not go with `cost`; `at_most` is its budget"
            )
        for key in given:
            if key not in (*kinds, *_GOES_WITH[kinds[0]], "name", *_GOES_WITH_ALL):
                raise InputError(
                    f"{_keys([key])} does not go with `{kinds[0]}`, which takes "
                    + _keys([*_GOES_WITH[kinds[0]], *_GOES_WITH_ALL])
                    + ("" if self.cost else _INSTEAD.get(key, ""))
                )
        if len(spans := [key for key in _SPANS if key in given]) > 1:
            raise InputError(f"give at most one of {_keys(_SPANS)}; got {_keys(spans)}")
        if self.lapses and self.kind != "achievement":
            raise InputError("`lapses` needs a deadline: `before`, `within` or `by_end`")
        if not self.restarts and self.for_ is None:
            raise InputError("`restarts` needs `for`, the only clock that a trigger starts afresh")
        if self.per is not None and not self.allow:
            raise InputError("`per` needs `allow`, the allowance that it fills again")
        if self.weight is not None and self.at_most is not None:
            raise InputError("a norm with a `weight` has its price, and takes no budget `at_most`")
        if self.weight is not None and self.rank is not None:
            raise InputError(f"a norm with a `weight` joins the task and has no `rank`, got rank {self.rank}")

    @property
    def place(self) -> str:
        """How errors refer to it."""
        return f"norm {self.name!r}"

    @property
    def kind(self) -> str:
        """``punctual``, ``maintenance``, ``achievement``, ``formula``, ``machine`` or ``cost``."""
        if self.cost is not None:
            return "cost"
        if self.oblige is None and self.forbid is None:
            return "formula" if self.machine is None else "machine"
        if self.before is not None or self.within is not None or self.by_end:
            return "achievement"
        return "punctual" if self.until is None and self.for_ is None else "maintenance"

    @property
    def is_sized(self) -> bool:
        """Whether each step says how much it counts, as for a ``cost`` without ``once``."""
        return self.cost is not None and not self.once

    @property
    def written(self) -> list[Formula]:
        """Every condition and formula in it, as the user wrote them."""
        texts = [
            _parsed(key, text, self.syntax) for key in _FORMULAS + _CONDITIONS if (text := getattr(self, key))
        ]
        return [*self.machine.written, *texts] if isinstance(self.machine, RewardMachine) else texts

    @property
    def duty(self) -> Duty:
        """The obligation, for a norm with ``oblige`` or ``forbid``. A ``cost`` forbids that there is one."""
        deadline, kind = self.until or self.before, "punctual" if self.kind == "cost" else self.kind
        trigger = parse_condition(self.when) if self.when else TRUE if kind == "punctual" else START
        if self.oblige:
            content = parse_condition(self.oblige)
        else:
            content = negation(parse_condition(self.forbid) if self.forbid else atom(cost_atom(self.name)))
        return Duty(
            kind,
            content=content,
            trigger=trigger,
            deadline=parse_condition(deadline) if deadline else FALSE,
            steps=self.for_ or self.within,
            unless=parse_condition(self.unless) if self.unless else FALSE,
            lapses=self.lapses,
            restarts=self.restarts and self.for_ is not None and trigger != START,
        )

    @property
    def formula(self) -> Formula:
        """What violates it, for a norm with ``violation`` or ``compliance``."""
        return self.written[0] if self.violation else negation(self.written[0])

    @property
    def specification(self) -> str:
        """The LTLf formula of its first violation, before permissions, overrides and allowances.

        A formula's is as written, and so before its ``unless`` too.
        """
        if self.kind == "machine":
            return "the reward machine pays less than 0"
        if self.kind == "cost":
            return "a step on which it applies has a cost above 0"
        with working_on(self.place):
            return str(self.formula if self.kind == "formula" else specification(self.duty))

    @property
    def in_words(self) -> str:
        """The norm as one sentence."""
        return str(reporting("sentences").sentence(self))

    def __repr__(self) -> str:
        keys = (f"{key}={value!r}" for key, value in _given(self).items() if key != "name")
        return f"Norm({self.name!r}, {', '.join(keys)})"


@dataclass(frozen=True, kw_only=True)
class Permission:
    """An exception: it cancels other norms' violations on steps where ``permit`` and ``when`` hold."""

    permit: str | None = None
    """The condition that is permitted."""
    when: str | None = None
    """A further condition under which it applies."""
    excepts: Sequence[str] = ()
    """The names of the norms whose violations it cancels."""
    name: str | None = None
    """What messages call it."""

    def __post_init__(self) -> None:
        with working_on(self.place):
            if not isinstance(self.name, str | None):
                raise InputError(f"`name` must be text, got {self.name!r}")
            if self.permit is None:
                raise InputError("`permit` must say what is permitted")
            _check_texts(self, ("permit", "when"))
            object.__setattr__(self, "excepts", checks.norm_names("`excepts`", self.excepts))
            if not self.excepts:
                raise InputError("`excepts` must name at least one norm")

    @property
    def place(self) -> str:
        """How errors refer to it."""
        return f"permission {self.name or self.permit!r}" if self.name or self.permit else "a permission"

    @property
    def condition(self) -> Formula:
        """The letters on which it holds."""
        return joined("&", *(parse_condition(text) for text in (self.when, self.permit) if text))

    @property
    def in_words(self) -> str:
        """The permission as one sentence."""
        opening = f"When {self.when}, {self.permit}" if self.when else f"At every step, {self.permit}"
        return f"{opening} is permitted, as an exception to {' and '.join(self.excepts)}."


def _given(norm: Norm) -> dict[str, object]:
    values = {field.name: (getattr(norm, field.name), field.default) for field in fields(norm)}
    return {key: value for key, (value, default) in values.items() if value is not None and value != default}


def _keys(keys: Sequence[str]) -> str:
    return ", ".join(f"`{key.rstrip('_')}`" for key in keys)


def _parsed(key: str, text: str, syntax: str | None) -> Formula:
    return parse_formula(text, syntax) if key in _FORMULAS else parse_condition(text)


def _check_texts(owner: Norm | Permission, keys: Sequence[str], syntax: str | None = None) -> None:
    for key in keys:
        if (text := getattr(owner, key)) is not None:
            checks.text(f"`{key}`", text)
            with working_on(f"`{key}`"):
                _parsed(key, text, syntax)
