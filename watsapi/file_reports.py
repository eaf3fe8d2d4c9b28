"""The contract of every reader of users' files: say what was read, assumed and left out."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

MOST_FIELDS_IN_A_WARNING = 20
T = TypeVar("T")


@dataclass(eq=False)
class FileReport:
    """What a reader made of one file. A reader returns it beside what it read.

    `counts` says how much was read, such as {"tasks": 20}. `assumed` has a sentence for each thing
    that the file left open. `ignored` counts each field that is present and was not used, unless it
    cannot change a result, as an author's name cannot.
    """

    path: Path
    format: str
    counts: dict[str, int] = field(default_factory=dict)
    assumed: list[str] = field(default_factory=list)
    ignored: Counter[str] = field(default_factory=Counter)
    _warnings: list[str] = field(default_factory=list)
    _explained: set[str] = field(default_factory=set)

    def assume(self, clause: str, *, warn: bool = True) -> None:
        """Note an assumption, as in "sizes are taken to be bytes." A safe one needs no warning."""
        if clause not in self.assumed:
            self.assumed.append(clause)
            self._warnings += [clause] * warn

    def leave_out(self, name: str, count: int = 1, clause: str = "", *, warn: bool = True) -> None:
        """Note a field or some records that are not used. A `clause` is their own warning."""
        if count:
            self.ignored[name] += count
        if clause or not warn:
            self._explained.add(name)
        if count and clause:
            self._warnings += [clause] * (clause not in self._warnings)

    def account_for(self, fields: Iterable[str], known: Container[str], of: str = "") -> None:
        """Leave out each of a record's fields that is neither used nor harmless.

        `of` says what kind of record it is, so that a field of a task is named as `task.colour`.
        """
        self.ignored.update(f"{of}.{name}".lstrip(".") for name in fields if name not in known)

    def last_of_each(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Make a JSON object, and name any key that it repeats. This is an `object_pairs_hook`."""
        if len(record := dict(pairs)) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                clause = f"the key {key!r} is repeated, and only its last value is read. Keep one."
                self.leave_out(f"earlier values of {key}", count - 1, clause)
        return record

    def warnings(self) -> Iterator[str]:
        """Yield what a user must be told, as clauses that can follow "in FILE, "."""
        yield from self._warnings
        unexplained = (name for name in self.ignored if name not in self._explained)
        names = [f"{name} ({self.ignored[name]:,})" for name in unexplained]
        if names:
            more = len(names) - MOST_FIELDS_IN_A_WARNING
            rest = f" and {more:,} more, which `watsapi describe` lists" * (more > 0)
            yield f"these are not used: {', '.join(names[:MOST_FIELDS_IN_A_WARNING])}{rest}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "format": self.format,
            "counts": self.counts,
            "assumed": self.assumed,
            "ignored": dict(self.ignored),
        }


Reader = Callable[[Path], tuple[T, FileReport]]


def as_notes(reports: Iterable[FileReport]) -> list[str]:
    """Return the reports' warnings as whole sentences, for a command to print."""
    return [
        f"In {report.path.name}, {clause}" for report in reports for clause in report.warnings()
    ]
