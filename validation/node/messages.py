"""What schedulers and workers say to each other. Times are on the clock of the node that speaks."""

from typing import Any, NamedTuple, Optional, Sequence

from watsapi.core.functions import Function
from watsapi.core.node_queue import Demand
from watsapi.core.power import PowerSpec
from watsapi.core.staging import Move, Output, Staged
from watsapi.workloads.kernels.loading import Job

# The order to run a job. Its input follows, and `resources` are the worker's own. One that
# `refuses` does not let a job wait for those. `flops` and `scheduler` go into reports of its load.
# It should take `seconds`. A `staged` job waits for its files instead. That of a `function` runs
# in a container. For one that `is_watched`, the worker tells of each `Turn`.
Compute = NamedTuple(
    "Compute",
    [
        ("key", int),
        ("job", Job),
        ("demand", Demand),
        ("resources", Sequence[float]),
        ("refuses", bool),
        ("flops", float),
        ("seconds", float),
        ("scheduler", int),
        ("staged", Optional[Staged]),
        ("function", Optional[Function]),
        ("is_watched", bool),
    ],
)
# A run has begun at this time. The worker then sends each `PowerState`, and obeys `PowerOrder`s.
Begin = NamedTuple("Begin", [("at", float), ("power", PowerSpec)])
# The order to report the load at an interval, or with 0 at each change.
Subscribe = NamedTuple("Subscribe", [("interval", float)])
Load = NamedTuple("Load", [("at", float), ("total", Sequence[float]), ("parts", Sequence[Any])])
# A message that an origin passes on, to or from a `worker`. Its data stays away from the
# scheduler: the origin sends its input number `item`, or else `size` bytes, and reports the size.
Via = NamedTuple("Via", [("worker", str), ("message", Any), ("size", int), ("item", int)])
# A connection has broken, as a worker died or fell silent.
Lost = NamedTuple("Lost", [("status", str)])
# The order to give up some jobs. For those that wait for files, the next in their `turns` can go.
Cancel = NamedTuple("Cancel", [("keys", Sequence[int]), ("turns", Sequence[str])])
# The order to end a job, which is answered by a result.
Stop = NamedTuple("Stop", [("key", int)])
# The order to send a file. A first input is the origin's input number `item`, or else padding.
Push = NamedTuple("Push", [("move", Move), ("item", int)])
# The order to send an image, in pieces of padding. The same message comes back after the last,
# and the worker then passes that on to one scheduler.
Pull = NamedTuple("Pull", [("size", int)])
# The news that a node is to act as if it were down for some cause, or up again.
Down = NamedTuple("Down", [("cause", str), ("is_down", bool)])
# The news that a node is to act as if its registry were cut off, or only too far for a new pull.
Reach = NamedTuple("Reach", [("is_cut", bool), ("is_out_of_range", bool)])
WITHIN_REACH = Reach(False, False)
# A file follows.
Put = NamedTuple("Put", [("key", str), ("is_padding", bool)])
# `size` is that of the files that were moved for a staged job.
Delivered = NamedTuple("Delivered", [("key", int), ("at", float), ("size", int)])
# A job has started, paused or gone on. If it is then lost, its work is known all the same.
Turn = NamedTuple("Turn", [("key", int), ("at", float)])
# Its output follows. With `is_behind`, the real work took longer than the node's pace allows.
# `returned` has a staged job's outputs for the origin. `pauses` has when it stopped and went on.
Result = NamedTuple(
    "Result",
    [
        ("key", int),
        ("status", str),
        ("error", str),
        ("start", float),
        ("finish", float),
        ("is_behind", bool),
        ("returned", Sequence[Output]),
        ("pauses", Sequence[float]),
        ("cold", Sequence[float]),
    ],
)
Ping = NamedTuple("Ping", [("sent", float)])
Pong = NamedTuple("Pong", [("sent", float), ("at", float)])
# An emulated node's jobs last flops / `speed` seconds, or `stretch` times as long as their work.
Pace = NamedTuple("Pace", [("speed", float), ("stretch", float)])
# A message for the part of a node that runs a fog's instances.
ForFog = NamedTuple("ForFog", [("message", Any)])
