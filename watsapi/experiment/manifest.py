"""Describe an experiment fully enough to recognise it, and to make it again."""

import hashlib
import inspect
import platform
import uuid
from pathlib import Path
from typing import Any

import watsapi
from watsapi.experiment.plan import AnyCase, Plan
from watsapi.experiment.policies import FoundPolicy
from watsapi.results.layout import FILES, FOLDERS, FORMAT
from watsapi.workloads.sources import with_imported_neighbours


def describe(
    plan: Plan[AnyCase], source: str, **more: Any
) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the manifest, and the files to copy beside it by the names they get there."""
    files = {}
    copies: dict[str, Path] = {}
    named = {n: p for c in plan.cases for n, p in (c.scenario.xml_files() | dict(c.files)).items()}
    policies = {p.label: p for case in plan.cases for p in case.policies}.values()
    named |= {p.label: p.file for p in policies if p.file and p.weights}
    trained = [f"{p.label} was {p.weights.about['trained']}." for p in policies if p.weights]
    for label, file in ((p.label, p.file) for p in policies if p.file and not p.weights):
        folder = Path(label.rpartition(":")[0]).parent
        named |= {str(folder / path.name): path for path in with_imported_neighbours(file)}
    for name, path in named.items():
        copy = path.name
        while copy in (*copies, *FILES, *FOLDERS):
            copy = f"other-{copy}"
        copies[copy] = path
        files[name] = {"copy": copy, "sha256": _digest([path])}
    inputs = dict.fromkeys(file for case in plan.cases for file in case.inputs)
    manifest = {
        "format": FORMAT,
        "source": source,
        "scenario": plan.scenario.model_dump(mode="json", exclude_none=True),
        "swept": list(plan.scenario.sweep.keys),
        "judged_by": list(dict.fromkeys(name for case in plan.cases for name in case.judged_by)),
        "seeds": plan.seeds,
        "files": files,
        "inputs_sha256": _digest(list(inputs)) if inputs else None,
        "classes": {p.label: _code(p) for p in policies if not p.file and not p.is_bundled},
        "versions": {
            "watsapi": watsapi.__version__,
            "python": platform.python_version(),
            "simgrid": more.pop("simgrid", None),
        },
        "notes": [*more.pop("notes", []), *trained],
    }
    return manifest | more, copies


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _code(policy: FoundPolicy) -> str:
    """Return a class's source. Without one, no later run can be known to use the same class."""
    try:
        return inspect.getsource(policy.cls)
    except (OSError, TypeError):
        return f"# No source: {uuid.uuid4()}"
