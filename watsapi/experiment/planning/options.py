"""Apply the options that `simulate` and `validate` share, and plan the runs."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from watsapi.core.contracts.placement import Placement
from watsapi.core.contracts.policy import Policy
from watsapi.errors import InputError
from watsapi.experiment.planning.plan import AnyCase, Plan
from watsapi.experiment.tasks.building import TaskCases
from watsapi.experiment.tasks.cases import TaskPlan
from watsapi.kinds import KINDS
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.loading import ScenarioLike, load, load_tasks
from watsapi.scenario.sweep import MOST_REPETITIONS_FOR_PRECISION

PolicyLike = str | type[Policy] | type[Placement]
# One or several policies, or by name some variants: a policy, or a policy with its parameters.
Policies = PolicyLike | Iterable[PolicyLike] | Mapping[str, Any] | None
Counts = int | str | Iterable[int] | None
Changes = Mapping[str, Any] | None


class RunOptions(TypedDict, total=False):
    """Replacements for the scenario's `[sweep]`, its seed, and any dotted keys in `set`."""

    policy: Policies
    workers: Counts
    repetitions: int | None
    precision: float | None
    seed: int | None
    set: Changes


@contextmanager
def planned(scenario: ScenarioLike, options: RunOptions) -> Iterator[Plan[AnyCase]]:
    """Plan a scenario of any kind."""
    changes, classes = _changes(options)
    with tempfile.TemporaryDirectory(prefix="watsapi-") as scratch:
        yield plan_in(Path(scratch), load(scenario, changes), classes)


def plan_in(scratch: Path, scenario: AnyScenario, classes: Mapping[str, type]) -> Plan[AnyCase]:
    """Plan with its XML files in `scratch`. `classes` are a program's own policies, by label."""
    return Plan(scenario, KINDS[scenario.kind].cases(scratch, classes))


@contextmanager
def planned_tasks(scenario: ScenarioLike, options: RunOptions) -> Iterator[TaskPlan]:
    """Plan a task scenario, and refuse any other."""
    changes, classes = _changes(options)
    with tempfile.TemporaryDirectory(prefix="watsapi-") as scratch:
        yield Plan(load_tasks(scenario, changes), TaskCases(Path(scratch), classes))


def _changes(options: RunOptions) -> tuple[dict[str, Any], dict[str, type]]:
    """Return the scenario keys that the options replace, and the classes among the policies."""
    chosen, variants = options.get("policy") or [], list[dict[str, Any]]()
    if isinstance(chosen, Mapping):
        pairs: list[tuple[Any, Any]] = [
            v if isinstance(v, tuple) and len(v) == 2 else (v, {}) for v in chosen.values()
        ]
        variants = [
            {"name": name, "policy": _label(policy), "params": params}
            for name, (policy, params) in zip(chosen, pairs, strict=True)
        ]
        chosen = [policy for policy, _ in pairs]
    policies = _by_label(chosen)
    given = {
        "variants": variants or None,
        "sweep.policy": [variant["name"] for variant in variants] or list(policies) or None,
        "sweep.workers": options.get("workers"),
        "sweep.repetitions": options.get("repetitions"),
        "sweep.precision": options.get("precision"),
        "seed": options.get("seed"),
    }
    if given["sweep.precision"] and not given["sweep.repetitions"]:
        given["sweep.repetitions"] = MOST_REPETITIONS_FOR_PRECISION
    changes = {**(options.get("set") or {}), **{k: v for k, v in given.items() if v is not None}}
    return changes, {label: cls for label, cls in policies.items() if isinstance(cls, type)}


def _by_label(given: PolicyLike | Iterable[PolicyLike]) -> dict[str, PolicyLike]:
    policies: dict[str, PolicyLike] = {}
    for policy in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if policies.setdefault(label := _label(policy), policy) != policy:
            raise InputError(f"policy: two classes are named {label}. Rename one.")
    return policies


def _label(policy: object) -> str:
    if isinstance(policy, type) and issubclass(policy, Policy | Placement):
        return policy.__name__
    if not isinstance(policy, str):
        raise InputError(
            f"policy: {policy!r:.80} should be a name, file.py:Class, or a class. To give it "
            'parameters, write {"name": (Class, {"parameter": 1})}.'
        )
    return policy
