"""What a run yields, as it travels from the run to the results folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from watsapi.results.layout import OWN_COLUMNS, RECORDED, TABLES

if TYPE_CHECKING:
    from watsapi.inputs.reads import Reads


@dataclass(frozen=True)
class Rows:
    """One run's rows of a table, column by column.

    A column that is listed in `names` holds positions in those names, or -1 for none.
    """

    columns: Mapping[str, NDArray[Any]]
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: str, rows: Sequence[Sequence[Any]]) -> "Rows":
        """Take rows that have a table's columns in order, without the run's id."""
        columns = map(np.array, zip(*rows, strict=True))
        return cls(dict(zip(OWN_COLUMNS[table], columns, strict=True)))

    def batch(self, table: str, run_id: int) -> Any:
        """Return the rows as an Arrow batch of a table."""
        import pyarrow as pa

        schema = schema_of(table)
        columns = {**self.columns, "run_id": np.full(len(self.columns[schema.names[1]]), run_id)}
        arrays = [_array(columns[f.name], f.type, self.names.get(f.name)) for f in schema]
        return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _array(values: NDArray[Any], kind: Any, names: Sequence[str] | None) -> Any:
    """Return a column as an Arrow array.

    Numbers and names are wrapped directly, as `pa.array` imports pandas, and that takes longer
    than a short run.
    """
    import pyarrow as pa

    parts: list[Any]
    if names is not None:
        texts, is_missing = [name.encode() for name in (*names, "")], values < 0
        ends = np.append(0, np.array([len(text) for text in texts])[values].cumsum())
        parts = [ends.astype(np.int32), b"".join([texts[place] for place in values.tolist()])]
    elif isinstance(values, np.ndarray) and values.dtype.kind in "if" and kind != pa.string():
        parts = [np.ascontiguousarray(values, float if kind == pa.float64() else np.int64)]
        is_missing = np.ma.getmaskarray(values)
    elif isinstance(values, np.ndarray) and values.dtype.kind == "b":
        parts, is_missing = [np.packbits(values, bitorder="little")], np.ma.getmaskarray(values)
    else:
        return pa.array(values, kind)
    buffers = map(pa.py_buffer, [np.packbits(~is_missing, bitorder="little"), *parts])
    return pa.Array.from_buffers(kind, len(values), list(buffers))


def recorded_table(rows: Sequence[tuple[str, float, Mapping[str, Any]]]) -> dict[str, Rows]:
    """Tabulate what policies recorded. Each names its own values, so those are kept as JSON."""
    spelt = [(scheduler, time, json.dumps(values)) for scheduler, time, values in rows]
    return {RECORDED: Rows.of(RECORDED, spelt)} if rows else {}


@cache
def schema_of(table: str) -> Any:
    import pyarrow as pa

    return pa.schema(TABLES[table].items())


@dataclass(frozen=True)
class Finished:
    """A run that came to its end. `fault` tells of trouble that the scenario did not ask for.

    `tables` and `files` go by their names in the results folder. `reads` has what users' code
    opened, and `simgrid` the version that made the run. `warnings` have a key and a problem,
    and `notes` say how the run was made.
    """

    metrics: dict[str, Any]
    tables: dict[str, Rows]
    files: dict[str, bytes] = field(default_factory=dict)
    fault: str = ""
    reads: "Reads | None" = None
    simgrid: str | None = None
    warnings: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
