"""Check a workflow's jobs, put them in order, and match the files that they write and read."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import NamedTuple

from watsapi.core.contracts.task import File, Step
from watsapi.errors import InputError, suggestion
from watsapi.scenario.limits import MAX_WORKFLOW_TASKS
from watsapi.workloads.limits import MAX_FIGURE


class Job(NamedTuple):
    """A task as its source has it, with the sizes of its files by their names."""

    name: str
    kind: str
    flops: float | None
    parents: Sequence[str]
    reads: Mapping[str, float]
    writes: Mapping[str, float]
    cores: int | None = None


class Graph(NamedTuple):
    """The jobs with parents first, and the step of each."""

    jobs: list[Job]
    steps: list[Step]


def assemble(jobs: Sequence[Job], source: str) -> Graph:
    """Check and order some jobs, and link them by their files. Errors name the `source`."""
    _check(jobs, source)
    jobs = _in_order(jobs, source)
    positions = {job.name: position for position, job in enumerate(jobs)}
    writers = writers_of(jobs)
    files: dict[tuple[int, str | None], File] = {}

    def file(writer: int, name: str | None, size: float) -> File:
        if (writer, name) not in files:
            files[writer, name] = File(len(files), round(size), writer, is_signal=name is None)
        return files[writer, name]

    inputs = []
    for position, job in enumerate(jobs):
        parents, own = dict.fromkeys(positions[name] for name in job.parents), []
        for name, size in job.reads.items():
            # Several jobs may write files of one name. A reader then means those of its parents.
            known = writers.get(name, {})
            meant = [w for w in known if len(known) == 1 or positions[w] in parents]
            written = [file(positions[w], name, known[w]) for w in meant if positions[w] < position]
            own += written or [file(-1, name, size)]
        silent = parents.keys() - {read.writer for read in own}
        inputs.append((*own, *(file(parent, None, 0) for parent in sorted(silent))))
    for position, job in enumerate(jobs):
        for name, size in job.writes.items():
            files.setdefault((position, name), File(len(files), round(size), position, True))
    return Graph(jobs, _steps(jobs, inputs, list(files.values())))


def writers_of(jobs: Sequence[Job]) -> dict[str, dict[str, float]]:
    """Return, for each file, the size that each job which writes it gives."""
    writers: dict[str, dict[str, float]] = {}
    for job in jobs:
        for name, size in job.writes.items():
            writers.setdefault(name, {})[job.name] = size
    return writers


def with_writers_as_parents(jobs: Sequence[Job], source: str) -> list[Job]:
    """Make the only writer of a file a parent of its readers, wherever the source lists it.

    Where such edges would close a cycle, only those that follow the jobs' order are added.
    """
    _check(jobs, source)
    places = {job.name: place for place, job in enumerate(_in_order(jobs, source))}
    sole = {name: next(iter(own)) for name, own in writers_of(jobs).items() if len(own) == 1}
    edges = [(sole[name], job.name) for job in jobs for name in job.reads if name in sole]
    if any(places[writer] > places[reader] for writer, reader in edges):
        import networkx as nx

        graph = nx.DiGraph([*edges, *((parent, j.name) for j in jobs for parent in j.parents)])
        cycles = nx.condensation(graph).graph["mapping"]
        edges = [(a, b) for a, b in edges if cycles[a] != cycles[b] or places[a] < places[b]]
    parents = {job.name: dict.fromkeys(job.parents) for job in jobs}
    for writer, reader in edges:
        if writer != reader:
            parents[reader][writer] = None
    return [job._replace(parents=list(parents[job.name])) for job in jobs]


def _steps(jobs: list[Job], inputs: list[tuple[File, ...]], files: list[File]) -> list[Step]:
    parents = [tuple(dict.fromkeys(f.writer for f in own if f.writer >= 0)) for own in inputs]
    children, outputs = defaultdict(list), defaultdict(list)
    for position, own in enumerate(parents):
        for parent in own:
            children[parent].append(position)
    for file in files:
        outputs[file.writer].append(file)
    return [
        Step(job.name, i, parents[i], tuple(children[i]), inputs[i], tuple(outputs[i]))
        for i, job in enumerate(jobs)
    ]


def _check(jobs: Sequence[Job], source: str) -> None:
    if not 0 < len(jobs) <= MAX_WORKFLOW_TASKS:
        raise InputError(f"{source}: has {len(jobs):,} tasks. Give 1 to {MAX_WORKFLOW_TASKS:,}.")
    names = Counter(job.name for job in jobs)
    for job in jobs:
        place = f"{source}: the task {job.name!r}"
        if names[job.name] > 1:
            raise InputError(f"{place} appears {names[job.name]} times. Rename or remove one.")
        for parent in job.parents:
            if parent not in names:
                hint = suggestion(parent, names.keys() - {job.name})
                raise InputError(f"{place} has an unknown parent, {parent!r}. {hint}")
        for what, value in ((None, job.flops or 0), *job.reads.items(), *job.writes.items()):
            if not 0 <= value <= MAX_FIGURE:
                figure = "runtime" if what is None else f"size for {what!r}"
                how = "a negative" if value < 0 else "an impossible"
                raise InputError(f"{place} has {how} {figure}. Write a number, 0 or more.")


def _in_order(jobs: Sequence[Job], source: str) -> list[Job]:
    """Keep the given order as far as parents allow."""
    places = {job.name: place for place, job in enumerate(jobs)}
    if all(places[parent] < place for place, job in enumerate(jobs) for parent in job.parents):
        return list(jobs)
    sorter = TopologicalSorter({places[j.name]: [places[p] for p in j.parents] for j in jobs})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " → ".join(jobs[place].name for place in error.args[1])
        raise InputError(f"{source}: {cycle:.300} is a cycle. Remove one of its edges.") from None
    ready: list[int] = []
    ordered = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heappush(ready, place)
        sorter.done(place := heappop(ready))
        ordered.append(jobs[place])
    return ordered
