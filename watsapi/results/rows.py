"""One run's part of a table, as it travels from the run to the results folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Rows:
    """A column that is listed in `names` holds positions in those names, or -1 for none."""

    columns: Mapping[str, NDArray[Any]]
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
