"""The largest figure that a user's file may give for a task."""

import numpy as np
from numpy.typing import ArrayLike

from watsapi.tables.reading import Table

# A size up to this still fits a 64-bit integer.
MAX_FIGURE = 1e18


def check_limit(table: Table, name: str, values: ArrayLike) -> None:
    """Refuse a table at the first row whose value in a column is too large."""
    table.refuse(np.asarray(values) > MAX_FIGURE, f"{name} is above the limit of {MAX_FIGURE:g}.")
