"""The files and columns of a results folder."""

from pathlib import Path

FORMAT = 1
MANIFEST = "manifest.json"
RUNS = "runs.csv"
TASKS = "tasks.parquet"
PAUSES = "pauses.parquet"
DEVICES = "devices.parquet"
TRACKS = "tracks.parquet"
LOOPS = "loops.parquet"
UNFINISHED = "unfinished.parquet"
PLACEMENT = "placement.parquet"
LINKS = "links.parquet"
RECORDED = "recorded.parquet"
ORIGINS = "origins.parquet"
ACCESS_POINTS = "access_points.parquet"
NODES = "nodes.parquet"
EVENTS = "events.parquet"
WORKFLOWS = "workflows.parquet"
DEPENDENCIES = "dependencies.parquet"
POWER = "power.parquet"
CONTAINERS = "containers.parquet"
# The state of a link's rows in the table of power.
LINK_STATE = "link"
# Small tables that people read are also written out whole.
AS_CSV = {PLACEMENT: "placement.csv", LINKS: "links.csv"}
OUTPUTS = "outputs"
CONNECTIONS = "connections"

_TASK_COLUMNS = {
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
    "end_s": "double",
    **dict.fromkeys(["origin", "application", "kind", "tier"], "string"),
    "workflow": "int64",
    "name": "string",
    **dict.fromkeys(["priority", "share", "paused_s"], "double"),
    **dict.fromkeys(["cores", "is_copy"], "int64"),
    "cold": "bool",
    **dict.fromkeys(["pull_s", "cold_start_s"], "double"),
}
_WHO_AND_WHEN = {"worker": "string", "time_s": "double"}
# The columns that a run fills in. In a file, the run's id comes before them.
OWN_COLUMNS = {
    TASKS: _TASK_COLUMNS,
    PAUSES: {"task": "int64", "attempt": "int64", "start_s": "double", "end_s": "double"},
    DEVICES: _WHO_AND_WHEN | {"event": "string", "charge": "double"},
    TRACKS: _WHO_AND_WHEN | {"x_m": "double", "y_m": "double", "site": "string"},
    RECORDED: {"scheduler": "string", "time_s": "double", "values": "string"},
    ORIGINS: {"origin": "string", "energy_j": "double", "hand_overs": "int64"},
    ACCESS_POINTS: {
        "site": "string",
        **dict.fromkeys(["x_m", "y_m", "range_m"], "double"),
    },
    WORKFLOWS: {
        **dict.fromkeys(["workflow", "tasks", "completed", "bytes_moved"], "int64"),
        **dict.fromkeys(["arrival_s", "deadline_s", "makespan_s", "planned_makespan_s"], "double"),
        **dict.fromkeys(["critical_path_s", "critical_path_ratio"], "double"),
    },
    DEPENDENCIES: dict.fromkeys(["task", "parent", "bytes"], "int64"),
    NODES: {
        **dict.fromkeys(["node", "kind", "site"], "string"),
        **dict.fromkeys(["x", "y", "utilization", "energy_j"], "double"),
    },
    POWER: {
        "node": "string",
        **dict.fromkeys(["time_s", "duration_s"], "double"),
        "state": "string",
        **dict.fromkeys(["speed", "pace", "load", "watts", "computing_watts"], "double"),
        "network_watts": "double",
        **dict.fromkeys(["solar_watts", "grid_watts", "charge", "reading"], "double"),
    },
    CONTAINERS: {
        **dict.fromkeys(["worker", "application", "ended_by"], "string"),
        **dict.fromkeys(["created_s", "ready_s", "end_s", "idle_s", "ram_bytes"], "double"),
        **dict.fromkeys(["tasks", "pulled_bytes"], "int64"),
    },
    EVENTS: {"time_s": "double", "event": "string", "subject": "string"},
    LOOPS: {
        **dict.fromkeys(["user", "application", "loop"], "string"),
        **dict.fromkeys(["end_s", "delay_s", "deadline_s"], "double"),
    },
    UNFINISHED: {
        **dict.fromkeys(["user", "application", "loop", "status"], "string"),
        **dict.fromkeys(["start_s", "weight", "deadline_s"], "double"),
    },
    PLACEMENT: {
        "time_s": "double",
        **dict.fromkeys(["user", "module", "node", "application", "cloudlet"], "string"),
    },
    LINKS: {
        **dict.fromkeys(["node", "kind", "parent"], "string"),
        **dict.fromkeys(["latency_s", "up_bytes", "down_bytes"], "double"),
    },
}
TABLES = {table: {"run_id": "int64", **own} for table, own in OWN_COLUMNS.items()}
FOLDERS = (*TABLES, OUTPUTS, CONNECTIONS)
FILES = (MANIFEST, RUNS, *AS_CSV.values())
VERSION_COLUMNS = {"watsapi": "watsapi_version", "simgrid": "simgrid_version"}
RUN_TEXT_COLUMNS = (
    *("status", "scenario", "source", "policy", "dispatch", "error"),
    *VERSION_COLUMNS.values(),
)

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def path_of(folder: Path, table: str) -> Path:
    """Return where a table is. Arrow takes a relative path such as run-10:30 for a URL."""
    return folder.absolute() / table


def escape_cell(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text.removeprefix("'")
