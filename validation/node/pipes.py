"""Messages over a process's standard input and output."""

import os
from functools import partial

from watsapi.validation.node.wire import Wire


def over_pipes(incoming: int, outgoing: int) -> Wire:
    def write_all(data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(outgoing, rest) :]

    return Wire(partial(os.read, incoming), write_all)


def take_standard_streams() -> Wire:
    """Keep both streams for messages. What users' code prints goes to standard error."""
    wire = over_pipes(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return wire
