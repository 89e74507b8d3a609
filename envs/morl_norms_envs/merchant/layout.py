"""Reading and checking the Merchant's maps."""

import os
from pathlib import Path

from morl_norms_envs.maps import Layout, read_map

MAPS = {path.stem: path for path in sorted(Path(__file__).with_name("maps").glob("*.txt"))}
"""The bundled maps, by name."""
KINDS = {"X": "wall", ".": "road", "H": "home", "M": "market", "T": "tree", "R": "rock", "D": "danger"}


def read_layout(source: str | os.PathLike[str]) -> Layout:
    """A bundled map by its name, or the map in a file. The merchant has an action wherever it can get to."""
    layout = read_map(source, MAPS, KINDS)
    home, markets = layout.only("H", "home"), layout.require("M", "market")
    # Any other cell that the merchant gets to has at least the way by which it came.
    if not any(layout.exits(home)):
        raise layout.fault(home, "home is walled in, so no action is allowed there")
    reached = layout.distances([home])
    for market in markets:
        if market not in reached:
            raise layout.fault(market, "this market cannot be reached from home")
    return layout
