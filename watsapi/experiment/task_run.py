"""Set up one run of a task scenario on SimGrid, in a process of its own."""

from functools import partial
from math import inf

from watsapi.core.policy import instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.experiment.tabulating import tabulate
from watsapi.experiment.task_cases import TaskRun
from watsapi.platforms.devices.population import Population
from watsapi.results.rows import Finished
from watsapi.simulation.churn import Churn
from watsapi.simulation.engine import Engine
from watsapi.simulation.forks import Reply
from watsapi.simulation.schedulers import SchedulerActor
from watsapi.simulation.workers import WorkerActor
from watsapi.workloads.noise import efforts


def simulate_tasks(run: TaskRun, reply: Reply[Finished]) -> None:
    case, scenario, deployment = run.case, run.case.scenario, run.case.deployment
    posts, devices = deployment.schedulers, deployment.devices
    tasks = case.source.draw(run.seed)
    cores = [
        Scheduler(
            instantiate(policy.cls, policy.accepted(post.options.params), run.seed, post.index),
            post.workers,
            tasks.tasks(ids),
            index=post.index,
            rounds=post.options.dispatch == "rounds",
            resubmit=post.options.resubmit,
            absent=devices.keys(),
        )
        for post, policy, ids in zip(posts, case.policies, tasks.split(case.shares), strict=True)
    ]
    population = Population(devices, run.seed, cores)
    engine = Engine(case.platform.file, scenario.platform.network_model, reply.fail)
    reply.pulse = lambda: (engine.now(), [core.progress for core in cores])
    effort, timeout = (
        efforts(scenario.noise, run.seed, len(tasks)),
        scenario.workload.timeout or inf,
    )
    own_xml = scenario.platform.file or scenario.platform.template or scenario.deployment.template
    workers = [
        WorkerActor(
            engine,
            node,
            effort(node),
            timeout,
            executes=bool(own_xml) and not (node.device or node.background),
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
            reply(tabulate(run, tasks, records, population.history))

    functions = {"scheduler": scheduler, "worker": lambda argument: workers[int(argument)].run()}
    engine.run(case.deployment_file, functions)
