"""An SSH server on loopback, inside this process, with keys that last as long as it does."""

import os
import socket
import subprocess
from contextlib import suppress

import paramiko
from paramiko.common import AUTH_FAILED, AUTH_SUCCESSFUL, OPEN_SUCCEEDED

from watsapi.validation.connection import BROKEN, LOOPBACK, pump
from watsapi.validation.node.peers import hang_up, undelayed
from watsapi.validation.node.wire import in_background


class LoopbackServer(paramiko.ServerInterface):
    """Runs commands for the holder of its one client key, and for nobody else."""

    def __init__(self) -> None:
        self._host_key = paramiko.ECDSAKey.generate()
        self._client_key = paramiko.ECDSAKey.generate()
        self._socket = socket.create_server((LOOPBACK, 0), backlog=128)
        self._transports: list[paramiko.Transport] = []
        self.port: int = self._socket.getsockname()[1]
        in_background(self._accept)

    def log_in(self) -> paramiko.Transport:
        transport = paramiko.Transport(undelayed(socket.create_connection((LOOPBACK, self.port))))
        self._transports.append(transport)
        transport.connect(self._host_key, "watsapi", pkey=self._client_key)
        return transport

    def close(self) -> None:
        hang_up(self._socket)
        for transport in self._transports:
            transport.close()

    def get_allowed_auths(self, username: str) -> str:
        return "publickey"

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        return AUTH_SUCCESSFUL if key == self._client_key else AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return OPEN_SUCCEEDED if kind == "session" else super().check_channel_request(kind, chanid)

    def check_channel_exec_request(self, channel: paramiko.Channel, command: bytes) -> bool:
        in_background(_execute, channel, command)
        return True

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(undelayed(self._socket.accept()[0]))
                self._transports.append(transport)
                transport.add_server_key(self._host_key)
                in_background(self._shake_hands, transport)

    def _shake_hands(self, transport: paramiko.Transport) -> None:
        with suppress(*BROKEN):
            transport.start_server(server=self)


def _execute(channel: paramiko.Channel, command: bytes) -> None:
    """Run a command in a session of its own, as sshd does, so that Ctrl-C is ours to handle."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["sh", "-c", os.fsdecode(command)],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        bufsize=0,
        start_new_session=True,
    ) as process:
        stdin, stdout, stderr = process.stdin, process.stdout, process.stderr
        assert stdin
        assert stdout
        assert stderr
        in_background(pump, channel.recv, stdin.write, stdin.close)
        errors = in_background(pump, stderr.read, channel.sendall_stderr, stderr.close)
        pump(stdout.read, channel.sendall, errors.join)
    with suppress(*BROKEN):
        channel.send_exit_status(abs(process.returncode))
        channel.close()
