"""Say what a scenario holds and what was made of its files, without running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watsapi.experiment.planning.options import Changes, planned
from watsapi.experiment.planning.plan import AnyCase, Plan
from watsapi.kinds import KINDS
from watsapi.scenario.loading import ScenarioLike

if TYPE_CHECKING:
    from watsapi.analysis.text.grids import Screen

_LABELS = {
    "flops": "Work (flop)",
    "capacity_flops_per_s": "Capacity (flop/s)",
    "offered_load": "Offered load (share of capacity)",
    "first_arrival_s": "First arrival (s)",
    "last_arrival_s": "Last arrival (s)",
    "duration_s": "Duration (s)",
    "input_bytes": "Input (bytes)",
    "output_bytes": "Output (bytes)",
    "messages_per_s": "Messages a second",
}


@dataclass(frozen=True)
class Description:
    """What a scenario holds, and what was made of its files.

    `figures` are those of the sweep's first case with its first seed, on its most workers. Each of
    `files` has the `path`, `format`, `counts`, `assumed` and `ignored` of one file.
    """

    name: str
    kind: str
    cases: int
    figures: dict[str, Any]
    files: list[dict[str, Any]]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return everything, ready for strict JSON."""
        head = {"name": self.name, "kind": self.kind, "cases": self.cases}
        return head | self.figures | {"files": self.files, "warnings": self.warnings}

    def __rich__(self) -> "Screen":
        from rich.console import Group

        from watsapi.analysis.text.grids import Grid, Screen, literal
        from watsapi.analysis.text.numbers import number

        rows = [
            [_LABELS.get(key, key.capitalize()), f"{n:,}" if type(n) is int else number(n)]
            for key, n in self.figures.items()
            if n is not None
        ]
        sweep = f", in the first of {self.cases:,} cases" * (self.cases > 1)
        files = [
            Group(
                literal(f"{file['path']} ({file['format']})", "bold"), *map(literal, _lines(file))
            )
            for file in self.files
        ]
        warnings = [Group(*(literal(f"Warning: {text}") for text in self.warnings))]
        overview = Grid(f"{self.name}{sweep}", ["It has", ""], rows)
        return Screen([overview, *files, *warnings * bool(self.warnings)])


def _lines(file: dict[str, Any]) -> Iterator[str]:
    yield f"  Read: {', '.join(f'{name} {count:,}' for name, count in file['counts'].items())}"
    yield from (f"  Assumed: {clause}" for clause in file["assumed"])
    names = (f"{name} ({count:,})" for name, count in file["ignored"].items())
    yield f"  Left out: {', '.join(names) or 'nothing that could change a result'}"


def describe(scenario: ScenarioLike, *, set: Changes = None) -> Description:
    """Check a scenario and read its files. `set` replaces keys, as in {"workload.count": 20}."""
    with planned(scenario, {"set": set}) as plan:
        return description_of(plan)


def description_of(plan: Plan[AnyCase]) -> Description:
    scenario, first = plan.scenario, plan.cases[0]
    alike = (case for case in plan.cases if case.swept == first.swept)
    widest = max(alike, key=lambda case: case.settings.get("workers", 0))
    figures = scenario.shared(
        lambda: KINDS[scenario.kind].overview(widest, plan.seeds[0]), "overview", id(widest)
    )
    files: list[dict[str, Any]] = []
    for report in scenario.origin.reports:
        file = report.to_dict() | {"path": _shown(report.path, scenario.origin.folder)}
        files += [file] * (file not in files)
    return Description(scenario.name, scenario.kind, len(plan.cases), figures, files, plan.warnings)


def _shown(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
