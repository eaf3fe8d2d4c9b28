"""Open a scenario by path, by bundled name or from its results, and change its keys."""

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from watsapi.errors import InputError, suggestion
from watsapi.kinds import KINDS
from watsapi.results.layout import MANIFEST
from watsapi.results.reading import read_manifest
from watsapi.scenario.base import FORMAT, AnyScenario, Origin
from watsapi.scenario.frames import FRAME_FILES, file_of
from watsapi.scenario.saving import is_calibration
from watsapi.scenario.schema import Scenario
from watsapi.scenario.sections import MistakeError, parse, read_toml
from watsapi.scenario.sweep import without
from watsapi.scenario.workflows import tasks_of_graph

ScenarioLike = AnyScenario | Mapping[str, Any] | str | os.PathLike[str]
S = TypeVar("S", bound=AnyScenario)

_BUNDLED = Path(__file__).parents[1] / "bundled"


def bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}


def bundled_applications() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("applications/*.toml"))}


def find(name: str | os.PathLike[str]) -> Path:
    """Return the file of a scenario given by path or by bundled name."""
    path, bundled = Path(name), bundled_scenarios()
    if path.is_file():
        return path
    if str(name) in bundled:
        return bundled[str(name)]
    raise InputError(
        f"{name}: is neither a scenario file nor a bundled scenario. "
        + suggestion(str(name), [*bundled, *map(str, path.parent.glob("*.toml"))])
    )


def load(scenario: ScenarioLike, set: Mapping[str, Any] | None = None) -> AnyScenario:
    """Check a file, a bundled name or a dict. `set` replaces keys, as in {"workload.count": 20}."""
    return load_from(_open(scenario, set or {}), set)


def load_from(origin: Origin, changes: Mapping[str, Any] | None = None) -> AnyScenario:
    return revise(_kind(origin), origin, changes or {})


def load_tasks(scenario: ScenarioLike, set: Mapping[str, Any] | None = None) -> Scenario:
    """Load a scenario for a use that only task scenarios have."""
    origin = _open(scenario, set or {})
    if _kind(origin) is not Scenario:
        raise InputError(
            f"{origin.label}: is a fog scenario, and this needs one with tasks. Name another."
        )
    return revise(Scenario, origin, set or {})


def _open(scenario: ScenarioLike, changes: Mapping[str, Any]) -> Origin:
    if isinstance(scenario, AnyScenario):
        origin = scenario.origin
    elif isinstance(scenario, Mapping):
        table = {"name": "scenario"} | _plain(scenario)
        origin = Origin(str(table["name"]), table, Path.cwd())
    elif not isinstance(scenario, str | os.PathLike):
        raise InputError(
            f"scenario: give a file, a bundled name or a dict, and not {scenario!r:.60}."
        )
    elif (Path(scenario) / MANIFEST).is_file():
        origin = origin_in(Path(scenario), read_manifest(Path(scenario)))
    else:
        path = find(scenario)
        table = {"name": path.stem} | _plain(read_toml(path, FORMAT))
        origin = Origin(
            os.fspath(scenario), table, path.absolute().parent, is_calibrated=is_calibration(path)
        )
    here = _files_here(changes, origin.folder)
    recorded = {name: entry for name, entry in origin.recorded.items() if name not in here}
    return Origin(
        origin.label,
        origin.table,
        origin.folder,
        {**FRAME_FILES, **origin.elsewhere, **here},
        recorded,
        origin.is_calibrated,
    )


