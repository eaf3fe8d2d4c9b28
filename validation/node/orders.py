"""What the controller tells a real scheduler about a run, and what that reports at its end."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from watsapi.core.contracts.task import Task
from watsapi.core.functions import Function
from watsapi.core.scheduling.assembly import SchedulerSetup
from watsapi.core.scheduling.records import Kept
from watsapi.core.surroundings import Chart
from watsapi.platforms.devices.availability import Outage
from watsapi.platforms.devices.device import DeviceSpec
from watsapi.platforms.devices.population import DeviceLog


class PolicyAddress(NamedTuple):
    """Where a node finds a policy. A bundled one has no `file`, and trained weights have no `name`.

    `roots` are further folders to import from, and `copies` say where the files that it opens are.
    """

    file: str | None
    name: str | None
    roots: Sequence[str] = ()
    copies: dict[str, str] | None = None


class PolicyOrders(NamedTuple):
    """A policy with its parameters. It is imported under `first_seed`, which is the scenario's."""

    address: PolicyAddress
    params: dict[str, Any]
    first_seed: int


class RunOrders(NamedTuple):
    """All that a real scheduler is told about a run.

    `patience` is how long a worker may be silent. `instances` has each workflow's number by its
    first task. `speeds` are the workers' true ones, by their index. `registry` names a node.
    """

    policy: PolicyOrders
    seed: int
    setup: SchedulerSetup
    tasks: Sequence[Task]
    heard: Sequence[float] | None
    chart: Chart | None
    report_interval: float | None
    devices: Sequence[tuple[int, DeviceSpec]]
    outages: Sequence[Outage]
    timeout: float | None
    holds_outputs: bool
    patience: float
    instances: Sequence[tuple[int, int]]
    speeds: Sequence[float]
    functions: dict[str, Function]
    registry: str | None


class RunReport(NamedTuple):
    """What a real scheduler reports at the end of a run.

    `outputs` has the (task, worker, size) of each part of the bytes that follow the report.
    `faults` says what went wrong on which node, and `behind` how many tasks outlasted their pace.
    """

    records: Kept
    devices: DeviceLog
    faults: dict[str, str]
    behind: int
    outputs: Sequence[tuple[int, int, int]]
