"""Apply the options that `simulate` and `validate` share, and plan the runs."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from watsapi.core.policy import Policy
from watsapi.errors import InputError, suggestion
from watsapi.experiment.plan import Plan
from watsapi.scenario.loading import ScenarioLike, load

PolicyLike = str | type[Policy]


class RunOptions(TypedDict, total=False):
    """Replacements for the scenario's `[sweep]`, its seed, and any dotted keys in `set`."""

    policy: PolicyLike | Iterable[PolicyLike] | None
    workers: int | str | Iterable[int] | None
    repetitions: int | None
    seed: int | None
    set: Mapping[str, Any] | None


@contextmanager
def planned(scenario: ScenarioLike, options: RunOptions) -> Iterator[Plan]:
    known = RunOptions.__annotations__
    for name in options.keys() - known.keys():
        raise TypeError(f"There is no option {name!r}. {suggestion(name, known)}")
    policies = _by_label(options.get("policy") or [])
    given = {
        "sweep.policy": list(policies) or None,
        "sweep.workers": options.get("workers"),
        "sweep.repetitions": options.get("repetitions"),
        "seed": options.get("seed"),
    }
    changes = {**(options.get("set") or {}), **{k: v for k, v in given.items() if v is not None}}
    classes = {label: cls for label, cls in policies.items() if isinstance(cls, type)}
    with tempfile.TemporaryDirectory(prefix="watsapi-") as scratch:
        yield Plan(load(scenario, changes), Path(scratch), classes)


def _by_label(given: PolicyLike | Iterable[PolicyLike]) -> dict[str, PolicyLike]:
    policies: dict[str, PolicyLike] = {}
    for policy in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(policy, str):
            label = policy
        elif isinstance(policy, type) and issubclass(policy, Policy):
            label = policy.__name__
        else:
            raise InputError(f"policy: {policy!r} should be a name, file.py:Class, or a class.")
        if policies.setdefault(label, policy) != policy:
            raise InputError(f"policy: two classes are named {label}. Rename one.")
    return policies
