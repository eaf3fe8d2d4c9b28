"""The conditions of a case of tasks, by which it is compared with what calibration saw."""

import math
from collections import Counter
from functools import partial

from watsapi.experiment.predicting.conditions import Conditions
from watsapi.experiment.tasks.cases import TaskCase
from watsapi.experiment.tasks.metrics import work_rate
from watsapi.scenario.calibration import Quantity
from watsapi.workloads.taskset import TaskSet

MOST_KINDS = 20


def conditions_of(case: TaskCase, seed: int) -> Conditions:
    scenario, source, deployment = case.scenario, case.source, case.deployment
    if case.replay:
        of_tasks = _of_tasks(case.replay.tasks)
    else:
        make = partial(_drawn, case, seed)
        of_tasks = scenario.shared(make, "conditions", id(source.parts), source.count, seed)
    quantities = dict(of_tasks.quantities)
    quantities["workers"] = max(len(deployment.servers), 1)
    if "load" in quantities:
        quantities["load"] /= deployment.capacity
    if scenario.origins:
        quantities["origins"] = len(scenario.origins)
    features = {"offloading": scenario.origins, "failures": scenario.failures}
    return Conditions(quantities, of_tasks.kinds.union(filter(features.get, features)))


def _drawn(case: TaskCase, seed: int) -> Conditions:
    return _of_tasks(case.source.draw(seed))


def _of_tasks(tasks: TaskSet) -> Conditions:
    """Return the conditions that some tasks make, with the load in flop/s.

    Of many applications and kinds of task, only the commonest are kept.
    """
    if not len(tasks):
        return Conditions({}, frozenset())
    quantities: dict[Quantity, float] = {
        "task_flops": float(tasks.flops.mean()),
        "task_bytes": float(tasks.input_bytes.mean() + tasks.output_bytes.mean()),
    }
    counts = Counter(filter(None, [*tasks.application, *tasks.kind]))
    common = (name for name in counts if counts[name] > 1)  # Others may only be tasks' names.
    kinds = set(sorted(common, key=lambda name: (-counts[name], name))[:MOST_KINDS])
    if workflows := int((tasks.positions == 0).sum()):
        quantities["workflow_tasks"] = int((tasks.positions >= 0).sum()) / workflows
        kinds.add("workflows")
    if math.isnan(rate := work_rate(tasks.arrival, tasks.work)):
        kinds |= set() if workflows else {"a batch"}
    else:
        quantities["load"] = rate
        kinds.add("a stream")
    return Conditions(quantities, frozenset(kinds))
