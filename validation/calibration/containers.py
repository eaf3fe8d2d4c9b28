"""Time the start of a container on a testbed, and tell which workloads can take such a figure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isnan
from statistics import median

from watsapi.analysis.text.numbers import duration
from watsapi.platforms.nodes import Node
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.containers import Container
from watsapi.scenario.schema import Scenario
from watsapi.validation.fleet import Fleet, each
from watsapi.wording import counted
from watsapi.workloads.functions import read_functions

STARTS_TIMED = 3
# Nodes differ if the slowest takes this many times as long as the fastest.
UNLIKE = 1.5


def stated_starts(scenario: Scenario) -> dict[str, float]:
    """Return the start of each workload that has containers, by the key of its table."""
    tables = scenario.workload_tables.items()
    return {key: (own.container or Container()).start for key, own in tables if own.has_containers}


def measure_starts(
    fleet: Fleet, nodes: Sequence[Node], scenario: AnyScenario, stated: Mapping[str, float]
) -> tuple[dict[str, float], list[str]]:
    """Return a start for each of the `stated` tables, and some sentences on how it was found."""
    if not stated:
        return {}, []

    def time(node: Node) -> float:
        agent = fleet.agent(node.name)
        return float(median(agent.ask("time_a_start") for _ in range(STARTS_TIMED)))

    times = list(map(time, nodes) if fleet.testbed.source == "emulated" else each(time, nodes))
    seconds = median(times)
    notes = [
        f"A container starts in {duration(seconds)}, which is the median time that a fresh process "
        f"took to load the kernel on {counted(len(nodes), 'node')}."
    ]
    if max(times) > UNLIKE * min(times):
        spread = f"{duration(min(times))} to {duration(max(times))}"
        notes.append(f"Nodes took {spread}, but a function has one start on all of them.")
    if fleet.testbed.paced:
        notes.append("Paced nodes wait for a longer stated start, so that one stays.")
    figures = {}
    for key, start in stated.items():
        if is_among(scenario.sweep.keys, scenario, key, "start"):
            notes.append(f"{key}.container.start is swept, so it stays as stated.")
        else:
            figures[f"{key}.container.start"] = max(seconds, start * fleet.testbed.paced)
    return figures, notes


def is_among(keys: Iterable[str], scenario: AnyScenario, key: str, figure: str) -> bool:
    """Tell whether some swept keys set a figure of the container of the table at a key."""
    tables = scenario.workload_tables if isinstance(scenario, Scenario) else {}
    owners = [key, "workload", "workloads", *([f"workloads.{tables[key].name}"] if tables else [])]
    for swept in keys:
        owner, found, rest = swept.partition(".container")
        if found and rest in ("", f".{figure}") and (owner in owners or not tables):
            return True
    return False


def with_their_own(scenario: Scenario, key: str, figure: str) -> set[str]:
    """Return the functions whose row in a table of functions overrides a workload's figure."""
    if not (file := scenario.workload_tables[key].functions):
        return set()
    table, _ = scenario.read(f"{key}.functions", file, read_functions)
    cells = zip(table.texts["function"], table.numbers.get(f"{figure}_s", []), strict=False)
    return {name for name, seconds in cells if not isnan(seconds)}


def notes_on_tables(scenario: Scenario, figures: Sequence[str]) -> Iterator[str]:
    for key, workload in scenario.workload_tables.items():
        for figure in figures:
            if own := with_their_own(scenario, key, figure):
                yield (
                    f"{workload.functions} gives {counted(len(own), 'function')} a {figure}_s, "
                    "which stays as stated. Empty those cells to have it calibrated."
                )
