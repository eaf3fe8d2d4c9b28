"""The program that does the controller's bidding on a node, one request at a time."""

import importlib.util
import io
import os
import platform
import queue
import shutil
import sys
import threading
import time
import traceback
from typing import Any, cast

from watsapi.core.functions import Room, shifted
from watsapi.core.node_queue import PLAIN, Discipline
from watsapi.usercode.tracebacks import user_traceback
from watsapi.validation.node.cores import Cores, Work
from watsapi.validation.node.files import Files
from watsapi.validation.node.forwarding import Forwarder
from watsapi.validation.node.messages import Compute, Pace, Ping, Result
from watsapi.validation.node.meter import Meter
from watsapi.validation.node.peers import Listener, call
from watsapi.validation.node.pipes import take_standard_streams
from watsapi.validation.node.supervisor import sweep
from watsapi.validation.node.threads import each
from watsapi.validation.node.wire import IMPORTING, Message, Wire, in_background
from watsapi.validation.node.working import Client
from watsapi.workloads.kernels.loading import Job

_NOT_YET = cast(Any, None)
_OUR_ERRORS = ("PolicyError", "KernelError", "PeerLostError")
_RUNNING_A_POLICY = ("load_policy", "prepare_run", "run", "prepare_fog", "host_fog")


class Agent:
    """Answers the controller's requests, each of which names one of its public methods.

    A method returns a value, or a tuple of a value and bytes.
    """

    def __init__(self) -> None:
        self._cores = None  # type: Cores | None
        self._inputs = []  # type: list[tuple[str, bytes]]
        self._meter, self._metered_since = None, 0.0  # type: Meter | None, float
        self._forget_the_run()

    def _forget_the_run(self) -> None:
        self._clients = []  # type: list[Client]
        self._listener, self._scheduler = _NOT_YET, _NOT_YET
        self._files, self._for_fog = Files(), queue.Queue()  # type: Files, queue.Queue[Any]
        self._forwarder = Forwarder(self._files)

    def facts(self) -> Message:
        connection = os.environ.get("SSH_CONNECTION", "").split()
        return {
            "python": platform.python_version(),
            "cores": os.cpu_count(),
            "free_bytes": shutil.disk_usage(".").free,
            "scikit_image": importlib.util.find_spec("skimage") is not None,
            "address": connection[2] if connection else None,
        }

    def put(self, name: str, mode: int, append: bool, data: bytes = b"") -> None:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "ab" if append else "wb") as file:
            file.write(data)
        os.chmod(name, mode)

    def start_kernel(
        self,
        kernel: Message,
        cores: int,
        shares_time: bool,
        discipline: Discipline,
        pace: "Pace | None",
        timeout: float,
    ) -> None:
        if self._cores:
            self._cores.close()
        self._cores = Cores(kernel, cores, shares_time, discipline, pace, timeout)

    def load_policy(self, address: Any, placing: bool = False) -> None:
        with IMPORTING:
            from watsapi.validation.node.policies import policy_class

        policy_class(address, placing=placing)

    def take_inputs(self, files: "list[tuple[str, int]]", data: bytes = b"") -> None:
        """Hold the tasks' inputs in memory, which keeps the disk out of what is timed."""
        stream = io.BytesIO(data)
        self._inputs = [(suffix, stream.read(size)) for suffix, size in files]

    def listen(self, host: str, secret: str) -> int:
        self._listener = Listener(host, secret)
        return int(self._listener.port)

    def work_for(self, host: str, port: int, secret: str, name: str) -> "str | None":
        """Call a listener and serve it. Return why not, if it cannot be reached."""
        try:
            peer = call(host, port, secret, name)
        except (OSError, EOFError) as error:
            return str(error) or "the connection closed"
        self._clients.append(Client(peer, self._cores, self._forwarder, self._files, self._for_fog))
        return None

    def prepare_forwarding(self, patience: float, returns: bool) -> None:
        inputs = [data for _, data in self._inputs]
        self._forwarder.prepare(self._listener.peers, inputs, patience, returns)

    def prepare_containers(self, room: Room) -> None:
        assert self._cores
        self._cores.host_containers(room, self._listener and self._listener.peers.get("registry"))

    def time_a_start(self) -> float:
        assert self._cores
        return self._cores.time_a_start()

    def prepare_files(self, is_real: bool) -> None:
        peers = self._listener.peers if self._listener else {}
        self._files.prepare(peers, [data for _, data in self._inputs], is_real)

    def prepare_run(self, orders: Any) -> None:
        with IMPORTING:
            from watsapi.validation.node.scheduling import RealScheduler

        self._scheduler = RealScheduler(orders, self._listener.peers, self._inputs, self._files)

    def prepare_fog(self, orders: Any) -> None:
        with IMPORTING:
            from watsapi.validation.node.fog.placing import RealPlacer

        self._scheduler = RealPlacer(orders, self._listener.peers)

    def host_fog(self, orders: Any, node: str) -> Any:
        """Return what this node measured, and its placer's log if it has the placer."""
        with IMPORTING:
            from watsapi.validation.node.fog.hosting import FogHost

        assert self._cores
        host = FogHost(orders, node, self._listener.peers, self._cores, self._for_fog)
        parts = [host, self._scheduler] if self._scheduler else [host]
        return each(lambda part: part.run(), parts)

    def run(self) -> Any:
        return self._scheduler.run()

    def start_meter(self, command: str) -> None:
        self._meter, self._metered_since = Meter(command), time.monotonic()

    def end_run(self) -> "list[object]":
        """Return the node's power states, meter's readings and containers, in the run's time."""
        host = self._cores and self._cores.containers
        lives = host.call(lambda _: host.containers.lives) if host else []
        switch, meter, self._meter = self._cores and self._cores.end(), self._meter, None
        began = switch.began if switch else self._metered_since
        readings = [(at - began, joules) for at, joules in meter.close()] if meter else []
        return [switch.log if switch else [], readings, [shifted(life, -began) for life in lives]]

    def measure_power(
        self, command: str, job: Job, cores: int, seconds: float, data: bytes = b""
    ) -> "list[list[float]]":
        """Return the seconds, busy core-seconds and joules at rest, and then at work."""

        def keep_busy(until: float) -> float:
            results = []
            while time.monotonic() < until:
                results.append(cast(Result, self.time_job(job, data)[0]))
            return sum(result.finish - result.start for result in results)

        rows = []
        for count in 0, cores:
            meter, until = Meter(command), time.monotonic() + seconds
            busy = sum(each(keep_busy, [until] * count, cores))
            time.sleep(max(until - time.monotonic(), 0))
            readings = meter.close()
            rows.append([readings[-1][0] - readings[0][0], busy, readings[-1][1]])
        return rows

    def time_round_trips(self, name: str, count: int, size: int) -> "list[float]":
        """Time `size` bytes going to a peer and its short answer coming back."""
        peer, data, seconds = self._listener.peers[name], bytes(size), []
        for _ in range(count):
            start = time.monotonic()
            peer.send(Ping(start), data)
            peer.receive()
            seconds.append(time.monotonic() - start)
        return seconds

    def time_job(self, job: Job, data: bytes = b"") -> "list[object]":
        """Run a job outside any run, and return its result and the size of its output."""
        assert self._cores
        done = queue.Queue()  # type: queue.Queue[tuple[object, bytes]]
        order = Compute(0, job, PLAIN, (), False, 0.0, 0.0, 0, None, None, False)
        self._cores.submit(Work(order, data, lambda *both: done.put(both)))
        result, output = done.get()
        return [result, len(output)]

    def hang_up(self) -> None:
        for client in self._clients:
            client.peer.close()
        if self._listener:
            self._listener.close()
        if self._cores:
            self._cores.end()
        self._forget_the_run()


