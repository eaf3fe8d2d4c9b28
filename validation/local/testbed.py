"""The testbed that needs nothing but this machine."""

import sys
from contextlib import ExitStack
from typing import Any

from watsapi.validation.connection import LOOPBACK
from watsapi.validation.local.relay import LinkBookings, Relay
from watsapi.validation.local.sshd import LoopbackServer
from watsapi.validation.remote import Login, RemoteAgent
from watsapi.validation.ssh.paramiko_client import ParamikoConnection
from watsapi.validation.testbed import Call, Dial, Testbed


class LocalTestbed(Testbed):
    """Every node is a process here, reached by SSH. With `paced`, each keeps its stated speed."""

    source = "emulated"

    def __init__(self, *, paced: bool) -> None:
        self.paced = paced
        self._server = LoopbackServer()
        self._traffic = LinkBookings()

    def describe(self) -> dict[str, Any]:
        speed = (
            "Each did the real work and was then held to its stated speed."
            if self.paced
            else "They ran at full speed, and shared its cores."
        )
        return {
            "testbed": {"kind": "local", "paced": self.paced},
            "notes": [
                f"Emulated: the nodes were processes on one machine, behind a relay. {speed}"
            ],
        }

    def log_in(self, node: str) -> Login:
        return Login(ParamikoConnection(self._server.log_in()), sys.executable, node)

    def listening_host(self, listener: RemoteAgent) -> str:
        return LOOPBACK

    def connect(self, call: Call, dial: Dial, cleanup: ExitStack) -> str | None:
        if call.caller is call.listener:
            return dial(LOOPBACK, call.port)
        relay = Relay(call.port, call.there, call.back, self._traffic)
        cleanup.callback(relay.close)
        return dial(LOOPBACK, relay.port)

    def close(self) -> None:
        self._server.close()
