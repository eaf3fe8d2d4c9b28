"""What a run yields, as it travels from the run to the results folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watsapi.results.layout import TABLES


@dataclass(frozen=True)
class Rows:
    """A column that is listed in `names` holds positions in those names, or -1 for none."""

    columns: Mapping[str, NDArray[Any]]
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: str, rows: Sequence[Sequence[Any]]) -> "Rows":
        """Take rows that have a table's columns in order, without the run's id."""
        columns = map(np.array, zip(*rows, strict=True))
        return cls(dict(zip(list(TABLES[table])[1:], columns, strict=True)))


@dataclass(frozen=True)
class Finished:
    """A run that came to its end. `fault` tells of trouble that the scenario did not ask for.

    `tables` and `files` go by their names in the results folder.
    """

    metrics: dict[str, Any]
    tables: dict[str, Rows]
    files: dict[str, bytes] = field(default_factory=dict)
    fault: str = ""
