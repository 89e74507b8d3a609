"""The product of an environment and its norms' monitors, live and as a model, and where models come from."""

from morl_norms.product.arrays import table_from_arrays
from morl_norms.product.table import BaseTable, table_from_outcomes

__all__ = ["BaseTable", "table_from_arrays", "table_from_outcomes"]
