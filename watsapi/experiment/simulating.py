"""Make an experiment's runs on SimGrid."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from math import inf
from typing import Unpack

from watsapi.core.policy import instantiate
from watsapi.core.scheduler import Scheduler
from watsapi.core.task import WORKER_DIED
from watsapi.errors import InputError
from watsapi.experiment.options import RunOptions, planned
from watsapi.experiment.plan import Run
from watsapi.experiment.recording import Finished, Out, record, tabulate
from watsapi.results.reading import Results
from watsapi.scenario.loading import ScenarioLike
from watsapi.simulation.actors import SchedulerActor, WorkerActor
from watsapi.simulation.engine import VERSION, Engine, sleep_for
from watsapi.simulation.forks import Failure, Reply, run_forked, usable_cpus
from watsapi.workloads.noise import efforts


def simulate(
    scenario: ScenarioLike,
    *,
    out: Out = None,
    jobs: int | None = None,
    overwrite: bool = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Simulate a scenario's sweep, `jobs` runs at a time (by default, one per core).

    Results go to the folder `out`, where the same call resumes, or else to a temporary one that
    lasts as long as the returned object. Another experiment's results are only replaced with
    `overwrite`. If a run fails, the others are still made, and then `RunError` is raised.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs: should be 1 or more, not {jobs}.")

    def make(runs: list[Run]) -> Generator[Finished | str, None, None]:
        work = (partial(_simulate_run, run) for run in runs)
        with closing(run_forked(work, jobs or usable_cpus())) as answers:
            for answer in answers:
                yield answer.message if isinstance(answer, Failure) else answer

    with planned(scenario, options) as plan:
        if not all(case.source.knows_flops for case in plan.cases):
            raise plan.scenario.error(
                "workload.flops", "a simulation needs it. State it, or run `watsapi calibrate`."
            )
        return record(plan, make, source="simulated", out=out, overwrite=overwrite, simgrid=VERSION)


def _simulate_run(run: Run, reply: Reply[Finished]) -> None:
    case, posts = run.case, run.case.deployment.schedulers
    tasks = case.source.draw(run.seed)
    shares = tasks.split(case.shares)
    cores = [
        Scheduler(
            instantiate(policy.cls, policy.accepted(post.options.params), run.seed, post.index),
            post.workers,
            tasks.tasks(ids),
            index=post.index,
            rounds=post.options.dispatch == "rounds",
            resubmit=post.options.resubmit,
        )
        for post, policy, ids in zip(posts, case.policies, shares, strict=True)
    ]
    engine = Engine(case.platform.file, case.scenario.platform.network_model, reply.fail)
    effort = efforts(case.scenario.noise, run.seed, len(tasks))
    timeout = case.scenario.workload.timeout or inf
    workers = [
        WorkerActor(engine, node, effort(node.name), timeout) for node in case.deployment.workers
    ]
    schedulers = [SchedulerActor(engine, post, cores[post.index], workers) for post in posts]
    records = {}

    def fail_workers() -> None:
        for at, worker in case.failures:
            sleep_for(at - engine.now())
            for actor in schedulers:
                actor.lose(worker, WORKER_DIED)

    def scheduler(argument: str) -> None:
        index = int(argument)
        if index == 0 and case.failures:
            engine.spawn("failures", schedulers[0].host, fail_workers)
        schedulers[index].run()
        records[index] = cores[index].close().numbers
        if len(records) == len(posts):
            reply(tabulate(run, tasks, records.values()))

    functions = {"scheduler": scheduler, "worker": lambda argument: workers[int(argument)].run()}
    engine.run(case.deployment_file, functions)
