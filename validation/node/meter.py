"""Read a node's meter again and again, as its counter may wrap round."""

import math
import subprocess
import threading
import time

from watsapi.validation.node.wire import in_background

READ_EVERY_S, TIMEOUT_S = 0.5, 10.0
_FORM = "It must print its joules so far, and perhaps those at which it wraps round."


class MeterError(Exception):
    pass


class Meter:
    """Runs a command from now until `close`."""

    def __init__(self, command: str) -> None:
        self._command, self._closed = command, threading.Event()
        self._readings, self._error = [self._read()], ""
        self._thread = in_background(self._keep_reading)

    def close(self) -> "list[tuple[float, float]]":
        """Return each reading's time on this node's clock, and the joules since the first."""
        self._closed.set()
        self._thread.join()
        if self._error:
            raise MeterError(self._error)
        return unwrapped([*self._readings, self._read()])

    def _keep_reading(self) -> None:
        try:
            while not self._closed.wait(READ_EVERY_S):
                self._readings.append(self._read())
        except MeterError as error:
            self._error = str(error)

    def _read(self) -> "tuple[float, float, float]":
        """Return the time, the counter, and its range or else 0."""
        before, pipe = time.monotonic(), subprocess.PIPE
        try:
            done = subprocess.run(
                self._command, shell=True, input=b"", stdout=pipe, stderr=pipe, timeout=TIMEOUT_S
            )
        except subprocess.TimeoutExpired:
            raise MeterError("meter: it took over {:g} s. {}".format(TIMEOUT_S, _FORM)) from None
        try:
            numbers = [float(word) for word in done.stdout.split()]
        except ValueError:
            numbers = []
        if done.returncode or len(numbers) not in (1, 2) or not all(map(math.isfinite, numbers)):
            said = (done.stdout + done.stderr).decode(errors="replace").strip()[:200]
            problem = "meter: it printed {!r}, with exit status {}. {}"
            raise MeterError(problem.format(said, done.returncode, _FORM))
        return (before + time.monotonic()) / 2, numbers[0], sum(numbers[1:])


def unwrapped(readings: "list[tuple[float, float, float]]") -> "list[tuple[float, float]]":
    """Turn (time, counter, range) readings into times with the joules since the first.

    Where a counter without a range falls, it is taken to have gone on at its nearest pace.
    """
    spans = [(b[0] - a[0], b[1] - a[1], b[2]) for a, b in zip(readings, readings[1:])]
    whole = [index for index, (_, joules, _) in enumerate(spans) if joules >= 0]
    found = [(readings[0][0], 0.0)]
    for index, (seconds, joules, reach) in enumerate(spans):
        if joules < 0 and reach:
            joules += reach
        elif joules < 0:
            if 2 * len(whole) < len(spans):
                raise MeterError("meter: its figure keeps falling. " + _FORM)
            near = spans[min(whole, key=lambda other: abs(other - index))]
            joules = max(near[1] / near[0] * seconds, readings[index + 1][1])
        found.append((readings[index + 1][0], found[-1][1] + joules))
    return found
