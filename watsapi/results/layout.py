"""The files and columns of a results folder."""

FORMAT = 1
MANIFEST = "manifest.json"
RUNS = "runs.csv"
TASKS = "tasks.parquet"
OUTPUTS = "outputs"

TASK_COLUMNS = {
    "run_id": "int64",
    "task": "int64",
    "attempt": "int64",
    "scheduler": "string",
    "worker": "string",
    "status": "string",
    "flops": "double",
    "input_bytes": "int64",
    "output_bytes": "int64",
    "deadline_s": "double",
    "arrival_s": "double",
    "dispatch_s": "double",
    "delivered_s": "double",
    "start_s": "double",
    "finish_s": "double",
    "return_s": "double",
}
RUN_METRICS = (
    "tasks",
    "completed",
    "makespan_s",
    "mean_response_s",
    "p95_response_s",
    "completion_rate",
    "success_rate",
    "offered_load",
)
RUN_TEXT_COLUMNS = ("status", "scenario", "source", "policy", "dispatch", "error")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def escape_cell(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text.removeprefix("'")