def origin_in(folder: Path, manifest: Mapping[str, Any]) -> Origin:
    """Return the scenario that a results folder records, with the copies there as its files."""
    try:
        files, here = manifest["files"], folder.absolute()
        copies = {name: here / file["copy"] for name, file in files.items()}
        return Origin(
            str(folder), dict(manifest["scenario"]), here, copies, files, "calibrated" in manifest
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(f"{folder / MANIFEST}: is damaged. Restore it.") from None


def _kind(origin: Origin) -> type[AnyScenario]:
    kind = str(origin.table.get("kind", "tasks"))
    if kind not in KINDS:
        raise InputError(f"{origin.label}: kind: there is no {kind!r}. {suggestion(kind, KINDS)}")
    return KINDS[kind].schema


def revise(kind: type[S], origin: Origin, changes: Mapping[str, Any]) -> S:
    """Return the scenario with some keys replaced. Those keys are no longer swept."""
    table = dict(origin.table)
    if isinstance(sweep := table.setdefault("sweep", {}), dict):
        table["sweep"] = without(sweep, changes)
    _share_workload(table)
    for key, value in changes.items():
        _add_bundled_applications(table)
        path = key.split(".", 1 if key.startswith("sweep.") else -1)
        if (
            path[0] in ("scheduler", "workload")
            and table.get(f"{path[0]}s")
            and path != ["workload"]
        ):
            path[0] += "s"
        if path[0] in table:
            table[path[0]] = deepcopy(table[path[0]])
        _put(table, path, _plain(value), f"{origin.label}: {key}")
    _add_bundled_applications(table)
    _share_workload(table)
    scenario = parse(kind, table, origin.label)
    scenario._origin = replace(origin, table=table)
    try:
        scenario.complete()
    except MistakeError as error:
        raise scenario.error(error.key, str(error)) from None
    return scenario


def _share_workload(table: dict[str, Any]) -> None:
    """Give each of `[[workloads]]` the keys of `[workload]` that it does not have itself.

    That holds for the keys of their `container` too.
    """
    shared, tables = table.get("workload"), table.get("workloads")
    if isinstance(shared, dict) and tables and isinstance(tables, list):
        table["workloads"] = [
            _joined(deepcopy(shared), own) if isinstance(own, dict) else own for own in tables
        ]
        del table["workload"]


def _joined(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    joined = shared | own
    if all(isinstance(table.get("container"), dict) for table in (shared, own)):
        joined["container"] = shared["container"] | own["container"]
    return joined


def _add_bundled_applications(table: dict[str, Any]) -> None:
    """Add the bundled applications that users name, so that their keys can be set too."""
    users, own = table.get("users"), table.get("applications", [])
    if not (isinstance(users, list) and isinstance(own, list)):
        return
    named = [entry.get("application") for entry in users if isinstance(entry, dict)]
    defined = [entry.get("name") for entry in own if isinstance(entry, dict)]
    for name, path in bundled_applications().items():
        if name in named and name not in defined:
            table["applications"] = own = [*own, read_toml(path, FORMAT)]


def _put(table: Any, path: list[str], value: Any, place: str) -> None:
    """Set a nested key. A list's entry goes by position or name; with neither, all are set."""
    head, *rest = path
    if isinstance(table, dict) and rest:
        _put(table.setdefault(head, {}), rest, value, place)
    elif isinstance(table, dict):
        table[head] = value
    elif not isinstance(table, list) or not all(isinstance(entry, dict) for entry in table):
        raise InputError(f"{place}: there is no table that could hold {head!r}. Shorten the key.")
    elif rest and (named := [entry for entry in table if entry.get("name") == head]):
        _put(named[0], rest, value, place)
    elif rest and head.isdecimal():
        if int(head) >= len(table):
            raise InputError(f"{place}: entries are numbered from 0 to {len(table) - 1}.")
        _put(table[int(head)], rest, value, place)
    else:
        for entry in table:
            _put(entry, path, deepcopy(value), place)


def _plain(value: Any) -> Any:
    """Turn paths, dates, graphs, DataFrames and arrays into the plain values of a scenario."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if hasattr(value, "to_parquet"):
        return file_of(value)
    if hasattr(value, "is_directed"):
        if not value.is_directed() or value.is_multigraph():
            raise InputError("workload.workflow: a workflow's edges go one way. Give a DiGraph.")
        return _plain(tasks_of_graph(value))
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.tolist() if hasattr(value, "tolist") else value


def _files_here(changes: Mapping[str, Any], beside: Path) -> dict[str, Path]:
    """Let a path that a caller gives start at the working folder, not at the scenario's.

    In a whole table, a file that lies `beside` the scenario comes first.
    """
    found = {}
    for text, in_table in (pair for value in changes.values() for pair in _texts(_plain(value))):
        for name in text, text.rpartition(":")[0]:
            if name and os.path.exists(name) and not (in_table and (beside / name).exists()):
                found[name] = Path(name).absolute()
    return found


def _texts(value: Any, in_table: bool = False) -> Iterator[tuple[str, bool]]:
    if isinstance(value, str):
        yield value, in_table
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, in_table)
    elif isinstance(value, dict):
        yield from _texts([*value.values()], in_table=True)
