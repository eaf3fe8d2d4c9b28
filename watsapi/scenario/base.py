"""What every kind of scenario has."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr

from watsapi.errors import InputError
from watsapi.scenario.platform import DeploymentOptions, PlatformOptions
from watsapi.scenario.sections import Name, Section
from watsapi.scenario.sweep import Sweep
from watsapi.scenario.wireless import Mobility

FORMAT = 1


@dataclass(frozen=True)
class Origin:
    """Where a scenario came from: what to call it, its raw table, and where its files lie.

    `used` fills with the files and folders that have been looked up, by their given names.
    `warnings` fills with what its user should know before trusting the results.
    """

    label: str
    table: dict[str, Any]
    folder: Path
    elsewhere: Mapping[str, Path] = field(default_factory=dict)
    used: dict[str, Path] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)


class AnyScenario(Section):
    """A checked scenario, in SI units. `load` makes one."""

    format: int = Field(FORMAT, ge=1)
    kind: str
    name: Name
    description: str = ""
    seed: int = Field(1, ge=0, lt=2**63)
    platform: PlatformOptions = PlatformOptions()
    deployment: DeploymentOptions = DeploymentOptions()
    mobility: Mobility | None = None
    sweep: Sweep = Sweep()

    _origin: Origin = PrivateAttr()

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def has_own_xml(self) -> bool:
        return bool(self.platform.file or self.platform.template or self.deployment.template)

    def resolved(self) -> dict[str, Any]:
        """Return every key with its value in SI units, as a table that loads again."""
        return self.model_dump(mode="json", exclude_none=True)

    def error(self, key: str, problem: str) -> InputError:
        """Return an error that points at one of the scenario's keys."""
        return InputError(f"{self._origin.label}: {key}: {problem}")

    def warn(self, key: str, problem: str) -> None:
        """Have a warning about a key shown once, and kept in the manifest and the report."""
        self._origin.warnings[f"{key}: {problem}"] = None

    def has_file(self, name: str) -> bool:
        return os.path.isfile(self._locate(name))

    def path(self, key: str, name: str) -> Path:
        """Find the file or folder that `key` names."""
        path = self._locate(name)
        if not os.path.exists(path):
            raise self.error(key, f"{path} does not exist. Paths start at the scenario's folder.")
        self._origin.used[name] = path
        return path

    def _locate(self, name: str) -> Path:
        return self._origin.elsewhere.get(name) or self._origin.folder / os.path.expanduser(name)
