"""Do something for many items at once. It keeps to Python 3.5 syntax."""

from collections import deque
from contextlib import suppress
from queue import Queue
from typing import Callable, Iterable, TypeVar

from watsapi.validation.node.wire import in_background

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 64


def each(function: Callable[[T], R], items: Iterable[T], at_once: int = AT_ONCE) -> "list[R]":
    """Call `function` on all items at once. The first error is raised without waiting.

    An executor's threads are joined at exit, so Ctrl-C would wait for a node that does not answer.
    """
    waiting = deque(enumerate(items))
    count, results = len(waiting), {}
    outcomes = Queue()  # type: Queue[BaseException | None]

    def work() -> None:
        with suppress(IndexError):
            while True:
                index, item = waiting.popleft()
                try:
                    results[index] = function(item)
                    outcomes.put(None)
                except BaseException as error:
                    outcomes.put(error)

    try:
        for _ in range(min(count, at_once)):
            in_background(work)
        for _ in range(count):
            error = outcomes.get()
            if error:
                raise error
    finally:
        waiting.clear()
    return [results[index] for index in range(count)]
