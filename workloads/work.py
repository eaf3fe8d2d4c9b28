"""What a real node runs for each task, and the files that it needs for that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from watsapi.scenario.schema import Scenario
from watsapi.workloads.sources import with_imported_neighbours


@dataclass(frozen=True)
class Work:
    """`kernel` is for `load_kernel`. `files` go by their paths in the node's working folder."""

    kernel: dict[str, Any]
    files: dict[str, Path]


def work_of(scenario: Scenario) -> Work:
    workload = scenario.workload
    paths = [scenario.path("workload.files", name) for name in workload.files]
    kernel: dict[str, Any] = {"name": workload.kernel}
    if workload.command:
        kernel = {"command": workload.command}
    elif workload.is_own_work:
        name, _, function = workload.kernel.rpartition(":")
        file = scenario.path("workload.kernel", name)
        paths += with_imported_neighbours(file)
        kernel = {"file": file.name, "function": function}
    files: dict[str, Path] = {}
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            name = str(file.relative_to(path.parent))
            if files.setdefault(name, file) != file:
                raise scenario.error("workload.files", f"two are named {name}. Rename one.")
    return Work(kernel, files)
