"""Measuring a step's cost, by an expression or a function."""

from typing import Any

import numpy as np

from morl_norms.checks import not_negative
from morl_norms.environment.atoms import VARIABLES, UserFunction
from morl_norms.environment.comparisons import Expression
from morl_norms.environment.observations import in_words
from morl_norms.errors import InputError
from morl_norms.norms.costs import CostRule


class Meter:
    """Called with the ``VARIABLES`` of events, it gives the step's cost."""

    def __init__(self, place: str, rule: CostRule) -> None:
        self.place, self.rule = place, rule
        variables = VARIABLES["events"]
        self._measure = (
            Expression(place, rule, variables)
            if isinstance(rule, str)
            else UserFunction(place, rule, variables)
        )
        self.reads = self._measure.reads if isinstance(self._measure, Expression) else frozenset(variables)

    def __call__(self, values: tuple[Any, ...]) -> float:
        size = self._measure(*values)
        if isinstance(size, np.ndarray | np.generic) and size.size == 1:
            size = size.item()
        try:
            return not_negative("it", int(size) if isinstance(size, bool) else size)
        except InputError as error:
            raise InputError(f"{self.place}, at observation {in_words(values[0])}: {error}") from None
