"""Read the changes that a run made to its scenario, and spell them for the command line."""

import json
import re
from collections.abc import Mapping
from typing import Any


def swept_in(manifest: Mapping[str, Any], row: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the swept keys' values in a row of runs.csv."""
    return {key: _value(row[key]) for key in manifest["swept"] if key in row}


def _value(cell: Any) -> Any:
    """Read a swept value back. runs.csv holds tables and lists as JSON, and may hold 2 as 2.0."""
    if str(cell).startswith(("[", "{")):
        return json.loads(cell)
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def as_options(changes: Mapping[str, Any]) -> list[str]:
    """Return a `--set` for each key."""
    return [word for key, value in changes.items() for word in ("--set", f"{key}={_text(value)}")]


def _text(value: Any) -> str:
    """Write a value for --set. Text such as 5ms, which TOML cannot misread, gets no quotes."""
    is_plain = isinstance(value, str) and re.fullmatch(r"[\d.]*[a-zA-Z][a-zA-Z./_-]*", value)
    return value if is_plain and value not in ("true", "false", "inf", "nan") else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(item)}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
