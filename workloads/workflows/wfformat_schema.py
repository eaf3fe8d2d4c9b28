"""The fields of WfFormat 1.0 to 1.6: those that are used, and those that cannot change a result."""

import json
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import read_text


def _either(*names: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


class _Part(BaseModel):
    """An object of the file.

    `PASSED_OVER` names its fields that need no warning: those that cannot change a result, and
    older spellings that stand beside newer ones.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")
    PASSED_OVER: ClassVar[frozenset[str]] = frozenset()

    def account_for(self, report: FileReport, of: str) -> None:
        present = (name for name, value in (self.model_extra or {}).items() if value is not None)
        report.account_for(present, self.PASSED_OVER, of)


class FileRecord(_Part):
    PASSED_OVER = frozenset(["name"])

    name: str = _either("id", "name", default=...)
    path: Any = None
    size_in_bytes: float | None = _either("sizeInBytes")
    size: float | None = None
    link: Literal["input", "output"] | None = None


class Command(_Part):
    program: str | None = None


class TaskRecord(_Part):
    """A task. Before version 1.5, one record has what is specified and what was measured."""

    PASSED_OVER = frozenset(
        """arguments launchDir avgCPU bytesRead bytesWritten readBytes writtenBytes inputFilesBytes
        outputFilesBytes energy energyInKWh avgPower avgPowerInW avgPowerInKWh
        runtime machine startedAt cores memory""".split()  # noqa: SIM905
    )

    id: str | None = None
    name: str | None = None
    type: str | None = None
    category: str | None = None
    command: Command | str | None = None
    runtime: float | None = _either("runtimeInSeconds", "runtime")
    machines: list[str] | str | None = _either("machines", "machine")
    started: str | None = _either("executedAt", "startedAt")
    parents: list[str] = []
    children: list[str] = []
    files: list[FileRecord] = []
    inputs: list[str] = _either("inputFiles", default=[])
    outputs: list[str] = _either("outputFiles", default=[])
    # These are named in the report where they could change a result.
    cores: Any = _either("coreCount", "cores")
    memory: Any = _either("memoryInBytes", "memory")
    priority: Any = None


class Section(_Part):
    PASSED_OVER = frozenset(["executedAt", "machines", "metrics", "repo", "runName", "makespan"])

    tasks: list[TaskRecord] = _either("tasks", "jobs", default=[])
    files: list[FileRecord] = []
    makespan: float | None = _either("makespanInSeconds", "makespan")


class Workflow(Section):
    specification: Section | None = None
    execution: Section = Section()


class Document(_Part):
    PASSED_OVER = frozenset(
        ["$schema", "name", "description", "createdAt", "schemaVersion", "author"]
    ) | {"wms", "runtimeSystem"}

    workflow: Workflow


def parse(path: Path) -> tuple[Document, FileReport]:
    text, report = read_text(path), FileReport(path, "WfFormat")
    try:
        document = Document.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path}: is not WfFormat ({place and f'{place}: '}{first['msg']}). Mend it."
        ) from None
    # pydantic drops repeated keys in silence, so a second, much quicker pass reports them.
    json.loads(text, object_pairs_hook=report.last_of_each)
    return document, report