def main() -> None:
    wire, folder = take_standard_streams(), os.path.dirname(sys.argv[1])
    os.mkdir(os.path.join(folder, "work"))
    os.chdir(os.path.join(folder, "work"))
    sys.setswitchinterval(0.0005)  # A busy policy must not hold up the threads that move data.
    requests = queue.Queue()  # type: queue.Queue[tuple[Message, bytes]]
    in_background(_read_requests, wire, requests, folder)
    wire.keep_beating(threading.Event())
    agent = Agent()
    while True:
        wire.send(*_answer(agent, *requests.get()))


def _read_requests(wire: Wire, requests: "queue.Queue[tuple[Message, bytes]]", folder: str) -> None:
    try:
        while True:
            requests.put(wire.receive())
    except (OSError, EOFError):
        pass
    except Exception:  # An agent that cannot read a request must not seem to be working on it.
        traceback.print_exc()
    sweep(os.getpid(), folder)  # The supervisor would have, so it was killed.
    os._exit(0)


def _answer(agent: Agent, request: Message, data: bytes) -> "tuple[Message, bytes]":
    op = request.pop("op")
    try:
        value = getattr(agent, op)(**(dict(request, data=data) if data else request))
    except BaseException as error:
        # They go by their names, as a worker's Python may be too old to import PolicyError.
        from_policy = op in _RUNNING_A_POLICY and type(error).__name__ not in _OUR_ERRORS
        return {"error": user_traceback(error) if from_policy else str(error) or repr(error)}, b""
    value, data = value if type(value) is tuple else (value, b"")
    return {"value": value}, data
