"""Make one run of a fog scenario on SimGrid."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from watsapi.core.fog.dataflow import Measured
from watsapi.experiment.fog.cases import FogCase
from watsapi.experiment.fog.tabulating import tabulate
from watsapi.experiment.planning.plan import Run
from watsapi.results.rows import Finished
from watsapi.simulation.engine import Engine
from watsapi.simulation.fog.wiring import Fog
from watsapi.simulation.processes.forks import Reply
from watsapi.workloads.noise import message_efforts


def simulate_fog(
    runs: Sequence[Run[FogCase]], reply: Reply[Finished], finish: Callable[[Finished], None]
) -> None:
    [run] = runs
    case, scenario = run.case, run.case.scenario
    placer, first = case.start(run.seed)
    descriptor, name = tempfile.mkstemp(".xml")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(case.deployment_xml(placer))
    deployment = Path(name)
    engine = Engine(case.xml_file, reply.fail)
    reply.pulse = lambda: engine.clock.value
    beats, effort = partial(case.beats, seed=run.seed), message_efforts(scenario.noise, run.seed)
    fog = Fog(engine, case.hierarchy, placer, run.seed, beats, effort)
    fog.carry_out(first)

    def clock() -> None:
        deployment.unlink()
        fog.keep_time()
        measured = Measured(
            [(name, user.dataflow.tally) for name, user in fog.users.items()],
            fog.traffic.layout.logs(scenario.duration),
            [(*ends, size) for ends, size in fog.traffic.sent.items()],
            sum(instance.executions for instance in fog.instances.values()),
            fog.traffic.transfers,
        )
        finish(tabulate(run, placer.close(), [measured], {}, fog.lodgings.lives, fog.under_way))

    functions: dict[str, Callable[..., None]] = {
        "clock": clock,
        "module": lambda *key: fog.instances[key].run(engine),
    }
    engine.run(deployment, functions, len(fog.instances))
