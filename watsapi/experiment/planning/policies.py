"""Find a policy from its name, its `file.py:Class`, or its class."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from watsapi.core.contracts.decider import Trait, overrides
from watsapi.core.contracts.placement import Placement
from watsapi.core.contracts.planning import Planner
from watsapi.core.contracts.policy import Policy
from watsapi.errors import suggestion
from watsapi.experiment.planning.user_code import UserCode, export_class, load_code
from watsapi.policies import BUNDLED
from watsapi.policies.placement import PLACEMENTS
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.sweep import Variant
from watsapi.trained.learner import Learner
from watsapi.trained.policy import Trained
from watsapi.trained.weights import Weights, read_weights
from watsapi.usercode.tracebacks import user_traceback


@dataclass(frozen=True)
class Family:
    """The policies for one kind of scenario. Each must have one of `methods`."""

    base: type
    bundled: Mapping[str, type]
    methods: tuple[str, ...]
    example: str


SCHEDULING = Family(Policy, BUNDLED, ("choose", "schedule"), "choose(self, task, workers)")
PLACING = Family(Placement, PLACEMENTS, ("choose", "place"), "choose(self, instance, nodes)")


@dataclass(frozen=True)
class FoundPolicy:
    """A policy's class, under the label it has in results.

    A trained one has `weights` from a `file`, a user's has `code`, and a bundled one has neither.
    A `variant` has its own label and parameters, and its policy keeps its `name`.
    """

    name: str
    cls: type[Any]
    file: Path | None = None
    weights: Weights | None = None
    code: UserCode | None = None
    variant: Variant | None = None

    @property
    def label(self) -> str:
        return self.variant.name if self.variant else self.name

    @property
    def is_bundled(self) -> bool:
        return self.cls in (BUNDLED.get(self.name), PLACEMENTS.get(self.name))

    def has(self, trait: Trait) -> bool:
        """Tell whether it has a trait. A user's has none, even if derived from a bundled policy."""
        return self.is_bundled and trait in self.cls._traits

    def accepted(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Keep the parameters that its constructor takes, as other policies share them."""
        if self.weights:
            return {"weights": str(self.file)}
        if not (params := {**params, **(self.variant.params if self.variant else {})}):
            return {}
        known = inspect.signature(self.cls).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
        return {name: value for name, value in params.items() if takes_any or name in known}

    def fixes(self, name: str) -> bool:
        """Whether it is a variant that sets a parameter, whatever the scenario has for it."""
        return self.variant is not None and name in self.variant.params

    def takes(self, name: str) -> bool:
        """Whether the scenario's value of a parameter reaches it."""
        return name in self.accepted({name: None}) and not self.fixes(name)


class PolicyFinder:
    """Loads each policy once. `classes` are those that a program passed in, by label."""

    def __init__(self, family: Family, classes: Mapping[str, type], scratch: Path) -> None:
        self._family, self._classes, self._scratch = family, classes, scratch
        self._found: dict[str, FoundPolicy] = {}

    def find(self, scenario: AnyScenario, key: str, label: str) -> FoundPolicy:
        """Return the policy that `key` names. Its `label` may be that of one of the variants."""
        variants = [variant for variant in scenario.variants if variant.name == label]
        if not variants:
            return self._find(scenario, key, label)
        key, variant = f"variants.{label}", variants[0]
        if variants[1:]:
            raise scenario.error(key, "two variants have this name. Rename one.")
        policy = self._find(scenario, f"{key}.policy", variant.policy)
        for name in variant.params.keys() - policy.accepted(variant.params).keys():
            hint = suggestion(name, inspect.signature(policy.cls).parameters)
            raise scenario.error(f"{key}.params.{name}", f"{policy.name} does not take it. {hint}")
        return replace(policy, variant=variant)

    def _find(self, scenario: AnyScenario, key: str, label: str) -> FoundPolicy:
        if label not in self._found:
            family, policy = self._family, self._load(scenario, key, label)
            if not issubclass(policy.cls, family.base):
                raise scenario.error(
                    key, f"here, {label} must be a watsapi.{family.base.__name__}."
                )
            if not any(overrides(policy.cls, method) for method in family.methods):
                raise scenario.error(
                    key, f"{label} decides nothing. Give it a {family.example} method."
                )
            if issubclass(policy.cls, Planner) and not overrides(policy.cls, "plan"):
                problem = "plans nothing. Give it a plan(self, workflow, workers) method."
                raise scenario.error(key, f"{label} {problem}")
            self._found[label] = policy
        return self._found[label]

    def _load(self, scenario: AnyScenario, key: str, label: str) -> FoundPolicy:
        if cls := self._classes.get(label):
            return FoundPolicy(label, cls, code=export_class(scenario, cls, self._scratch))
        if label in self._family.bundled:
            return FoundPolicy(label, self._family.bundled[label])
        return _from_file(self._family, scenario, key, label)


def check_params(
    scenario: AnyScenario, key: str, params: Mapping[str, Any], policies: list[FoundPolicy]
) -> None:
    """Refuse parameters that none of a scheduler's policies takes, or that one of them lacks."""
    signatures = [inspect.signature(policy.cls) for policy in policies]
    for name in params:
        if not any(name in policy.accepted(params) for policy in policies):
            hint = suggestion(name, [known for s in signatures for known in s.parameters])
            raise scenario.error(f"{key}.params.{name}", f"no policy here takes it. {hint}")
    for policy, signature in zip(policies, signatures, strict=True):
        try:
            signature.bind(**policy.accepted(params))
        except TypeError as error:
            raise scenario.error(f"{key}.params", f"{policy.label} is {error}. Add it.") from None


def find_weights(scenario: AnyScenario, params: Mapping[str, Any], policy: FoundPolicy) -> None:
    """Let a learner's `weights` start at the scenario's folder, as its other paths do."""
    given = policy.accepted(params).get("weights") if issubclass(policy.cls, Learner) else None
    if policy.code and isinstance(given, str) and scenario.has_file(given):
        policy.code.reads.add([scenario.path("params.weights", given)], given)


def _from_file(family: Family, scenario: AnyScenario, key: str, label: str) -> FoundPolicy:
    file, _, name = (label, "", "") if label.endswith(".py") else label.rpartition(":")
    if not file and scenario.origin.recorded.get(label, {}).get("copy", "").endswith(".py"):
        file = label  # A results folder has the class that a program passed in.
    elif family is SCHEDULING and not label.endswith(".py") and scenario.has_file(label):
        return _from_weights(scenario, key, label)
    if not file:
        hint = suggestion(label, family.bundled)
        raise scenario.error(
            key,
            f"there is no policy {label!r}. {hint} Or give file.py:Class, or a trained file.",
        )
    scenario.path(key, file)
    try:
        module, code = load_code(scenario, file)
    except (Exception, SystemExit) as error:
        raise scenario.error(key, f"{file} does not load.\n{user_traceback(error)}") from None
    classes = {
        known: cls
        for known, cls in vars(module).items()
        if isinstance(cls, type)
        and issubclass(cls, family.base)
        and cls not in (family.base, Planner, Learner)
    }
    if name not in classes:
        derive = f"Derive it from watsapi.{family.base.__name__}."
        hint = suggestion(name, classes) if classes else derive
        problem = f"has no policy {name!r}" if name else f"needs a class, as in {file}:Class"
        raise scenario.error(key, f"{file} {problem}. {hint}")
    return FoundPolicy(label, classes[name], code=code)


def _from_weights(scenario: AnyScenario, key: str, label: str) -> FoundPolicy:
    path = scenario.path(key, label)
    try:
        return FoundPolicy(label, Trained, path, read_weights(str(path)))
    except ValueError as error:
        raise scenario.error(key, f"{label} {error}") from None
