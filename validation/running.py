"""Make one run on a testbed's nodes."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from urllib.parse import quote

import numpy as np

from watsapi.core.contracts.worker import WorkerSpec
from watsapi.core.events import PATIENCE_S
from watsapi.deployments.roles import SchedulerSpec
from watsapi.deployments.routing import Share, map_of, share_out
from watsapi.errors import RunError
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.tabulating import tabulate
from watsapi.experiment.tasks.usage import NodeLogs
from watsapi.platforms.devices.device import Device
from watsapi.platforms.devices.population import DeviceLog
from watsapi.results.layout import OUTPUTS, TASKS
from watsapi.results.rows import Finished
from watsapi.validation.fleet import Fleet, each
from watsapi.validation.images import prepare_containers, registry_pairings
from watsapi.validation.local.lag import is_overloaded, warn_if_behind, warn_of_load
from watsapi.validation.metering import end_run, say_how, start_meters
from watsapi.validation.node.orders import RunOrders, RunReport
from watsapi.validation.provisioning import policy_orders
from watsapi.validation.wiring import ReplayedRoutes, file_pairings, pairings
from watsapi.workloads.taskset import TaskSet

Report = tuple[RunReport, bytes]


@dataclass(frozen=True)
class Estimates:
    """The figures that calibration would give a simulation. Nodes are never paced by them."""

    flops: list[float]
    output_bytes: list[int]
    speeds: dict[str, float]

    def of_tasks(self, tasks: TaskSet) -> TaskSet:
        flops, sizes = (np.resize(column, len(tasks)) for column in (self.flops, self.output_bytes))
        return replace(tasks, flops=flops, output_bytes=sizes)

    def of_worker(self, spec: WorkerSpec) -> WorkerSpec:
        return replace(spec, speed=self.speeds.get(spec.name, spec.speed))


def run_on_nodes(fleet: Fleet, run: TaskRun, estimates: Estimates | None = None) -> Finished:
    """Make a run on nodes that are provisioned for it, and check what they sent back."""
    case, schedulers = run.case, run.case.deployment.schedulers
    tasks = case.source.draw(run.seed)
    if estimates:
        tasks = estimates.of_tasks(tasks)
        schedulers = [
            replace(p, setup=p.setup._replace(workers=[estimates.of_worker(w) for w in p.workers]))
            for p in schedulers
        ]
    agents = [fleet.agent(scheduler.node.name) for scheduler in schedulers]
    deployment, calls = case.deployment, list(pairings(case.deployment))
    if case.scenario.has_workflows:
        calls += file_pairings(deployment)
    rooms = {n.name: n.room for n in deployment.workers if n.computes and case.source.functions}
    calls += registry_pairings(deployment.registry.name if deployment.registry else None, rooms)
    map = map_of(deployment, {i: Device(spec, run.seed) for i, spec in deployment.devices.items()})
    routes = ReplayedRoutes(run, [call[:2] for call in calls], tasks)
    shares = zip(schedulers, share_out(deployment, tasks, map), strict=True)
    orders = [_orders(fleet, run, scheduler, tasks, share) for scheduler, share in shares]
    if routes.may_hold and fleet.testbed.source == "emulated":
        orders = [own._replace(patience=PATIENCE_S) for own in orders]
    with fleet.connected(calls, routes):
        settings = {"patience": orders[0].patience, "returns": orders[0].holds_outputs}
        forwarding = {call.caller for call in calls if call.name == f"origin {call.caller}"}
        each(lambda node: fleet.agent(node).ask("prepare_forwarding", b"", **settings), forwarding)
        if case.scenario.has_workflows:
            is_real = case.scenario.workload.is_own_work
            each(lambda n: fleet.agent(n).ask("prepare_files", is_real=is_real), case.node_names)
        each(lambda own: agents[own.setup.number].ask("prepare_run", orders=own), orders)
        prepare_containers(fleet, rooms)
        start_meters(fleet, deployment.workers)
        routes.begin()
        reports: list[Report] = each(lambda agent: agent.exchange("run"), agents, len(agents))
        faults = {node: why for report, _ in reports for node, why in report.faults.items()}
        # These may be hung, or still busy with a task that was given up.
        fleet.dismiss(faults)
        ended = end_run(fleet, [n.name for n in deployment.workers if n.name not in faults])
    behind = sum(report.behind for report, _ in reports)
    remedy = "State more flops or use fewer workers"
    warn_if_behind(case.scenario, "workload.flops", behind, len(tasks), remedy)
    if not (estimates or case.source.knows_flops):
        tasks = replace(tasks, flops=np.full(len(tasks), np.nan))
    devices = _device_log(reports)
    own = {i: ended[node.name] for i, node in enumerate(deployment.workers) if node.name in ended}
    logs = NodeLogs(
        devices,
        {index: end.states for index, end in own.items()},
        {index: end.readings for index, end in own.items()},
        {index: end.containers for index, end in own.items()},
    )
    finished = tabulate(run, tasks, [report.records for report, _ in reports], logs)
    say_how(finished, deployment.workers, ended)
    ways = [routes(*call[:2]) for call in calls]
    is_timed = fleet.testbed.source == "emulated" and not (case.scenario.has_workflows or rooms)
    if is_timed and not routes.may_hold and is_overloaded(finished.tables[TASKS].columns, ways):
        warn_of_load(case.scenario, "nodes", "Use fewer workers or longer tasks")
    if devices.history:
        finished.metrics["devices"] = "replayed"
    fault = "\n".join(f"{node}: {why}" for node, why in faults.items())
    return replace(
        finished, files=finished.files | _checked_outputs(run, tasks, reports), fault=fault
    )


def _orders(
    fleet: Fleet, run: TaskRun, scheduler: SchedulerSpec, tasks: TaskSet, share: Share
) -> RunOrders:
    case, workload, options = run.case, run.case.scenario.workload, scheduler.options
    concerned = scheduler.setup.concerned
    return RunOrders(
        policy=policy_orders(case.policies[scheduler.index], options, case.scenario.seed),
        seed=run.seed,
        setup=scheduler.setup,
        tasks=list(tasks.tasks(share.ids)),
        heard=share.heard,
        chart=case.deployment.chart,
        report_interval=options.report_interval,
        devices=[pair for pair in case.deployment.devices.items() if pair[0] in concerned],
        outages=case.deployment.outages,
        timeout=workload.timeout,
        holds_outputs=workload.keep_outputs or workload.kernel == "otsu",
        patience=fleet.testbed.patience,
        instances=list(zip(np.flatnonzero(tasks.positions == 0).tolist(), count())),
        speeds=[node.speed for node in case.deployment.workers],
        functions=case.source.functions,
        registry=case.deployment.registry.name if case.deployment.registry else None,
    )


def _device_log(reports: list[Report]) -> DeviceLog:
    """Merge the schedulers' logs. A device's history comes from the one that ran the longest."""
    logs = [report.devices for report, _ in reports]
    ends = sorted((row[1], place, row[0]) for place, log in enumerate(logs) for row in log.history)
    speaker = {worker: place for _, place, worker in ends}
    history = [r for place, log in enumerate(logs) for r in log.history if speaker[r[0]] == place]
    radio = [row for log in logs for row in log.radio]
    accounts = [row for log in logs for row in log.accounts]
    return DeviceLog(sorted(history, key=lambda row: row[1]), radio, accounts)


def _checked_outputs(run: TaskRun, tasks: TaskSet, reports: list[Report]) -> dict[str, bytes]:
    """Compare outputs with the right ones, where known. Return those to keep, by file name."""
    payloads, kept = run.case.source.payloads, {}
    for task, worker, output in _outputs(reports):
        if payloads.expected(task) not in (None, output):
            name = run.case.deployment.workers[worker].name
            raise RunError(f"{name}: its mask for task {task} differs from the one made here.")
        if run.case.scenario.workload.keep_outputs:
            number, step = int(tasks.workflows[task]), quote(tasks.step[task].name, safe="")[:100]
            name = payloads.output_name(number, step) if step else payloads.output_name(task)
            kept[f"{OUTPUTS}/run-{run.id}/{name}"] = output
    return kept


def _outputs(reports: list[Report]) -> Iterator[tuple[int, int, bytes]]:
    for report, data in reports:
        stream = io.BytesIO(data)
        for task, worker, size in report.outputs:
            yield task, worker, stream.read(size)
