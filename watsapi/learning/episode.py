"""One simulated run, in a process of its own, that stops at every decision to ask an agent."""

import os
import socket
from array import array
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from watsapi.errors import RunError
from watsapi.learning.asking import ACTION, HEAD, AgentChannel, Setting
from watsapi.results.rows import Finished
from watsapi.simulation.processes.forks import Child, Crash
from watsapi.simulation.processes.pinning import CpuPin

# An agent and its episodes take turns, and waking another CPU for each costs more than a step.
_PINS: WeakValueDictionary[int, CpuPin] = WeakValueDictionary()


class Turn(NamedTuple):
    """What the simulation tells the agent before a decision.

    `outcomes` pairs the number of an earlier decision with whether its task succeeded.
    """

    reward: float
    suggestion: int
    features: NDArray[np.float32]
    outcomes: list[tuple[int, bool]]
    origin: str


class Episode:
    """The agent's end of a run. A turn without features is the last, and sets `finished`."""

    def __init__(self, setting: Setting, seed: int) -> None:
        self._pin = _PINS.setdefault(os.getpid(), _PINS.get(os.getpid()) or CpuPin())
        self.finished: Finished | None = None
        self._socket, theirs = socket.socketpair()
        setting.case.prepare()
        self._child: Child[Finished] | None = Child(
            lambda reply: AgentChannel(setting, seed, theirs, reply).simulate(), self._pin
        )
        theirs.close()
        self._stream = self._socket.makefile("rb")

    def turn(self, action: int | None = None) -> Turn:
        with self._pin:
            if action is not None:
                self._socket.send(ACTION.pack(action))
            head = self._stream.read(HEAD.size)
        reward, suggestion, count, ended, letters = (
            HEAD.unpack(head) if head else (0.0, -1, 0, 0, 0)
        )
        features = np.empty(count, np.float32)
        self._stream.readinto(features.data)
        codes = array("i", self._stream.read(4 * ended)) if ended else ()
        origin = self._stream.read(letters).decode()
        if not count:
            self._collect()
        outcomes = [(code >> 1, bool(code & 1)) for code in codes]
        return Turn(reward, suggestion, features, outcomes, origin)

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None
        self._stream.close()
        self._socket.close()

    def _collect(self) -> None:
        child, self._child = self._child, None
        assert child
        if isinstance(answer := child.receive(), Crash):
            raise RunError(answer.message)
        self.finished = answer
