"""Turn a probe and a few short runs into a task scenario of measured figures."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from watsapi.errors import RunError
from watsapi.experiment.planning.options import RunOptions, planned_tasks
from watsapi.experiment.tasks.cases import TaskCase, TaskRun
from watsapi.platforms.topology import topology_of
from watsapi.results.layout import TASKS
from watsapi.scenario.loading import load_tasks
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration import network
from watsapi.validation.calibration.containers import measure_starts, notes_on_tables, stated_starts
from watsapi.validation.calibration.extra_runs import CASES, sweep_for_nodes, with_others
from watsapi.validation.calibration.figures import check_it_has_sites, spelt, with_figures
from watsapi.validation.calibration.overheads import overheads
from watsapi.validation.calibration.power import fitted_powers, measure_power
from watsapi.validation.calibration.probing import probe_case, widest_case
from watsapi.validation.calibration.speeds import noise, speeds
from watsapi.validation.calibration.timings import MOST_INPUTS_TIMED, Costs, first_job
from watsapi.validation.calibration.workflows import as_a_bag, task_costs
from watsapi.validation.campaign import TestbedLike, open_fleet
from watsapi.validation.fleet import Fleet
from watsapi.validation.provisioning import provision
from watsapi.validation.running import run_on_nodes

PROBE_S = 0.5
REPETITIONS = 3
_AT_FULL_POWER: dict[str, Any] = {"nodes.levels": [], "nodes.boot_time": 0}
_AT_FULL_POWER |= dict.fromkeys(["horizon", "nodes.min_speed", "nodes.sleep_after"])
OTHER_POLICIES = ("round-robin", "earliest-finish", "least-loaded")


def calibrate_tasks(
    stated: Scenario, testbed: TestbedLike, pacing: bool, options: RunOptions
) -> tuple[Scenario, str]:
    """Return the calibrated scenario, and how its figures were found."""
    check_it_has_sites(stated)
    stated = _site_by_site(stated)
    sweep = stated.sweep
    short: dict[str, Any] = {
        "sweep": {
            "policy": sweep.policy and sweep.policy[:1],
            "workers": sweep.workers and max(sweep.workers),
            "repetitions": REPETITIONS,
        },
        "scheduler.dispatch": "rounds",
        "scheduler.delay": 0,
        "failures": [],
        "nodes.sharing": "queue",
        "nodes.drop_late": False,
        **_AT_FULL_POWER,
        "workload.warmup": 0,
        **dict.fromkeys(["mobility", "radio", "nodes.signal", "nodes.connections"]),
    }
    short |= _as_a_star(stated)
    bag = load_tasks(stated, as_a_bag(stated))
    with (
        planned_tasks(bag, {**options, "set": short}) as plan,
        open_fleet(plan, testbed, pacing) as fleet,
    ):
        case = widest_case(plan)
        probe, timings = probe_case(fleet, case, PROBE_S)
        attempts = pd.concat(_short_run(fleet, run, timings.costs) for run in plan)
        workers = [node for node in case.deployment.workers if node.computes]
        readings = measure_power(fleet, workers, *first_job(case, workers[0]))
        starts, notes = measure_starts(fleet, workers, stated, stated_starts(stated))
    wired = with_figures(
        stated, network.latencies(stated, probe) | network.bandwidths(stated, probe)
    )
    figures: dict[str, Any] = overheads(wired, attempts) | noise(attempts)
    figures |= speeds(stated, pd.concat([timings.samples, attempts]))
    figures |= {"scheduler.wait_for_ack": True, "platform.network_model": "pipelined"}
    figures |= fitted_powers(stated, readings) | starts
    if stated.origins and probe.source == "measured":
        figures |= network.radio(wired)
    if not stated.has_workflows:
        figures |= _workload(case, timings.costs, attempts)
    calibrated = with_figures(wired, figures)
    if stated.has_workflows and stated.workload.is_own_work:
        relayed: dict[str, Any] = {"sweep": {}, "failures": [], "scheduler.data": "relayed"}
        relayed |= _AT_FULL_POWER
        with (
            planned_tasks(stated, {"policy": "least-loaded", "set": relayed}) as plan,
            open_fleet(plan, testbed, pacing) as fleet,
        ):
            calibrated = load_tasks(calibrated, task_costs(fleet, plan, calibrated))
    method = (
        f"on {len(case.deployment.workers)} {probe.source} workers.\n"
        "Speeds, latencies, bandwidths, overheads and noise are those found there.\n"
    )
    if timings.costs:
        method += f"Flops are seconds on {timings.costs.reference}, times its stated speed.\n"
    return calibrated, method + "\n".join([*notes, *notes_on_tables(stated, ["start"])])


def cases_to_hold_out(stated: Scenario, options: RunOptions) -> RunOptions:
    """Take the scenario's own sweep. If that is small, vary policies, workers and dispatch too."""
    sweep, tables = sweep_for_nodes(stated), list(stated.scheduler_tables.values())
    changes = {"sweep": sweep, "workload.warmup": 0, "workload.warmup_time": 0, "horizon": None}
    own = options["policy"] or stated.sweep.policy or tables[0].policy
    policies = with_others(own, OTHER_POLICIES)
    found = RunOptions(
        policy=policies, workers=options["workers"], seed=options["seed"], set=changes
    )
    with planned_tasks(stated, found) as plan:
        most, count = len(widest_case(plan).deployment.servers), len(plan.cases)
    is_batch = all(w.arrival == "batch" and not w.trace for w in stated.workload_tables.values())
    if count < CASES and is_batch and not (stated.origins or any(t.workers for t in tables)):
        if most > 1:
            found["workers"] = [(most + 1) // 2, most]
        else:
            sweep["scheduler.dispatch"] = ["eager", "rounds"]
    return found


def _site_by_site(scenario: Scenario) -> Scenario:
    """Give each site and link of a group or a graph file a table, which can take its figures."""
    sites = scenario.network
    if not (scenario.topology or any(site.count or site.positions for site in scenario.sites)):
        return scenario
    tables, topology = sites.as_tables(), topology_of(scenario)
    is_taken = [len(topology.crossings(*link.between) or []) == 1 for link in sites.links]
    changes: dict[str, Any] = {
        "topology": None,
        "sites": tables["sites"],
        "links": list(compress(tables["links"], is_taken)),
    }
    for index, group in enumerate(scenario.nodes):
        if group.site not in (None, *sites.by_name):
            changes[f"nodes.{index}.site"] = list(dict.fromkeys(group.sites.values()))
    if scenario.access_points:
        changes["radio.access_points"] = scenario.access_points
    kept = [frozenset(link["between"]) for link in changes["links"]]
    failures: list[dict[str, Any]] = []
    for failure in scenario.failures:
        table = failure.model_dump(exclude_none=True)
        pairs = sites.pairs("failures", failure.link) if failure.link else []
        failures += (
            [table | {"link": list(p)} for p in pairs if frozenset(p) in kept] if pairs else [table]
        )
    return load_tasks(scenario, changes | ({"failures": failures} if failures else {}))


def _as_a_star(scenario: Scenario) -> dict[str, Any]:
    """Return the changes that leave one origin to send to all that compute, over fixed wires."""
    if not scenario.origins:
        return {}
    first = next(iter(scenario.origins))
    changes: dict[str, Any] = {"workload.share": None, "workload.warmup_time": 0}
    for index, group in enumerate(scenario.nodes):
        if scenario.is_origin(group):
            sites = list(dict.fromkeys(group.sites.values()))
            changes[f"nodes.{index}.site"] = group.site or sites[0]
            changes[f"nodes.{index}.serves_others"] = bool(group.speed)
    idle = [g.name for g in scenario.nodes if scenario.is_origin(g) and not g.speed]
    # A trace may name any of the origins, so with one they all stay.
    if not any(table.trace for table in scenario.workload_tables.values()):
        changes["workload.origin"] = [first, *idle]
    return changes | {"scheduler.at": "centre", "scheduler.node": first, "scheduler.site": None}


def _short_run(fleet: Fleet, run: TaskRun, costs: Costs | None) -> pd.DataFrame:
    """Run a first batch, and return its attempts with the node and site at both ends."""
    deployment = run.case.deployment
    count = run.case.least_work
    origin = deployment.schedulers[0].node.name if run.case.scenario.origins else ""
    source = run.case.source.first_batch(min(count, MOST_INPUTS_TIMED), origin)
    provision(fleet, case := replace(run.case, source=source))
    finished = run_on_nodes(fleet, replace(run, case=case))
    if finished.fault or finished.metrics["completed"] < finished.metrics["tasks"]:
        cause = finished.fault or "The policy held some back: calibrate with --policy round-robin."
        raise RunError(f"A calibration run did not complete its tasks. {cause}")
    attempts = pd.DataFrame(dict(finished.tables[TASKS].columns))
    hosts = [deployment.schedulers[index].node for index in attempts.scheduler]
    workers = [deployment.workers[index] for index in attempts.worker]
    return attempts.assign(
        run_id=run.id,
        from_node=[node.name for node in hosts],
        from_site=[node.site for node in hosts],
        node=[node.name for node in workers],
        site=[node.site for node in workers],
        seconds=attempts.finish_s - attempts.start_s,
        flops=np.resize(costs.flops, len(attempts)) if costs else attempts.flops,
    )


def _workload(case: TaskCase, costs: Costs | None, attempts: pd.DataFrame) -> dict[str, Any]:
    """Replace what the scenario guessed about real tasks by what they turned out to be."""
    workload, figures = case.scenario.workload, dict[str, Any]()
    if workload.inputs or workload.kernel == "otsu":
        figures |= {"workload.input": None, "workload.output": None}
    if workload.is_own_work and not case.source.fills("output_bytes"):
        sizes = (
            costs.output_bytes if costs else attempts.groupby("task").output_bytes.max().tolist()
        )
        figures["workload.output"] = _one_or_sequence(sizes)
    if costs:
        figures["workload.flops"] = _one_or_sequence(spelt("flops", costs.flops.tolist()))
    return figures


def _one_or_sequence(values: list[Any]) -> Any:
    return values[0] if len(set(values)) == 1 else {"dist": "sequence", "values": values}
