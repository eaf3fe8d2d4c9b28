"""Set up runs of a task scenario on SimGrid, in a forked process."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from watsapi.core.policy import instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.tabulating import tabulate
from watsapi.platforms.devices.population import Population
from watsapi.results.rows import Finished
from watsapi.simulation.churn import Churn
from watsapi.simulation.engine import Engine
from watsapi.simulation.processes.forks import Reply
from watsapi.simulation.schedulers import SchedulerActor
from watsapi.simulation.workers import WorkerActor
from watsapi.workloads.noise import efforts


def simulate_tasks(
    runs: Sequence[TaskRun], reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    """Make runs on one platform, one after the other. More than one needs `CAN_REWIND`."""
    case = runs[0].case
    engine = Engine(case.platform.xml, reply.fail)
    for run in runs:
        _simulate(run, engine, reply, finish)
        engine.rewind()


def _simulate(
    run: TaskRun, engine: Engine, reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    case, scenario, deployment = run.case, run.case.scenario, run.case.deployment
    posts, devices = deployment.schedulers, deployment.devices
    tasks = case.source.draw(run.seed)
    cores = [
        Scheduler(
            instantiate(
                policy.cls, policy.accepted(scheduler.options.params), run.seed, scheduler.index
            ),
            scheduler.workers,
            tasks.tasks(ids),
            index=scheduler.index,
            rounds=scheduler.options.dispatch == "rounds",
            resubmit=scheduler.options.resubmit,
            absent=devices.keys(),
        )
        for scheduler, policy, ids in zip(
            posts, case.policies, tasks.split(case.shares), strict=True
        )
    ]
    population = Population(devices, run.seed, cores)
    reply.pulse = lambda: (run.id, engine.now(), [core.progress for core in cores])
    effort, timeout = (
        efforts(scenario.noise, run.seed, len(tasks)),
        scenario.workload.timeout or inf,
    )
    workers = [
        WorkerActor(
            engine,
            node,
            effort(node),
            timeout,
            executes=scenario.has_own_xml and not (node.device or node.background),
        )
        for node in deployment.workers
    ]
    schedulers = [SchedulerActor(engine, p, cores[p.index], workers, population) for p in posts]
    churn = Churn(engine, population, cores, schedulers, workers)
    records = []

    def scheduler(argument: str) -> None:
        index = int(argument)
        host = schedulers[index].host
        if index == 0 and case.failures:
            engine.spawn("failures", host, partial(churn.fail_workers, case.failures))
        if index == 0 and devices:
            engine.spawn("devices", host, churn.follow_devices)
        schedulers[index].run()
        records.append(cores[index].close().numbers)
        if len(records) == len(posts):
            population.close(engine.now())
            finish(tabulate(run, tasks, records, population.history))
            engine.stop()

    functions = {"scheduler": scheduler, "worker": lambda argument: workers[int(argument)].run()}
    engine.run(case.deployment_file, functions)
