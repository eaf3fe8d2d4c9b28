"""Set up runs of a task scenario on SimGrid, in a forked process."""

from collections.abc import Callable, Iterable, Sequence
from math import inf

from watsapi.core.decider import instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import Task
from watsapi.deployments.roles import SchedulerSpec
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.experiment.tasks.tabulating import tabulate
from watsapi.platforms.devices.availability import Availability
from watsapi.results.rows import Finished
from watsapi.simulation.actor import Clock
from watsapi.simulation.cpus import cpu_of
from watsapi.simulation.engine import Engine
from watsapi.simulation.network import Network
from watsapi.simulation.processes.forks import Reply
from watsapi.simulation.tasks.disturbances import Disturbances
from watsapi.simulation.tasks.scheduler import SchedulerActor
from watsapi.simulation.tasks.worker import WorkerActor
from watsapi.workloads.noise import efforts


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
    tasks, clock = case.source.draw(run.seed), Clock(engine)
    availability = Availability(deployment.devices, deployment.outages, run.seed)
    population, disturbances = availability.population, Disturbances(clock, availability)
    network = Network(engine, clock, population)
    effort, timeout = efforts(scenario.noise, run.seed, len(tasks)), scenario.workload.timeout
    workers = [
        WorkerActor(network, index, node, cpu_of(node, clock, engine), effort(node), timeout or inf)
        for index, node in enumerate(deployment.workers)
    ]
    schedulers = [
        SchedulerActor(network, spec, _core(run, spec, tasks.tasks(ids)), workers, disturbances)
        for spec, ids in zip(deployment.schedulers, tasks.split(case.shares), strict=True)
    ]
    reply.pulse = lambda: (run.id, engine.now(), [own.core.progress for own in schedulers])
    disturbances.begin(schedulers)
    records = {}

    def scheduler(argument: str) -> None:
        actor = schedulers[int(argument)]
        actor.run()
        records[int(argument)] = actor.core.close()
        is_last = len(records) == len(schedulers)
        while not is_last:  # It may still have timers and transfers that the others need.
            actor.serve()
        population.close(clock.now)
        kept = [(own.numbers, own.recorded) for _, own in sorted(records.items())]
        finish(tabulate(run, tasks, kept, population.history))
        engine.stop()

    functions = {"scheduler": scheduler, "worker": lambda argument: workers[int(argument)].run()}
    engine.run(case.deployment_file, functions)


def _core(run: TaskRun, spec: SchedulerSpec, tasks: Iterable[Task]) -> Scheduler:
    policy, options = run.case.policies[spec.index], spec.options
    return Scheduler(
        instantiate(policy.cls, policy.accepted(options.params), run.seed, spec.index),
        spec.workers,
        tasks,
        index=spec.index,
        node=spec.node.name,
        rounds=options.dispatch == "rounds",
        resubmit=options.resubmit,
        absent=run.case.deployment.devices.keys(),
    )
