"""The scenario's table about which runs to make."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, model_validator

from watsapi.scenario.limits import MAX_NODES, MAX_RUNS
from watsapi.scenario.sections import MistakeError, Name, Section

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


def dotted_items(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Flatten the nested tables that TOML makes of unquoted dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict) and key != "keys":
            yield from ((f"{key}.{inner}", item) for inner, item in dotted_items(value))
        else:
            yield key, value


class Variant(Section):
    """A policy with some of its parameters set, under a name of its own."""

    name: Name
    policy: str
    params: dict[str, Any] = Field(default_factory=dict)


class Sweep(Section):
    # Keys without a dot that can be swept.
    TOP_LEVEL: ClassVar[tuple[str, ...]] = ()

    policy: (
        Annotated[
            list[str],
            Field(min_length=1),
            BeforeValidator(_listed, json_schema_input_type=str | list[str]),
        ]
        | None
    ) = None
    workers: (
        Annotated[
            list[Annotated[int, Field(ge=1, le=MAX_NODES)]],
            Field(min_length=1),
            BeforeValidator(_worker_counts, json_schema_input_type=int | str | list[int]),
        ]
        | None
    ) = None
    repetitions: int = Field(1, ge=1, le=MAX_RUNS)
    precision: float | None = Field(None, gt=0, lt=1)
    keys: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)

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
