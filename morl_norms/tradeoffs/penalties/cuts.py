"""Linear conditions on the weights, and the linear programs over them.

A rival that, from some state, gains ``gain`` of task value for ``Δ`` more discounted violations than the
target gives the cut ``w·Δ - m·max|Δ| ≥ gain``, where ``m`` is the margin.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, linprog

from morl_norms.planning.accuracy import FEW_ROUNDINGS, LINEAR_PROGRAM, ROUGH, SAME, SETTLED, TIE, Undecided
from morl_norms.planning.model import Floats, Indices

_INFEASIBLE = 2


@dataclass(frozen=True, eq=False)
class Cuts:
    choice: Indices
    """The rival's choice in the state where it parts from the target."""
    gain: Floats
    extra: Floats
    """Δ, of shape (cuts, norms)."""

    @classmethod
    def from_advantages(cls, choices: Indices, advantages: Floats) -> Cuts:
        """The cuts of rivals with these vector values beyond the target's, less those that always hold."""
        cuts = cls(choices, advantages[:, 0], -advantages[:, 1:])
        return cuts[np.flatnonzero((cuts.gain > 0) | (cuts.extra < 0).any(axis=1))]

    @classmethod
    def joined(cls, parts: list[Cuts]) -> Cuts:
        fields = zip(*((part.choice, part.gain, part.extra) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.gain)

    def __getitem__(self, rows: np.ndarray) -> Cuts:
        return Cuts(self.choice[rows], self.gain[rows], self.extra[rows])

    @property
    def largest(self) -> Floats:
        """max|Δ|, which is also the unit in which a cut speaks of weights; 1 where Δ is zero."""
        largest = np.abs(self.extra).max(axis=1)
        return np.where(largest > 0, largest, 1.0)

    def broken(self, weights: Floats, margin: float, known: Cuts, most: int) -> Cuts:
        """The few that the weights break most, each once and none of them ``known``."""
        largest = self.largest
        shortfall = (self.gain - self.extra @ weights) / largest + margin
        noise = FEW_ROUNDINGS * (np.abs(self.gain) + np.abs(self.extra) @ weights) / largest
        rows = np.flatnonzero(shortfall > noise)
        seen = set(known._keys())
        chosen: list[int] = []
        rows = rows[np.argsort(-shortfall[rows], kind="stable")]
        for batch in np.array_split(rows, len(rows) // 256 + 1):
            for row, key in zip(batch, self[batch]._keys(), strict=True):
                if key not in seen and len(chosen) < most:
                    seen.add(key)
                    chosen.append(int(row))
            if len(chosen) == most:
                break
        return self[np.array(chosen, int)]

    def _keys(self) -> list[bytes]:
        fraction, exponent = np.frexp(np.column_stack([self.gain, self.extra]) / self.largest[:, None])
        return [row.tobytes() for row in np.ldexp(np.round(fraction, 13), exponent) + 0.0]


@dataclass(frozen=True, eq=False)
class Proposal:
    weights: Floats
    margin: float
    binding: Cuts


def nearest(cuts: Cuts, margin: float, origin: Floats) -> Proposal | None:
    """The weights nearest to ``origin``, in the sum of distances, that meet the cuts with ``margin``.

    From an origin of zero, these are the weights of least sum.
    """
    if not len(cuts):
        return Proposal(np.maximum(origin, margin), margin, cuts)
    unit = _unit(cuts, margin)
    found = _program(cuts, unit, (margin, margin), origin)
    if found is None:
        return None
    binding = cuts[np.flatnonzero(found.ineqlin.marginals[: len(cuts)])]
    return Proposal(np.maximum(found.x[: len(origin)] * unit, margin), margin, binding)


def widest(cuts: Cuts, at_most: float) -> Proposal | None:
    """Weights that meet the cuts with the largest margin up to ``at_most``; None if no margin is left."""
    n_norms, unit = cuts.extra.shape[1], _unit(cuts, 0.0)
    found = _program(cuts, unit, (0.0, at_most), None)
    if found is None or (margin := found.x[n_norms]) <= TIE * found.x[:n_norms].max():
        return None
    return Proposal(np.maximum(found.x[:n_norms], margin) * unit, margin * unit, cuts)


def _unit(cuts: Cuts, margin: float) -> float:
    """A unit for weights in which HiGHS's absolute tolerances are far below anything that matters."""
    prices = cuts.gain / cuts.largest
    scale = max(prices.max(initial=0.0), margin) or np.abs(prices).max() or 1.0
    return float(np.clip(margin or np.inf, LINEAR_PROGRAM * scale, LINEAR_PROGRAM / ROUGH * scale))


def _program(
    cuts: Cuts, unit: float, margins: tuple[float, float], origin: Floats | None
) -> OptimizeResult | None:
    """Minimise the distance to ``origin``, or without one maximise the margin. None if the cuts contradict.

    The variables, in ``unit``, are the weights, the margin, and how far each weight lies below the origin.
    """
    n, largest = cuts.extra.shape[1], cuts.largest
    if (cuts.gain > 0)[~(cuts.extra > 0).any(axis=1)].any():
        return None
    rows = np.column_stack([cuts.extra / largest[:, None], -np.ones(len(cuts)), np.zeros((len(cuts), n))])
    above_margin = np.column_stack([np.eye(n), -np.ones(n), np.zeros((n, n))])
    below_origin = np.column_stack([np.eye(n), np.zeros(n), np.eye(n)])
    matrix = np.vstack([rows, above_margin, below_origin])
    floor = (
        np.concatenate([cuts.gain / largest, np.zeros(n), np.zeros(n) if origin is None else origin]) / unit
    )
    cost = np.repeat([0, -1, 0] if origin is None else [1, 0, 2], [n, 1, n])
    bounds = [(0, None)] * n + [tuple(np.divide(margins, unit))] + [(0, None)] * n

    def solved(scale: Floats) -> OptimizeResult:
        scaled = -matrix * scale[:, None], -floor * scale
        return linprog(cost, *scaled, bounds=bounds, method="highs-ds", options={"presolve": False})

    # HiGHS drops coefficients below 10⁻⁹, so each row is centred between its largest and smallest.
    lift = np.maximum(np.where(matrix != 0, np.abs(matrix), 1.0).min(axis=1), SETTLED / 10) ** -0.5
    if (found := solved(lift)).success:
        return found
    # So wide a range can itself mislead it. An answer without the tiny coefficients stands if it meets them.
    if lift.max() > 1e3 and (plain := solved(np.ones(len(lift)))).success:
        slack = SAME * (np.abs(matrix) @ plain.x) + LINEAR_PROGRAM
        if (matrix @ plain.x >= floor - slack).all():
            return plain
    if found.status == _INFEASIBLE and np.abs(floor * lift).max() < 1e19 and lift.max() < 1e8:
        return None
    raise Undecided("weights_span_too_far")
