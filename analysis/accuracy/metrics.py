"""The metrics by which a simulation is judged against real runs."""

from collections.abc import Sequence
from typing import NamedTuple

from watsapi.analysis.comparing.matching import Case
from watsapi.analysis.functions import container_metrics
from watsapi.analysis.text.headings import heading
from watsapi.results.applications import application_columns

_SHORT = {"p95_response_s": "p95"}
_UNITS = {"_s": " (s)", "_j": " (J)", "_bytes": " (bytes)"}
_TITLES = {
    "p95_response_s": "95th-percentile response time",
    "cold_start_rate": "Cold-start rate",
    "mean_containers": "Container count",
    "idle_memory_bytes": "Idle memory",
}


class Metric(NamedTuple):
    """A column of runs.csv, and the names of the columns about it in `Accuracy.cases`."""

    column: str

    @property
    def title(self) -> str:
        return _TITLES.get(self.column) or heading(self.column).partition(" (")[0]

    @property
    def unit(self) -> str:
        return next((unit for end, unit in _UNITS.items() if self.column.endswith(end)), "")

    @property
    def error(self) -> str:
        return f"{self._short}_error"

    @property
    def margin(self) -> str:
        return f"ci95_{self.error}"

    @property
    def spread(self) -> str:
        return f"real_{self._short}_spread"

    @property
    def held(self) -> str:
        """How many real runs lie in the interval, of those that were `tried` against it."""
        return f"{self._short}_runs_held"

    @property
    def tried(self) -> str:
        return f"{self._short}_runs_tried"

    def mean(self, side: str) -> str:
        return f"{side}_{self._short}{self._ending}"

    @property
    def _short(self) -> str:
        return _SHORT.get(self.column, self.column.removesuffix(self._ending))

    @property
    def _ending(self) -> str:
        return self.column[-2:] if self.column.endswith(("_s", "_j")) else ""


def of_tasks(case: Case) -> Sequence[str]:
    return [*case.metrics, "makespan_s", "p95_response_s", *container_metrics(case.runs)]


def of_loops(case: Case) -> Sequence[str]:
    delays = application_columns(case.runs, "fog", "delay_s", "p95_delay_s")
    return [*case.metrics, *delays, *container_metrics(case.runs)]
