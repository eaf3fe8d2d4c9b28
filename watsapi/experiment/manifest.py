"""Describe an experiment fully enough to recognise it, and to make it again."""

import hashlib
import inspect
import platform
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import watsapi
from watsapi.experiment.plan import Plan
from watsapi.experiment.policies import FoundPolicy
from watsapi.policies import BUNDLED
from watsapi.results.layout import FOLDERS, FORMAT, MANIFEST, RUNS
from watsapi.scenario.schema import Scenario
from watsapi.workloads.sources import with_imported_neighbours


def describe(plan: Plan, source: str, **more: Any) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the manifest, and the files to copy beside it by the names they get there."""
    files = {}
    copies: dict[str, Path] = {}
    named = dict(pair for case in plan.cases for pair in _named_files(case.scenario))
    policies = plan.policies.found.values()
    for label, file in ((p.label, p.file) for p in policies if p.file):
        folder = Path(label.rpartition(":")[0]).parent
        named |= {str(folder / path.name): path for path in with_imported_neighbours(file)}
    named |= {name: path for case in plan.cases for name, path in case.source.work.files.items()}
    named |= {n: path for case in plan.cases for n, path in case.platform.device_files.items()}
    for name, path in named.items():
        copy = path.name
        while copy in (*copies, MANIFEST, RUNS, *FOLDERS):
            copy = f"other-{copy}"
        copies[copy] = path
        files[name] = {"copy": copy, "sha256": _digest([path])}
    inputs = dict.fromkeys(file for case in plan.cases for file in case.source.payloads.files)
    manifest = {
        "format": FORMAT,
        "source": source,
        "scenario": plan.scenario.model_dump(mode="json", exclude_none=True),
        "swept": list(plan.scenario.sweep.keys),
        "judged_by": ["completion_rate"] if any(c.deployment.devices for c in plan.cases) else [],
        "seeds": plan.seeds,
        "files": files,
        "inputs_sha256": _digest(list(inputs)) if inputs else None,
        "classes": {p.label: _code(p) for p in policies if not p.file and p.label not in BUNDLED},
        "versions": {
            "watsapi": watsapi.__version__,
            "python": platform.python_version(),
            "simgrid": more.pop("simgrid", None),
        },
        "notes": [],
    }
    return manifest | more, copies


def _named_files(scenario: Scenario) -> Iterator[tuple[str, Path]]:
    names = {
        "platform.file": scenario.platform.file,
        "platform.template": scenario.platform.template,
        "deployment.template": scenario.deployment.template,
        "workload.trace": scenario.workload.trace,
    }
    return ((name, scenario.path(key, name)) for key, name in names.items() if name)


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
