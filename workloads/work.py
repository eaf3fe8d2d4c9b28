"""What a real node runs for each task, and the files that it needs for that."""

import ast
import filecmp
import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from watsapi.errors import InputError, suggestion
from watsapi.inputs.reads import Reads, absolute, files_in
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.fog import FogScenario
from watsapi.scenario.schema import Scenario
from watsapi.workloads.kernels.loading import BUNDLED


@dataclass(frozen=True)
class Work:
    """A kernel, with the files that it needs.

    `kernel` is the description that `load_kernel` takes. `listed` has the files that the scenario
    names, by their paths in a node's working folder. `reads` has what a user's kernel imports and
    opens, which keeps its place relative to the kernel's file. `by_kind` has the work of those
    kinds and tasks that have their own.
    """

    kernel: dict[str, Any]
    listed: dict[str, Path]
    reads: Reads | None = None
    by_kind: dict[str, "Work"] = field(default_factory=dict)

    def on_node(self) -> tuple[dict[str, Any], dict[str, Path]]:
        """Return the kernel as a node loads it, and all the files to push for that.

        Raise `InputError` if two different files would have the same name there.
        """
        kernel, files = self._own_on_node()
        if not self.by_kind:
            return kernel, files
        kinds = {}
        for kind, work in self.by_kind.items():
            kinds[kind], more = work.on_node()
            files = _joined(files, more)
        copies = {
            k: v for own in (kernel, *kinds.values()) for k, v in own.get("copies", {}).items()
        }
        kinds = {kind: own | {"copies": copies} for kind, own in kinds.items()}
        return {"kinds": kinds, "default": kernel}, files

    def _own_on_node(self) -> tuple[dict[str, Any], dict[str, Path]]:
        if not (reads := self.reads):
            return self.kernel, self.listed

        def place(path: Path) -> str:
            inside = path.is_relative_to(reads.folder)
            return reads.relative(path) if inside else f"elsewhere{path}"

        moved = {
            given: place(file)
            for file in reads.inputs
            for given in [reads.relative(file), *reads.files[file]]
            if given != place(file)
        }
        kernel = self.kernel | {"roots": sorted(map(place, reads.roots)), "copies": moved}
        return kernel, {place(file): file for file in reads.inputs} | self.listed


def work_of(scenario: Scenario) -> Work:
    workload = scenario.workload
    paths = [_listed(scenario, name) for name in workload.files]
    work = partial(_work, scenario, paths)
    by_kind = {k: work(f"workload.kernels.{k}", own, None) for k, own in workload.kernels.items()}
    by_kind |= {k: work("workload.commands", "", own) for k, own in workload.commands.items()}
    return replace(work("workload.kernel", workload.kernel, workload.command), by_kind=by_kind)


def modules_work(scenario: FogScenario) -> Work:
    """Return the work of a fog. A module's own kernel is listed as `application/module`."""
    by_kind = {
        f"{application.name}/{module.name}": _work(
            scenario,
            [],
            f"applications.{application.name}.modules.{module.name}.kernel",
            module.kernel,
            None,
        )
        for application in scenario.applications
        for module in application.modules
        if module.kernel != "spin"
    }
    return Work({"name": "spin"}, {}, by_kind=by_kind)


def _joined(files: dict[str, Path], more: dict[str, Path]) -> dict[str, Path]:
    """Return the files of two kernels, which share one working folder on a node."""
    for name, path in more.items():
        if (other := files.get(name, path)) != path and not filecmp.cmp(other, path, shallow=False):
            raise InputError(
                f"{other} and {path} would both be {name} on a node, where all kernels share one "
                "folder. Rename one."
            )
    return files | more


def _work(
    scenario: AnyScenario, paths: list[Path], key: str, given: str, command: str | list[str] | None
) -> Work:
    kernel: dict[str, Any] = {"name": given}
    reads = None
    if command:
        kernel = {"command": command}
    elif ":" in given:
        name, _, function = given.rpartition(":")
        file = absolute(scenario.path(key, name))
        _check_kernel(scenario, key, file, function)
        paths, reads = [*paths, file], scenario.reads_of(name)
        kernel = {"file": file.name, "function": function}
    elif given not in BUNDLED:
        hint = f"{suggestion(given, BUNDLED)} Give your own as file.py:function."
        raise scenario.error(key, f"there is no kernel {given!r}. {hint}")
    files: dict[str, Path] = {}
    for path in paths:
        for file in files_in(path) if path.is_dir() else [path]:
            name = str(file.relative_to(path.parent))
            if not (file.is_file() and os.access(file, os.R_OK)):
                raise scenario.error("workload.files", f"{file} cannot be read. Mend that.")
            if files.setdefault(name, file) != file:
                raise scenario.error("workload.files", f"two are named {name}. Rename one.")
    return Work(kernel, files, reads)


def _listed(scenario: Scenario, name: str) -> Path:
    path = absolute(scenario.path("workload.files", name))
    if scenario.origin.folder.resolve().is_relative_to(path.resolve()):
        raise scenario.error(
            "workload.files",
            f"{name!r} holds the scenario itself. List the files and folders that the work needs.",
        )
    return path


def _check_kernel(scenario: AnyScenario, key: str, file: Path, function: str) -> None:
    """Look for the function without running the file, whose imports may be on the nodes only."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise scenario.error(key, f"{file}: {error.strerror}. Mend that.") from None
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # The nodes' Python may be newer than ours, so it has the last word.
    nodes = list(ast.walk(tree))
    functions = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    others = {node.id for node in nodes if isinstance(node, ast.Name)}
    others |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    if not {function, "*"} & {*functions, *others}:
        hint = suggestion(function, functions)
        raise scenario.error(key, f"{file.name} has no function {function!r}. {hint}")
