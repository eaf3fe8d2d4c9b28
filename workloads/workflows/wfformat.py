"""Read a workflow, and the record of its execution, from WfFormat 1.0 to 1.6."""

from collections import defaultdict
from pathlib import Path
from re import sub
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from watsapi.errors import InputError
from watsapi.files import read_text
from watsapi.workloads.workflows.graph import Job


def _either(*names: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _File(_Part):
    name: str = _either("id", "name", default=...)
    size: float = _either("sizeInBytes", "size", default=...)
    link: Literal["input", "output"] | None = None


class _Command(_Part):
    program: str | None = None


class TaskRecord(_Part):
    """Before version 1.5, one record has both what is specified and what was measured."""

    id: str | None = None
    name: str | None = None
    type: str | None = None
    category: str | None = None
    command: _Command | str | None = None
    runtime: float | None = _either("runtimeInSeconds", "runtime")
    machines: list[str] | str | None = _either("machines", "machine")
    started: str | None = _either("executedAt", "startedAt")
    parents: list[str] = []
    children: list[str] = []
    files: list[_File] = []
    inputs: list[str] = _either("inputFiles", default=[])
    outputs: list[str] = _either("outputFiles", default=[])


class _Section(_Part):
    tasks: list[TaskRecord] = _either("tasks", "jobs", default=[])
    files: list[_File] = []
    makespan: float | None = _either("makespanInSeconds", "makespan")


class _Workflow(_Section):
    specification: _Section | None = None
    execution: _Section = _Section()


class _Document(_Part):
    workflow: _Workflow


class WfFormat:
    """`measured` has the record of each task's execution, by the task's name."""

    def __init__(self, path: Path) -> None:
        self._path, workflow = path, _parsed(path)
        specified = workflow.specification or workflow
        self._sizes = {file.name: file.size for file in specified.files}
        self.makespan = (workflow.execution if workflow.specification else workflow).makespan
        tasks, named = specified.tasks, {task.name for task in specified.tasks}
        # Older versions name a parent by its name, and newer ones by its id.
        by_name = not workflow.specification and len(named - {None}) == len(tasks)
        by_name = by_name and not any(t.id and set(t.parents) - named for t in tasks)
        self._tasks = [((t.name if by_name else t.id or t.name) or "", t) for t in tasks]
        executed = {task.id or "": task for task in workflow.execution.tasks}
        self.measured = executed if workflow.specification else dict(self._tasks)

    def jobs(self, speed: float) -> list[Job]:
        """Return the tasks, with the flops that take their runtimes at some speed."""
        parents = defaultdict(list)
        for name, task in self._tasks:
            for child in task.children:
                parents[child].append(name)
        for child in parents.keys() - {name for name, _ in self._tasks}:
            raise InputError(
                f"{self._path}: the task {parents[child][0]!r} has an unknown child, {child!r}. "
                "Add or remove it."
            )
        return [self._job(name, task, parents[name], speed) for name, task in self._tasks]

    def _job(self, name: str, task: TaskRecord, parents: list[str], speed: float) -> Job:
        measured = self.measured.get(name) or task
        program = measured.command.program if isinstance(measured.command, _Command) else None
        is_plain = program and program.isascii() and " " not in program and "\n" not in program
        kind = task.category or (is_plain and program) or sub(r"_(ID)?\d+$", "", task.name or name)
        for file in {*task.inputs, *task.outputs} - self._sizes.keys():
            raise InputError(
                f"{self._path}: the task {name!r} names the file {file!r}, which has no size. "
                "Add it to the specification's files."
            )
        reads, writes = (
            {f: self._sizes[f] for f in named}
            | {f.name: f.size for f in task.files if f.link == link}
            for named, link in [(task.inputs, "input"), (task.outputs, "output")]
        )
        flops = None if measured.runtime is None else measured.runtime * speed
        return Job(name, kind, flops, [*task.parents, *parents], reads, writes)


def _parsed(path: Path) -> _Workflow:
    try:
        return _Document.model_validate_json(read_text(path)).workflow
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path}: is not WfFormat ({place and f'{place}: '}{first['msg']}). Mend it."
        ) from None
