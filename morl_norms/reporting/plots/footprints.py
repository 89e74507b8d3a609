"""Where on the map a policy goes and violates, in expectation, computed from the model."""

from dataclasses import dataclass

import numpy as np

from morl_norms.planning.model import END, Floats
from morl_norms.product.places import base_outcomes, counts_by_place
from morl_norms.product.planned import Product
from morl_norms.product.runs import Runs
from morl_norms.reporting.plots.scenes import Viewer


@dataclass(frozen=True)
class Footprint:
    """Expectations for one episode, undiscounted, by row and column. They are infinite in an endless loop."""

    visits: Floats
    """The steps that begin in each cell, and the episodes that end there."""
    violations: Floats
    """Of shape (rows, columns, norms)."""


def footprint(product: Product, runs: Runs, view: Viewer) -> Footprint:
    table, frequencies = product.table, runs.frequencies
    states, bases = base_outcomes(product, runs.outcomes)
    seen, places = np.unique([product.base_state[states], table.next_state[bases]], return_inverse=True)
    here, there = np.array([view(table.observation(state)).agent for state in seen.tolist()])[places]
    grid = view(table.observation(int(seen[0]))).grid
    visits = np.zeros((len(grid), len(grid[0])))
    ends = product.model.successor[runs.outcomes] == END
    np.add.at(visits, tuple(here.T), frequencies)
    np.add.at(visits, tuple(there[ends].T), frequencies[ends])
    violations = np.zeros((*visits.shape, len(product.reader.rulebook.names)))
    starts = here[product.model.start[states] > 0]
    parts = counts_by_place(product, runs.outcomes)
    for cells, counts in zip((here, arrival(here, there, starts)), parts, strict=True):
        np.add.at(violations, tuple(cells.T), _expected(frequencies, counts))
    return Footprint(visits, violations)


def expected_violations(product: Product, runs: Runs) -> dict[str, float]:
    """Each norm's, wherever they happen."""
    names = product.reader.rulebook.names
    counts = product.effects[product.model.charge[runs.outcomes], : len(names)]
    return dict(zip(names, _expected(runs.frequencies, counts).sum(axis=0).tolist(), strict=True))


def arrival(here: np.ndarray, there: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Where moves' events are marked: on arrival, unless the agent is put back on one of the ``starts``."""
    far = np.abs(there - here).sum(axis=1) > 1
    put_back = far & np.isin(there @ (1, 1j), starts @ (1, 1j))
    return np.where(put_back[:, None], here, there)


def _expected(frequencies: Floats, counts: Floats) -> Floats:
    return np.multiply(frequencies[:, None], counts, out=np.zeros_like(counts), where=counts > 0)
