"""Check a TOML file's tables against pydantic models, with errors that a person can act on."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from watsapi.errors import InputError, suggestion
from watsapi.files import read_text

MAX_TOML_BYTES = 10_000_000
MAX_ERRORS_SHOWN = 5


class MistakeError(ValueError):
    """A mistake that a table's own check found, at `key` within that table."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Section(BaseModel):
    """A TOML table that refuses unknown keys and values of the wrong type."""

    model_config = ConfigDict(
        frozen=True, strict=True, allow_inf_nan=False, extra="forbid", defer_build=True
    )

    def why_unused(self, key: str) -> str | None:
        """Say why the table's other keys leave one without effect, if they do."""
        return None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            for key in table:
                if key not in cls.model_fields:
                    raise MistakeError(key, f"unknown key. {suggestion(key, cls.model_fields)}")
        return table


def _printable(name: str) -> str:
    if not name or name != name.strip() or not name.isprintable() or len(name) > 200:
        raise ValueError(
            f"{name!r:.220} cannot be a name. "
            "Use 1 to 200 printable characters, with no space at either end."
        )
    return name


T = TypeVar("T")
U = TypeVar("U")
S = TypeVar("S", bound=Section)

# A key that takes two forms is checked only against the one that its value has.
OrList = Annotated[
    Annotated[T, Tag("<one>")] | Annotated[U, Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<one>"),
]
Filled = Annotated[list[T], Field(min_length=1)]
Name = Annotated[str, AfterValidator(_printable)]
Names = OrList[Name, Filled[Name]]


def check_distinct(key: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise MistakeError(key, f"{name!r} appears {count} times. Rename or remove one.")


def check_known(key: str, name: str, what: str, names: Iterable[str]) -> None:
    if name not in (known := list(names)):
        raise MistakeError(key, f"there is no {what} {name!r}. {suggestion(name, known)}")


def listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def numbered(name: str, count: int | None) -> list[str]:
    """Name the members of a group: by number, if it has a count."""
    return [name] if count is None else [f"{name}-{number}" for number in range(1, count + 1)]


def numbered_over(
    name: str, count: int | None, places: Sequence[str], *, is_group: bool
) -> dict[str, str]:
    """Put `count` members in each of some places, and return each member's place by its name.

    The numbers go on from one place to the next. If the places were named as a group, as
    `is_group` says, members get numbers even without a count.
    """
    each = count or 1
    names = numbered(name, len(places) * each if is_group else count)
    return {member: places[index // each] for index, member in enumerate(names)}


def read_toml(path: Path, newest_format: int) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}. "
            'Text and values with units need quotes, as in latency = "5ms".'
        ) from None
    if isinstance(version := table.get("format"), int) and version > newest_format:
        raise InputError(f"{path}: has format {version}. Upgrade Watsapi to open it.")
    return table


def parse(model: type[S], table: dict[str, Any], source: str | Path) -> S:
    """Return `table` as a `model`, or raise an error that names `source` and each wrong key."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        # The first of [[workloads]] stands in for [workload], and so would be named twice.
        errors = [
            e
            for e in error.errors()
            if not (table.get("workloads") and e["loc"][:1] == ("workload",))
        ]
        lines = [f"{source}: {_describe(found)}" for found in errors[:MAX_ERRORS_SHOWN]]
        raise InputError("\n".join(lines)) from None


def _describe(error: ErrorDetails) -> str:
    place = list(error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, MistakeError):
        place.append(cause.key)
    if cause:
        problem = str(cause)
    elif error["type"] == "missing":
        problem = "is missing. Add it."
    elif error["type"] == "model_type":
        problem = f"should be a table, as in [{place[0]}], not {error['input']!r:.60}."
    elif error["type"] == "list_type" and isinstance(error["input"], dict):
        problem = f"should be a list of tables. Write [[{place[-1]}]], with double brackets."
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}."
    return f"{_dotted(place)}: {problem}"


def _dotted(place: Sequence[str | int]) -> str:
    """Spell a place as `--set` takes it. Parts in angle brackets are the tags of unions."""
    return ".".join(str(part) for part in place if not str(part).startswith("<"))
