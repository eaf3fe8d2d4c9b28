"""Functions, and what nodes and schedulers say about their containers. It keeps to Python 3.5."""

from typing import NamedTuple, Optional

# An application that runs in containers. `image` and `ram` are bytes, and the times are seconds.
Function = NamedTuple(
    "Function",
    [
        ("name", str),
        ("image", int),
        ("start", float),
        ("ram", float),
        ("concurrency", int),
        ("keep_alive", float),
    ],
)
# What a node has for containers and for images, and how it evicts: "lru" or "greedy-dual".
Room = NamedTuple("Room", [("ram", float), ("storage", float), ("evict", str)])
UNLIMITED = Room(float("inf"), float("inf"), "lru")
# The order to keep so many containers, or with None to start and end them by demand again.
Keep = NamedTuple("Keep", [("function", Function), ("number", Optional[int])])
# From some time on, a node has so many containers of a function `ready`.
Census = NamedTuple(
    "Census",
    [("time", float), ("function", str), ("ready", int), ("has_image", bool), ("is_pulling", bool)],
)
# A container was `created`, had its image once that was `pulled`, and was then `ready` until its
# `end`. It idled for `idle_s` before `idle_since`, and from then on. Times to come are infinite.
Life = NamedTuple(
    "Life",
    [
        ("function", str),
        ("ram", float),
        ("pulled_bytes", int),
        ("created", float),
        ("pulled", float),
        ("ready", float),
        ("end", float),
        ("ended_by", str),
        ("tasks", int),
        ("idle_s", float),
        ("idle_since", float),
    ],
)


def fits(function: Function, room: Room) -> bool:
    return function.ram <= room.ram and function.image <= room.storage


def shifted(life: Life, seconds: float) -> Life:
    """Move a life to another clock. One from before the run begins at 0."""
    names = "created", "pulled", "ready", "end", "idle_since"
    times = {name: max(getattr(life, name) + seconds, 0.0) for name in names}
    return Life._make(times.get(name, getattr(life, name)) for name in life._fields)
