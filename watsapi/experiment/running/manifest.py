"""Describe an experiment fully enough to recognise it, and to make it again."""

import inspect
import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import watsapi
from watsapi.errors import InputError
from watsapi.experiment.description import description_of
from watsapi.experiment.planning.plan import AnyCase, Plan
from watsapi.experiment.planning.twins import ignored_keys
from watsapi.inputs.bundle import pack
from watsapi.inputs.reads import Reads, absolute, fingerprint
from watsapi.results.layout import FORMAT
from watsapi.results.leaves import differing, leaves
from watsapi.scenario.base import Origin
from watsapi.scenario.loading import load_from, origin_in

Manifest = dict[str, Any]


def describe(
    plan: Plan[AnyCase], source: str, about: Mapping[str, Any]
) -> tuple[Manifest, dict[str, Path]]:
    """Return the manifest, and the files to copy beside it by the names they get there."""
    origin, more = plan.scenario.origin, dict(about)
    plan.scenario.listed_files()  # This notes them as used, so that they are packed.
    bundle = pack(origin.used, origin.reads)
    policies = plan.policies
    trained = [f"{p.label} was {p.weights.about['trained']}." for p in policies if p.weights]
    described = {k: v for k, v in description_of(plan).to_dict().items() if k != "warnings"}
    manifest = {
        "format": FORMAT,
        "source": source,
        "scenario": plan.scenario.resolved(),
        "swept": list(plan.scenario.sweep.keys),
        "swept_as": plan.scenario.shared(partial(_swept_as, plan), "swept as", id(plan)),
        "judged_by": list(dict.fromkeys(name for case in plan.cases for name in case.judged_by)),
        "ignored": {
            run.policy_label: ignored_keys(run.case) for run in islice(plan, len(plan.cases))
        },
        "seeds": plan.seeds,
        "description": described,
        "files": bundle.index,
        "copies": sorted(bundle.copies),
        "classes": {p.name: _source(p.cls) for p in policies if p.code and p.code.name == p.name},
        "versions": {
            "watsapi": watsapi.__version__,
            "python": platform.python_version(),
            "simgrid": more.pop("simgrid", None),
        },
        "notes": [*more.pop("notes", []), *trained, *plan.notes, *plan.warnings],
    }
    return manifest | ({"calibrated": True} if origin.is_calibrated else {}) | more, bundle.copies


def _swept_as(plan: Plan[AnyCase]) -> dict[str, dict[str, list[Any]]]:
    """Return, for each swept key, the resolved keys that it changes, with a value for each step."""
    found = {}
    for key, values in plan.scenario.sweep.keys.items():
        firsts = {repr(case.swept[key]): case.scenario for case in reversed(plan.cases)}
        table = key.partition(".")[0]
        own = (
            firsts[repr(v)].model_dump(mode="json", include={table, f"{table}s"}) for v in values
        )
        found[key] = differing([dict(leaves(resolved)) for resolved in own])
    return found


def check_it_carries_on(folder: Path, old: Manifest, new: Manifest, origin: Origin) -> None:
    """Refuse to add to another experiment's runs, and take over what those runs have read."""
    before, now = _identity(old, load_from(origin_in(folder, old)).resolved()), _identity(new)
    if new["seeds"][: len(before["seeds"])] == before["seeds"]:  # More repetitions do carry it on.
        before["sweep"]["repetitions"] = len(new["seeds"])
    del before["seeds"], now["seeds"]
    differences = [key for key in before | now if before.get(key) != now.get(key)]
    edited = [
        name
        for name, entry in old["files"].items()
        if new["files"].get(name, entry)["sha256"] != entry["sha256"]
    ]
    for name, source in old.get("classes", {}).items():
        if name not in old["files"] and source != new["classes"].get(name):
            edited.append(name)
    for name in old["files"].keys() & origin.reads.keys():
        edited += _take_over(origin.reads[name], old["files"][name])
    if edited:
        differences.append(f"files ({', '.join(list(dict.fromkeys(edited))[:5])})")
    if differences:
        raise InputError(
            f"{folder}: holds another experiment, which differs in {', '.join(differences)}. "
            "Choose another --out, or replace it with --overwrite."
        )


def _identity(manifest: Manifest, scenario: Manifest | None = None) -> Manifest:
    """Return what tells a manifest's experiment from others.

    `scenario` replaces the manifest's own. It lets an earlier release's scenario be compared as
    this release reads it, with the defaults of the newer keys.
    """
    kept = {key: manifest.get(key) for key in ("source", "testbed", "seeds")}
    found: Manifest = json.loads(json.dumps(kept | (scenario or manifest["scenario"])))
    found["sweep"].pop("precision", None)
    found["platform"].setdefault("network_model", "CM02")
    return found


def _take_over(reads: Reads, entry: Manifest) -> list[str]:
    """Add the files that earlier runs read, where they now are. Return those that have changed."""
    edited, redirections = [], reads.redirections
    reads.roots |= {absolute(reads.folder / root) for root in entry.get("roots", [])}
    for name, read in entry.get("reads", {}).items():
        asked = [redirections.get(given, given) for given in read["opened_as"]]
        from_here = [given for given in asked if given[0] != "/"]
        places = map(absolute, [*from_here, reads.folder / name, *asked])
        file = next(filter(Path.is_file, places), None)
        if file and fingerprint([file]) == read["sha256"]:
            reads.add([file], *read["opened_as"])
        else:
            edited.append(name)
    return edited


def _source(cls: type) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(cls)
    return ""
