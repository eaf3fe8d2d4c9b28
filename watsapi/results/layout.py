"""The files and columns of a results folder."""

FORMAT = 1
MANIFEST = "manifest.json"
RUNS = "runs.csv"
TASKS = "tasks.parquet"

RUN_TEXT_COLUMNS = ("status", "scenario", "source", "policy", "dispatch", "error")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def escape_cell(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text.removeprefix("'")
