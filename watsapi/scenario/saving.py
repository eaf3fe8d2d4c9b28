"""Write a scenario to a file in another folder, from where its own files are still found."""

import os
import re
from pathlib import Path
from typing import Any

import tomli_w

from watsapi.core.units import is_quantity
from watsapi.files import replacing
from watsapi.scenario.base import FORMAT, AnyScenario

CALIBRATED = "Calibrated by Watsapi"

_PATH_KEYS = {"file", "template", "trace", "inputs", "files", "workflow", "runtimes"}
_PATH_KEYS |= {"idle_curve", "busy_curve", "background", "connections", "positions", "rate_profile"}
_PATH_KEYS |= {"rate_trace", "functions", "calls"}
_FILES_OR_NUMBERS = {"carbon", "electricity_price", "solar"}
_INDENT = "\n    "
_CODE_KEYS = {"policy", "kernel", "model"}


def relocated(scenario: AnyScenario, folder: Path) -> str:
    """Return the scenario's TOML as it should be in `folder`, with its units as they were typed."""

    def moved(name: str) -> str:
        found = scenario.path("file", name).absolute()
        return os.path.relpath(found.parent.resolve() / found.name, folder.resolve())

    def rewritten(key: str, value: Any) -> Any:
        is_of_names = key in ("parents", "runtimes") and isinstance(value, dict)
        if is_of_names or key in ("params", "commands", "columns", "calibration"):
            return _whole(scenario, value) if key == "parents" else value
        if key == "kernels":
            return {kind: rewritten("kernel", kernel) for kind, kernel in value.items()}
        if isinstance(value, dict):
            return {
                k: rewritten(k.rpartition(".")[2], v) for k, v in value.items() if v is not None
            }
        if isinstance(value, list):
            return [rewritten(key, item) for item in value]
        if key == "policy" and scenario.has_file(value):
            return moved(value)
        if key in _CODE_KEYS and isinstance(value, str) and ":" in value:
            file, _, name = value.rpartition(":")
            return f"{moved(file)}:{name}"
        if isinstance(value, str) and key in _FILES_OR_NUMBERS and not is_quantity(value):
            return moved(value)
        return moved(value) if key in _PATH_KEYS and isinstance(value, str) else value

    table = {"format": FORMAT} | rewritten("", scenario.origin.table)
    last = {"calibration": table.pop("calibration")} if "calibration" in table else {}
    # The calibration has many short lists, which each get one line.
    lists = re.compile(r"\[\n(.*?),\n\]", re.DOTALL)
    tail = lists.sub(lambda own: f"[{own[1].replace(_INDENT, ' ').strip()}]", tomli_w.dumps(last))
    return "\n".join(filter(None, [tomli_w.dumps(table), tail]))


def _whole(scenario: AnyScenario, parents: dict[str, Any]) -> dict[str, Any]:
    if None in parents.values():
        problem = "a task has edges with a size and without, which a file cannot say."
        raise scenario.error("workload.workflow", f"{problem} Give each edge a size.")
    return parents


def is_calibration(path: Path) -> bool:
    return os.path.isfile(path) and path.read_bytes().startswith(f"# {CALIBRATED}".encode())


def write_toml(text: str, path: Path, heading: str) -> None:
    comment = "".join(f"# {line}\n" for line in heading.splitlines())
    with replacing(path) as draft:
        draft.write_text(f"{comment}\n{text}", encoding="utf-8")
