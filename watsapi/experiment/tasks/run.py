"""Set up runs of a task scenario on SimGrid, in a forked process."""

from collections.abc import Callable, Sequence
from math import inf
from typing import cast

import numpy as np

from watsapi.core.contracts.decider import instantiate
from watsapi.core.contracts.policy import Policy
from watsapi.core.power import PowerState
from watsapi.core.scheduling.tenants import Tenants
from watsapi.core.way import SAME_NODE
from watsapi.deployments.roles import Deployment, SchedulerSpec
from watsapi.deployments.routing import map_of, share_out
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.replay import Replayed
from watsapi.experiment.tasks.tabulating import tabulate
from watsapi.experiment.tasks.usage import NodeLogs
from watsapi.platforms.devices.availability import Availability
from watsapi.results.layout import TASKS
from watsapi.results.rows import Finished
from watsapi.simulation.backends.agenda import Agenda
from watsapi.simulation.backends.choice import new_agenda
from watsapi.simulation.cpus import cpu_of
from watsapi.simulation.engine import Engine
from watsapi.simulation.network import Network
from watsapi.simulation.processes.forks import Reply
from watsapi.simulation.tasks.disturbances import Disturbances
from watsapi.simulation.tasks.images import ImageLine
from watsapi.simulation.tasks.progress import Progress
from watsapi.simulation.tasks.reports import LoadBoard
from watsapi.simulation.tasks.scheduler import SchedulerActor
from watsapi.simulation.tasks.worker import WorkerActor
from watsapi.workloads.noise import efforts
from watsapi.workloads.taskset import Integers

# A run gets a warning if transfers kept an outdated rate for this share of their attempts' time.
MOST_STALE = 0.05


def simulate_tasks(
    runs: Sequence[TaskRun], reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    """Make runs on one platform, one after the other. More than one needs `CAN_REWIND`."""
    case = runs[0].case
    engine = Engine(case.xml_file, reply.fail)
    for run in runs:
        _simulate(run, engine, reply, finish)
        engine.rewind()


def _simulate(
    run: TaskRun, engine: Engine, reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    case, scenario, deployment = run.case, run.case.scenario, run.case.deployment
    tasks = case.replay.tasks if case.replay else case.source.draw(run.seed)
    agenda = new_agenda(engine)
    availability = Availability(deployment.devices, deployment.outages, run.seed)
    population, disturbances = availability.population, Disturbances(agenda, availability)
    network = Network(engine, agenda, population, map_of(deployment, population.devices))
    effort, timeout = (
        case.replay.effort
        if case.replay and case.replay.is_timed
        else efforts(scenario.noise, run.seed, len(tasks), has_runtimes=case.source.has_runtimes),
        scenario.workload.timeout or inf,
    )
    board, power_logs = _board(deployment, agenda), dict[int, list[PowerState]]()
    functions, registry = (
        case.source.functions,
        deployment.registry.name if deployment.registry else "",
    )
    workers = [
        WorkerActor(
            network,
            index,
            node,
            cpu_of(node, agenda, engine),
            effort(node),
            timeout,
            board,
            power_logs,
            functions,
            ImageLine(
                network, registry, index, node.name, deployment.from_registry.get(index, SAME_NODE)
            ),
        )
        for index, node in enumerate(deployment.workers)
    ]
    hosts = {index: worker.host for index, worker in enumerate(workers) if worker.host}
    censuses = {index: host.log for index, host in hosts.items()}
    schedulers = []
    for spec, (ids, heard) in zip(
        deployment.schedulers, share_out(deployment, tasks, network.map), strict=True
    ):
        core = spec.setup.assemble(
            _policy(run, spec, ids),
            tasks.tasks(ids),
            network.map,
            run.seed,
            heard=heard,
            power_logs=power_logs,
            tenants=Tenants(functions, censuses) if functions else None,
            loads=board and board.report,
            wide=tasks.are_wide,
            absent=deployment.devices.keys(),
        )
        schedulers.append(SchedulerActor(network, spec, core, workers, disturbances, board))
    progress = Progress(schedulers, availability, disturbances.advance)
    reply.pulse, reply.state = progress.pulse, progress.state
    disturbances.begin(schedulers, workers)
    records = {}

    def scheduler(argument: str) -> None:
        actor = schedulers[int(argument)]
        actor.run()
        records[int(argument)] = actor.core.close()
        if len(records) < len(schedulers):
            while not agenda.is_closed:  # It may still have timers and transfers that others need.
                actor.serve()
            return
        kept = [own.kept for _, own in sorted(records.items())]
        lives = {index: host.containers.lives for index, host in hosts.items()}
        logs = NodeLogs(population.log(agenda.now), power_logs, {}, lives)
        finished = tabulate(run, tasks, kept, logs)
        _warn_of_frozen_rates(finished, network.stale_s)
        finish(finished)
        agenda.close()

    bodies = {"scheduler": scheduler, "worker": lambda argument: workers[int(argument)].run()}
    engine.run(case.deployment_file, bodies, len(workers) + len(schedulers))


def _warn_of_frozen_rates(finished: Finished, stale_s: float) -> None:
    attempts = finished.tables[TASKS].columns
    if stale_s and stale_s > MOST_STALE * np.nansum(attempts["end_s"] - attempts["dispatch_s"]):
        problem = (
            "transfers kept their first rate while their devices' signal changed or they left the "
            'range, which matters here. Set update_every = "100ms" to have them follow.'
        )
        finished.warnings.append(("radio", problem))


def _policy(run: TaskRun, spec: SchedulerSpec, ids: Integers) -> Policy:
    replay, found = run.case.replay, run.case.policies[spec.index]
    if replay and replay.decisions is not None:
        own = set(ids.tolist())
        return Replayed([decision for decision in replay.decisions if decision.task in own])
    return cast(
        Policy, instantiate(found.cls, found.accepted(spec.options.params), run.seed, spec.index)
    )


def _board(deployment: Deployment, agenda: Agenda) -> LoadBoard | None:
    interval = deployment.schedulers[0].options.report_interval
    if interval is None or len(deployment.schedulers) == 1:
        return None
    if deployment.chart:
        longest = max(
            leg.latency for legs in deployment.chart.legs.values() for leg in legs.values()
        )
    else:
        longest = max(spec.latency for own in deployment.schedulers for spec in own.workers)
    return LoadBoard(agenda, len(deployment.workers), interval, longest)
