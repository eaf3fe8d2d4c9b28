"""Write the scenario that another simulator's files were turned into."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from watsapi.errors import InputError
from watsapi.scenario.saving import write_toml


def check_out(out: Path, *, overwrite: bool) -> None:
    """Refuse a path at which the scenario cannot or may not be written."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Give --out the name of a file.")
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists. Choose another --out, or replace it with --overwrite.")


def write_scenario(table: dict[str, Any], out: Path, source: str, notes: Sequence[str]) -> None:
    """Write a scenario below a comment that names its `source` and holds the `notes`."""
    write_toml(tomli_w.dumps(table), out, "\n".join([f"Imported from {source}.", *notes]))
