"""Describe an experiment fully enough to recognise it, and to make it again."""

import inspect
import platform
import uuid
from pathlib import Path
from typing import Any

import watsapi
from watsapi.experiment.luggage import pack
from watsapi.experiment.plan import AnyCase, Plan
from watsapi.experiment.policies import FoundPolicy
from watsapi.results.layout import FORMAT


def describe(
    plan: Plan[AnyCase], source: str, **more: Any
) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the manifest, and the files to copy beside it by the names they get there."""
    luggage = pack(plan.scenario.origin.used)
    policies = {p.label: p for case in plan.cases for p in case.policies}.values()
    trained = [f"{p.label} was {p.weights.about['trained']}." for p in policies if p.weights]
    manifest = {
        "format": FORMAT,
        "source": source,
        "scenario": plan.scenario.resolved(),
        "swept": list(plan.scenario.sweep.keys),
        "judged_by": list(dict.fromkeys(name for case in plan.cases for name in case.judged_by)),
        "seeds": plan.seeds,
        "files": luggage.index,
        "copies": sorted(luggage.copies),
        "classes": {p.label: _code(p) for p in policies if not p.file and not p.is_bundled},
        "versions": {
            "watsapi": watsapi.__version__,
            "python": platform.python_version(),
            "simgrid": more.pop("simgrid", None),
        },
        "notes": [*more.pop("notes", []), *trained, *plan.notes, *plan.warnings],
    }
    return manifest | more, luggage.copies


def _code(policy: FoundPolicy) -> str:
    """Return a class's source. Without one, no later run can be known to use the same class."""
    try:
        return inspect.getsource(policy.cls)
    except (OSError, TypeError):
        return f"# No source: {uuid.uuid4()}"
