"""Apply the options that `simulate` and `validate` share, and plan the runs."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from watsapi.core.placement import Placement
from watsapi.core.policy import Policy
from watsapi.errors import InputError, suggestion
from watsapi.experiment.planning.plan import AnyCase, Plan
from watsapi.experiment.tasks.cases import TaskCases, TaskPlan
from watsapi.kinds import KINDS
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.loading import ScenarioLike, load, load_tasks
from watsapi.scenario.sweep import MOST_REPETITIONS_FOR_PRECISION

PolicyLike = str | type[Policy] | type[Placement]


class RunOptions(TypedDict, total=False):
    """Replacements for the scenario's `[sweep]`, its seed, and any dotted keys in `set`."""

    policy: PolicyLike | Iterable[PolicyLike] | None
    workers: int | str | Iterable[int] | None
    repetitions: int | None
    precision: float | None
    seed: int | None
    set: Mapping[str, Any] | None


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
    known = RunOptions.__annotations__
    for name in options.keys() - known.keys():
        raise TypeError(f"There is no option {name!r}. {suggestion(name, known)}")
    policies = _by_label(options.get("policy") or [])
    given = {
        "sweep.policy": list(policies) or None,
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
        if isinstance(policy, str):
            label = policy
        elif isinstance(policy, type) and issubclass(policy, Policy | Placement):
            label = policy.__name__
        else:
            raise InputError(f"policy: {policy!r} should be a name, file.py:Class, or a class.")
        if policies.setdefault(label, policy) != policy:
            raise InputError(f"policy: two classes are named {label}. Rename one.")
    return policies
