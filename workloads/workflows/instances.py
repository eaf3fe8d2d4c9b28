"""Turn a workload's `workflow` into a graph for each instance that arrives."""

from collections.abc import Sequence

import numpy as np

from watsapi.scenario.distributions import Distribution
from watsapi.scenario.schema import Scenario
from watsapi.scenario.workflows import Shape, WorkflowTask
from watsapi.workloads.sampling import draw, stream
from watsapi.workloads.workflows.graph import Graph, Job, assemble
from watsapi.workloads.workflows.reading import read_workflow
from watsapi.workloads.workflows.shapes import Generated, generate


class Instances:
    """The graphs of a workflow's instances.

    `sample` is the first instance. The others differ from it only in what is drawn at random.
    """

    def __init__(self, scenario: Scenario, key: str, input_size: int) -> None:
        self._workload = workload = scenario.workload_tables[key]
        self._source, self._input_size = f"{scenario.origin.label}: {key}.workflow", input_size
        given, quantities = workload.workflow, (workload.flops, workload.input, workload.output)
        self._varies = any(isinstance(quantity, Distribution) for quantity in quantities)
        self._varies |= isinstance(given, Shape) and given.shape == "layered"
        self._jobs: list[Job] = []
        if isinstance(given, str):
            self._jobs, report = read_workflow(scenario, key)
            self._source = str(report.path)
        self.lacks_flops = not self._jobs or any(job.flops is None for job in self._jobs)
        self._seed, self._purpose = scenario.seed, f"{workload.name}/workflow"
        self.sample = self._instance(stream(self._seed, f"{self._purpose} 0"))

    def draw(self, count: int, seed: int) -> list[Graph]:
        return [
            self._instance(stream(seed, f"{self._purpose} {number}"))
            if self._varies and (seed, number) != (self._seed, 0)
            else self.sample
            for number in range(count)
        ]

    def _instance(self, rng: np.random.Generator) -> Graph:
        workload, jobs = self._workload, self._jobs
        if isinstance(workload.workflow, Shape):
            jobs = self._listed(list(generate(workload.workflow, rng)), rng)
        elif isinstance(workload.workflow, list):
            jobs = self._listed(workload.workflow, rng)
        if workload.flops:
            drawn = zip(jobs, draw(workload.flops, rng, len(jobs)).tolist(), strict=True)
            jobs = [job._replace(flops=flops) if job.flops is None else job for job, flops in drawn]
        return assemble(jobs, self._source)

    def _listed(
        self, tasks: Sequence[WorkflowTask | Generated], rng: np.random.Generator
    ) -> list[Job]:
        """Turn listed or generated tasks into jobs.

        A task writes one file, which is named after it. An edge with a size is a file of its own.
        """
        workload, jobs = self._workload, []
        usual_input = self._input_size if workload.input is None else workload.input
        inputs = draw(usual_input, rng, len(tasks)).tolist()
        outputs = draw(workload.output or 0.0, rng, len(tasks)).tolist()
        written: dict[str, dict[str, float]] = {task.name: {} for task in tasks}
        is_read = set()
        for task, usual in zip(tasks, inputs, strict=True):
            edges = task.parents if isinstance(task.parents, dict) else dict.fromkeys(task.parents)
            reads = {}
            if task.input is not None or not edges:
                reads[f"{task.name}\nin"] = usual if task.input is None else task.input
            for parent, size in edges.items():
                name = parent if size is None else f"{parent}\nto {task.name}"
                reads[name] = 0.0
                if size is None:
                    is_read.add(parent)
                elif parent in written:
                    written[parent][name] = size
            writes = written[task.name]
            kind = task.kind or ""
            jobs.append(Job(task.name, kind, task.flops, list(edges), reads, writes, task.cores))
        for task, usual in zip(tasks, outputs, strict=True):
            if task.name in is_read or task.output is not None or not written[task.name]:
                written[task.name][task.name] = usual if task.output is None else task.output
        return jobs
