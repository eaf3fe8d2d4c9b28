"""What schedulers and workers say to each other. Times are on the clock of the node that speaks."""

from typing import NamedTuple, Sequence

from watsapi.workloads.kernels.loading import Job

# The order to run a job. Its input follows, and `resources` are the worker's own.
Compute = NamedTuple(
    "Compute",
    [("key", int), ("job", Job), ("needs", Sequence[float]), ("resources", Sequence[float])],
)
# The order to give up all of this scheduler's jobs.
Drop = NamedTuple("Drop", [])
Delivered = NamedTuple("Delivered", [("key", int), ("at", float)])
# Its output follows. With `is_behind`, the real work took longer than the node's pace allows.
Result = NamedTuple(
    "Result",
    [
        ("key", int),
        ("status", str),
        ("error", str),
        ("start", float),
        ("finish", float),
        ("is_behind", bool),
    ],
)
Ping = NamedTuple("Ping", [("sent", float)])
Pong = NamedTuple("Pong", [("sent", float), ("at", float)])
# An emulated node's jobs last flops / `speed` seconds, or `stretch` times as long as their work.
Pace = NamedTuple("Pace", [("speed", float), ("stretch", float)])
