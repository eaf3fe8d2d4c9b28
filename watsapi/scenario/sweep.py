"""The scenario's table about which runs to make."""

import re
from collections.abc import Collection, Iterator
from itertools import product
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from watsapi.errors import suggestion
from watsapi.scenario.limits import MAX_NODES, MAX_RUNS
from watsapi.scenario.sections import Filled, MistakeError, Name, Section

MOST_REPETITIONS_FOR_PRECISION = 1000
POLICY_KEYS = ("scheduler.policy", "placement.policy")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _worker_counts(value: Any) -> Any:
    """Take a number, a list, or text such as "1-4,8"."""
    if not isinstance(value, str):
        return _listed(value)
    counts: list[int] = []
    for part in value.split(","):
        span = re.fullmatch(r"\s*(\d{1,5})\s*(?:-\s*(\d{1,5})\s*)?", part)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise ValueError(f"{value!r:.60} is not a list of counts. Write it like 1-10 or 1,2,5.")
        counts += range(int(span[1]), int(span[2] or span[1]) + 1)
    return counts


def _groups(value: Any) -> Any:
    """Take one list of keys, or several such lists."""
    is_one = isinstance(value, list) and all(isinstance(key, str) for key in value)
    return [value] if value and is_one else value


_Policies = Annotated[Filled[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
_WorkerCounts = Annotated[
    Filled[Annotated[int, Field(ge=1, le=MAX_NODES)]],
    BeforeValidator(_worker_counts, json_schema_input_type=int | str | list[int]),
]
_Groups = Annotated[
    list[list[str]], BeforeValidator(_groups, json_schema_input_type=list[str] | list[list[str]])
]


def dotted_items(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Flatten the nested tables that TOML makes of unquoted dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict) and key != "keys":
            yield from ((f"{key}.{inner}", item) for inner, item in dotted_items(value))
        else:
            yield key, value


def without(table: dict[str, Any], fixed: Collection[str]) -> dict[str, Any]:
    """Return a `[sweep]` table, flattened, that no longer sweeps the `fixed` keys."""
    flat = dict(dotted_items(table))
    if isinstance(flat.get("keys"), dict):  # A results folder's scenario has them there.
        flat = flat.pop("keys") | flat
    gone = {"policy" if key in POLICY_KEYS else key for key in fixed}
    groups = _groups(flat.get("together"))
    if isinstance(groups, list) and all(isinstance(group, list) for group in groups):
        left = ([key for key in group if str(key) not in gone] for group in groups)
        flat["together"] = [group for group in left if group] or None
    return {key: value for key, value in flat.items() if key not in gone and value is not None}


class Variant(Section):
    """A policy with some of its parameters set, under a name of its own."""

    name: Name
    policy: str
    params: dict[str, Any] = Field(default_factory=dict)


class Sweep(Section):
    # Keys without a dot that can be swept.
    TOP_LEVEL: ClassVar[tuple[str, ...]] = ("horizon", "start", "forecast_error")

    policy: _Policies | None = None
    workers: _WorkerCounts | None = None
    repetitions: int = Field(1, ge=1, le=MAX_RUNS)
    precision: float | None = Field(None, gt=0, lt=1)
    keys: dict[str, Filled[Any]] = Field(default_factory=dict)
    together: _Groups | None = None

    @property
    def axes(self) -> list[list[dict[str, Any]]]:
        """The steps of each swept key, or of each group of keys that move together."""
        group_of = {key: tuple(group) for group in self.together or [] for key in group}
        return [
            [
                dict(zip(group, values, strict=True))
                for values in zip(*(self.keys[key] for key in group), strict=True)
            ]
            for group in dict.fromkeys(group_of.get(key, (key,)) for key in self.keys)
        ]

    def points(self) -> Iterator[dict[str, Any]]:
        """Yield the swept keys' values for each combination of the axes' steps."""
        for steps in product(*self.axes):
            values = {key: value for step in steps for key, value in step.items()}
            yield {key: values[key] for key in self.keys}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        named = [key for group in self.together or [] for key in group]
        for key in named:
            if key in ("policy", "workers", *POLICY_KEYS):
                raise MistakeError("together", f"{key} cannot move with other keys. Leave it out.")
            if key not in self.keys:
                hint = suggestion(key, self.keys) if self.keys else "Give it a list of values."
                raise MistakeError("together", f"{key!r} is not swept. {hint}")
            if named.count(key) > 1:
                raise MistakeError("together", f"names {key} twice. Put it in one group, once.")
        for group in self.together or []:
            if len({len(self.keys[key]) for key in group}) > 1:
                counts = ", ".join(f"{key} has {len(self.keys[key])}" for key in group)
                raise MistakeError("together", f"{counts}. Give each as many values.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _gather_swept_keys(cls, table: Any) -> Any:
        """Move dotted keys under `keys`, so that any other unknown key is a misspelling."""
        if not isinstance(table, dict):
            return table
        own, swept = {}, {}
        for key, value in dotted_items(table):
            if key == "seed":
                raise MistakeError(key, "cannot be swept. Each of the repetitions has its own.")
            if key in POLICY_KEYS:
                own["policy"] = value
            elif "." not in key and key not in cls.TOP_LEVEL:
                own[key] = value
            elif isinstance(value, list):
                swept[key] = value
            else:
                raise MistakeError(key, f"should be a list of values, as in [{value!r}].")
        if own.get("precision"):
            own.setdefault("repetitions", MOST_REPETITIONS_FOR_PRECISION)
        return own | {"keys": swept} if swept else own
