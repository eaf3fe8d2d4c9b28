"""Read a workflow, and the record of its execution, from WfFormat 1.0 to 1.6."""

from collections import defaultdict
from pathlib import Path
from re import sub
from typing import NamedTuple

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.wording import counted
from watsapi.workloads.workflows.accounting import Figures, account_for_jobs, with_cores
from watsapi.workloads.workflows.graph import Job
from watsapi.workloads.workflows.wfformat_schema import (
    Command,
    FileRecord,
    TaskRecord,
    Workflow,
    parse,
)


class WfFormat(NamedTuple):
    """The jobs, whose `flops` are their runtimes, and the record of each one's run by its name."""

    jobs: list[Job]
    measured: dict[str, TaskRecord]
    makespan: float | None


def read_wfformat(path: Path, *, memory_matters: bool = False) -> tuple[WfFormat, FileReport]:
    """Read a file. If `memory_matters`, as nodes have a limit, warn that memory is ignored."""
    document, report = parse(path)
    workflow = document.workflow
    reader = _Reader(workflow, report)
    jobs = account_for_jobs(reader.jobs(), report)
    document.account_for(report, "")
    _account_for_fields(workflow, report)
    _account_for_demands(reader.records(), report, memory_matters=memory_matters)
    makespan = (workflow.execution if workflow.specification else workflow).makespan
    return WfFormat(jobs, reader.measured, makespan), report


class _Reader:
    def __init__(self, workflow: Workflow, report: FileReport) -> None:
        self._report, self._figures = report, Figures()
        specified = workflow.specification or workflow
        tasks, named = specified.tasks, {task.name for task in specified.tasks}
        # Older versions name a parent by its name, and newer ones by its id.
        by_name = not workflow.specification and len(named - {None}) == len(tasks)
        by_name = by_name and not any(t.id and set(t.parents) - named for t in tasks)
        self._tasks = [((t.name if by_name else t.id or t.name) or "", t) for t in tasks]
        self.measured = dict(self._tasks)
        if workflow.specification:
            executed = workflow.execution.tasks
            self.measured = {t.id or "": t for t in executed if (t.id or "") in self.measured}
            spare = len(executed) - len(self.measured)
            clause = (
                "a record of the execution is not used if its id is unknown or comes again later. "
                f"That holds for {counted(spare, 'record')}."
            )
            report.leave_out("execution.tasks", spare, clause)
        self._sizes = self._figures.by_name((f.name, self._size(f)) for f in specified.files)
        self._is_listed = bool(specified.files)
        used = {name for task in tasks for name in (*task.inputs, *task.outputs)}
        report.leave_out("files that no task names", len(self._sizes.keys() - used))
        self._folders = defaultdict[str, set[str]](set)
        for file in (file for task in tasks for file in task.files if file.path):
            self._folders[file.name].add(str(file.path).rstrip("/"))

    def records(self) -> list[tuple[TaskRecord, TaskRecord]]:
        """Return what is specified and what was measured of each task."""
        return [(task, self.measured.get(name) or task) for name, task in self._tasks]

    def jobs(self) -> list[Job]:
        parents = defaultdict(list)
        for name, task in self._tasks:
            for child in task.children:
                parents[child].append(name)
        for child in parents.keys() - {name for name, _ in self._tasks}:
            raise InputError(
                f"{self._report.path}: the task {parents[child][0]!r} has an unknown child, "
                f"{child!r}. Add or remove it."
            )
        jobs = [self._job(name, task, parents[name]) for name, task in self._tasks]
        self._figures.tell(self._report)
        cores = (measured.cores or task.cores for task, measured in self.records())
        return with_cores(jobs, cores, self._report, "task.cores")

    def _job(self, name: str, task: TaskRecord, parents: list[str]) -> Job:
        measured = self.measured.get(name) or task
        program = measured.command.program if isinstance(measured.command, Command) else None
        is_plain = program and program.isascii() and " " not in program and "\n" not in program
        kind = task.category or (is_plain and program) or sub(r"_(ID)?\d+$", "", task.name or name)
        reads, writes = (
            {file: self._listed_size(file, name) for file in named}
            | self._figures.by_name(
                (self._full_name(f), self._size(f)) for f in task.files if f.link == link
            )
            for named, link in [(task.inputs, "input"), (task.outputs, "output")]
        )
        self._report.leave_out("files without a link", sum(not file.link for file in task.files))
        runtime = self._figures.runtime(measured.runtime)
        return Job(name, kind, runtime, [*task.parents, *parents], reads, writes)

    def _full_name(self, file: FileRecord) -> str:
        """Return a file's name with its folder.

        A file without a path takes the folder of its namesakes, if they all have the same one.
        """
        folders = {str(file.path).rstrip("/")} if file.path else self._folders[file.name]
        return f"{min(folders)}/{file.name}" if len(folders) == 1 else file.name

    def _listed_size(self, file: str, task: str) -> float:
        if file not in self._sizes:
            if self._is_listed:
                raise InputError(
                    f"{self._report.path}: the task {task!r} names the file {file!r}, which has "
                    "no size. Add it to the specification's files."
                )
            self._sizes[file] = self._figures.size(None)
        return self._sizes[file]

    def _size(self, file: FileRecord) -> float:
        if file.size_in_bytes is not None:
            return self._figures.size(file.size_in_bytes)
        if file.size:
            self._report.assume(
                "each `size` is taken to be in bytes, as WfFormat's own migration tool takes it, "
                "though versions 1.0 to 1.3 define it in KB. If yours are in KB, multiply them by "
                "1,000 and name them `sizeInBytes`."
            )
        return self._figures.size(file.size)


def _account_for_fields(workflow: Workflow, report: FileReport) -> None:
    specified, executed = workflow.specification or workflow, workflow.execution
    workflow.account_for(report, "workflow")
    if workflow.specification:
        specified.account_for(report, "specification")
        executed.account_for(report, "execution")
        report.leave_out("workflow.tasks", len(workflow.tasks))
        report.leave_out("execution.files", len(executed.files))
        for task in executed.tasks:
            task.account_for(report, "task")
            of_the_graph = (
                task.parents or task.children or task.files or task.inputs or task.outputs
            )
            report.leave_out("files and edges in execution.tasks", bool(of_the_graph))
    else:
        report.leave_out("execution.tasks", len(executed.tasks))
    for task in specified.tasks:
        task.account_for(report, "task")
    for file in (*specified.files, *(file for task in specified.tasks for file in task.files)):
        file.account_for(report, "file")


def _account_for_demands(
    records: list[tuple[TaskRecord, TaskRecord]], report: FileReport, *, memory_matters: bool
) -> None:
    """Name what tasks ask of a scheduler, where granting it could change a result."""

    def stated(field: str) -> list[object]:
        return [getattr(measured, field) or getattr(task, field) for task, measured in records]

    if len({str(priority or 0) for priority in stated("priority")}) > 1:
        # They were the recorded scheduler's order of work, and the policy now takes its place.
        report.leave_out("task.priority", sum(map(bool, stated("priority"))), warn=False)
    if memory_matters:
        report.leave_out("task.memory", sum(map(bool, stated("memory"))))
    others = sum(kind not in (None, "compute") for kind in stated("type"))
    clause = f"every task runs on a worker, though the type of {others:,} is not `compute`."
    report.leave_out("task.type", others, clause)
