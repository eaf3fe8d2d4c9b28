"""What a shell is told about a task's files, and how it waits for them. It keeps to Python 3.5.

Each copy of a file has a key of its own, so one that has been given up can never be mistaken for
one that is still to come.
"""

from collections import deque
from typing import Any, Callable, NamedTuple, Sequence

# The `source` node sends its copy `key` as soon as it has that. The key "" is a first input.
Move = NamedTuple(
    "Move", [("source", str), ("key", str), ("target", str), ("new_key", str), ("size", int)]
)
# An output, which stays on the worker or else returns to the origin. A signal's size is -1.
Output = NamedTuple("Output", [("key", str), ("size", int), ("returns", bool)])
# The task is delivered once the worker has its `inputs` and all that it `follows`. The worker then
# has `turn`, which the next task of a plan follows.
Staged = NamedTuple(
    "Staged",
    [
        ("moves", Sequence[Move]),
        ("inputs", Sequence[str]),
        ("follows", Sequence[str]),
        ("turn", str),
        ("outputs", Sequence[Output]),
    ],
)


class Store:
    """Holds `files` by their keys, and calls back those who wait for some."""

    def __init__(self) -> None:
        self.files = {"": None}  # type: dict[str, Any]
        self._waiting = {}  # type: dict[str, list[tuple[set[str], Callable[[Any], None], Any]]]
        self._due = deque()  # type: deque[tuple[Callable[[Any], None], Any]]

    def when(self, keys: Sequence[str], call: Callable[[Any], None], argument: Any) -> None:
        missing = {key for key in keys if key not in self.files}
        for key in missing:
            self._waiting.setdefault(key, []).append((missing, call, argument))
        if not missing:
            self._call(call, argument)

    def put(self, key: str, data: Any = None) -> None:
        self.files[key] = data
        for missing, call, argument in self._waiting.pop(key, ()):
            missing.remove(key)
            if not missing:
                self._call(call, argument)

    def _call(self, call: Callable[[Any], None], argument: Any) -> None:
        """Make a call, or queue it if another is running, as a long chain would fill the stack."""
        self._due.append((call, argument))
        if len(self._due) == 1:
            while self._due:
                call, argument = self._due[0]
                call(argument)
                self._due.popleft()
