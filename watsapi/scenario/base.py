"""What every kind of scenario has."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, PrivateAttr
from pydantic_core import to_json

from watsapi.errors import InputError
from watsapi.file_reports import FileReport, Reader
from watsapi.inputs.imports import with_imported_packages
from watsapi.inputs.reads import Reads, absolute, files_in
from watsapi.scenario.calibration import Calibration
from watsapi.scenario.clock import LONGEST_SPAN_S, Zeros, in_run_time
from watsapi.scenario.limits import MAX_SITES
from watsapi.scenario.platform import (
    DeploymentOptions,
    Failure,
    Link,
    Machine,
    Noise,
    PlatformOptions,
    Site,
    TopologyOptions,
)
from watsapi.scenario.power import Date
from watsapi.scenario.sections import Name, Section
from watsapi.scenario.sites import Sites
from watsapi.scenario.sweep import Sweep, Variant
from watsapi.scenario.units import Duration
from watsapi.scenario.wireless import Mobility

FORMAT = 1
T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """Where a scenario came from: a `label` for messages, its raw `table`, and its `folder`.

    `elsewhere` has the files that lie outside that folder, by the names that the scenario gives
    them. `recorded` has what a results folder's manifest says of each file. It `is_calibrated` if
    `calibrate` made it, and `doubts` then say which figures the evidence left open.

    The other fields fill as the scenario is used. `used` has the files and folders that were looked
    up, and `reads` the further files that each of those needs. `warnings` has what the user should
    know before trusting the results, and `reports` what was made of each file. `made` keeps what
    the points of a sweep share.
    """

    label: str
    table: dict[str, Any]
    folder: Path
    elsewhere: Mapping[str, Path] = field(default_factory=dict)
    recorded: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    is_calibrated: bool = False
    doubts: Sequence[str] = ()
    used: dict[str, Path] = field(default_factory=dict)
    reads: dict[str, Reads] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)
    reports: list[FileReport] = field(default_factory=list)
    made: dict[str, Any] = field(default_factory=dict)


class AnyScenario(Section):
    """A checked scenario, in SI units. `load` makes one."""

    format: int = Field(FORMAT, ge=1)
    kind: str
    name: Name
    description: str = ""
    seed: int = Field(1, ge=0, lt=2**63)
    files: list[str] = Field(default_factory=list)
    horizon: Annotated[Duration, Field(le=LONGEST_SPAN_S)] | None = None
    start: Date | None = None
    forecast_error: float = Field(0.0, ge=0, le=10)
    platform: PlatformOptions = PlatformOptions()
    deployment: DeploymentOptions = DeploymentOptions()
    topology: TopologyOptions | None = None
    sites: list[Site] = Field(default_factory=list, max_length=MAX_SITES)
    links: list[Link] = Field(default_factory=list)
    mobility: Mobility | None = None
    noise: Noise = Noise()
    failures: list[Failure] = Field(default_factory=list)
    variants: list[Variant] = Field(default_factory=list)
    sweep: Sweep = Sweep()
    calibration: Calibration | None = None

    _origin: Origin = PrivateAttr()
    _network: Sites = PrivateAttr()

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def network(self) -> Sites:
        return self._network

    @property
    def machines(self) -> Mapping[str, Machine]:
        """Each table of nodes, by its key in the file."""
        raise NotImplementedError

    @property
    def durations(self) -> list[float | None]:
        """For how long each application makes work, where that is stated."""
        raise NotImplementedError

    @property
    def has_own_xml(self) -> bool:
        return bool(self.platform.file or self.platform.template or self.deployment.template)

    def complete(self) -> None:
        """Make the checks, and work out the names, that need the scenario's files.

        Like a table's own check, it may raise `MistakeError`.
        """
        links = self.links if self.sites or self.topology else []
        tables = self.topology, self.sites, links
        self._network = self.shared(lambda: Sites(self, *tables), "sites", *tables)

    def shared(self, make: Callable[[], T], purpose: str, *parts: object) -> T:
        """Make something once for all the points of a sweep at which `parts` are the same."""
        key, made = f"{purpose}{to_json(parts).decode()}", self._origin.made
        if key not in made:
            made[key] = make()
        found: T = made[key]
        return found

    def resolved(self) -> dict[str, Any]:
        """Return every key with its value in SI units, as a table that loads again."""
        table = self.model_dump(mode="json", exclude_none=True)
        if self.platform.leaves_the_model_to_its_xml:
            del table["platform"]["network_model"]
        return table

    def error(self, key: str, problem: str) -> InputError:
        """Return an error that points at one of the scenario's keys."""
        return InputError(f"{self._origin.label}: {key}: {problem}")

    def warn(self, key: str, problem: str) -> None:
        """Have a warning about a key shown once, and kept in the manifest and the report."""
        self._origin.warnings[f"{key}: {problem}"] = None

    def read(self, key: str, file: str | Path, reader: Reader[T]) -> tuple[T, FileReport]:
        """Read a file once for all the points of a sweep, and note its report.

        `file` is the name that `key` gives, or a path that has already been found.
        """
        path = self.path(key, file) if isinstance(file, str) else file
        value, report = self.shared(lambda: reader(path), reader.__qualname__, str(path))
        self.note(key, report)
        return value, report

    def read_in_run_time(
        self, key: str, file: str | Path, reader: Reader[list[tuple[float, T]]], zeros: Zeros
    ) -> list[tuple[float, T]]:
        """Read a file of (time, value) rows, and count its times from the start of the run."""
        steps, report = self.read(key, file, reader)
        steps = in_run_time(steps, zeros, report)
        self.note(key, report)
        return steps

    def note(self, key: str, report: FileReport) -> None:
        """Keep a file's report for `describe`, and warn of what it says so far."""
        if report not in self._origin.reports:
            self._origin.reports.append(report)
        for clause in report.warnings():
            self.warn(key, f"in {report.path.name}, {clause}")

    def has_file(self, name: str) -> bool:
        return os.path.isfile(self._locate(name))

    def path(self, key: str, name: str) -> Path:
        """Find the file or folder that `key` names."""
        path = self._locate(name)
        if not os.path.exists(path):
            raise self.error(key, f"{path} does not exist. Paths start at the scenario's folder.")
        self._origin.used[name] = path
        return path

    def reads_of(self, name: str, folder: Path | None = None) -> Reads:
        """Return what a named file is known to read. It lies in `folder`, or else where it is."""
        origin = self._origin
        if name not in origin.reads:
            file = absolute(self._locate(name))
            reads = Reads.recorded(folder or file.parent, origin.recorded.get(name, {}))
            if file.suffix == ".py":
                reads.add(with_imported_packages(file, file.parent))
            if name not in origin.recorded and (folder or file.suffix == ".py"):
                for given, listed in self.listed_files().items():
                    reads.add([listed], given)
            origin.reads[name] = reads
        return origin.reads[name]

    def listed_files(self) -> dict[str, Path]:
        """Return each file that `files` stands for, by its path from the scenario."""
        paths = {name: self.path("files", name) for name in self.files}
        return {
            os.path.normpath(name / file.relative_to(path)): file
            for name, path in paths.items()
            for file in (files_in(path) if path.is_dir() else [path])
        }

    def _locate(self, name: str) -> Path:
        return self._origin.elsewhere.get(name) or self._origin.folder / os.path.expanduser(name)
