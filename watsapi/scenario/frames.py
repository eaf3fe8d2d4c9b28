"""Let a DataFrame stand where a scenario names a table's file."""

import atexit
import shutil
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from watsapi.tables.spreadsheets import as_csv

if TYPE_CHECKING:
    import pandas as pd

# The files that have been written, by the names that scenarios have for them.
FRAME_FILES: dict[str, Path] = {}


def file_of(frame: "pd.DataFrame") -> str:
    """Write a DataFrame to a file, and return the name that a scenario has for it.

    The name follows from the contents, so that an equal table resumes the same experiment.
    """
    data = as_csv(frame).encode()
    name = f"table-{sha256(data).hexdigest()[:12]}.csv"
    if name not in FRAME_FILES:
        FRAME_FILES[name] = _folder() / name
        FRAME_FILES[name].write_bytes(data)
    return name


@cache
def _folder() -> Path:
    folder = tempfile.mkdtemp(prefix="watsapi-tables-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
