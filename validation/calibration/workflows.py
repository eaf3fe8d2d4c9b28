"""Calibrate for workflows: on a bag of tasks like theirs, and by running their own kernels."""

from dataclasses import replace
from statistics import median
from typing import Any

import pandas as pd

from watsapi.errors import RunError
from watsapi.experiment.tasks.cases import TaskPlan
from watsapi.results.layout import TASKS
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.figures import spelt
from watsapi.validation.calibration.speeds import speeds_by_node
from watsapi.validation.fleet import Fleet
from watsapi.validation.provisioning import provision
from watsapi.validation.running import run_on_nodes

TASK_S, TASKS_IN_THE_BAG, INPUT_BYTES = 0.1, 200, 10_000
MOST_INSTANCES = 3


def as_a_bag(scenario: Scenario) -> dict[str, Any]:
    """Return the changes that put a bag of short `spin` tasks in the place of the workflows."""
    if not scenario.has_workflows:
        return {}
    speed = median([speed for group in scenario.nodes for speed in group.speeds])
    origins = {"origin": list(scenario.origins)} if scenario.origins else {}
    bag = {"count": TASKS_IN_THE_BAG, "flops": TASK_S * speed, "input": INPUT_BYTES, **origins}
    return {"workloads": [], "workload": bag, "sweep.policy": "round-robin"}


def task_costs(fleet: Fleet, plan: TaskPlan, calibrated: Scenario) -> dict[str, Any]:
    """Run listed tasks for real, and return their flops and output sizes by key.

    The plan must relay its data, as the scheduler then sees every output.
    """
    run, figures = plan[0], {}
    size = max(len(part.workflow.sample.jobs) for part in run.case.source.parts if part.workflow)
    source = run.case.source.first_batch(MOST_INSTANCES * size * len(run.case.source.parts))
    provision(fleet, run.case)
    finished = run_on_nodes(fleet, replace(run, case=replace(run.case, source=source)))
    if finished.fault or finished.metrics["completed"] < finished.metrics["tasks"]:
        raise RunError(f"A calibration run did not complete its tasks. {finished.fault}")
    attempts: pd.DataFrame = finished.tables[TASKS].batch(TASKS, 0).to_pandas()
    speeds = speeds_by_node(calibrated)
    attempts["flops"] = (attempts.finish_s - attempts.start_s) * attempts.worker.map(speeds)
    for key, workload in calibrated.workload_tables.items():
        own = attempts[attempts.application == workload.name] if workload.name else attempts
        if isinstance(workload.workflow, list):
            means = own.groupby("name")[["flops", "output_bytes"]].mean()
            tasks = [task.model_dump(exclude_none=True) for task in workload.workflow]
            for task in (task for task in tasks if task["name"] in means.index):
                flops, output = means.loc[task["name"]]
                task |= {"flops": spelt("flops", float(flops)), "output": round(output)}
                if "parents" in task:  # The measured output replaces any sizes on the edges.
                    task["parents"] = list(task["parents"])
            figures[f"{key}.workflow"] = tasks
    return figures
