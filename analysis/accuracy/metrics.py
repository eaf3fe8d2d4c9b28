"""The metrics by which a simulation is judged against real runs."""

from collections.abc import Sequence
from typing import NamedTuple

from watsapi.analysis.comparing.matching import Case
from watsapi.analysis.display import heading

_SHORT = {"p95_response_s": "p95"}
_TITLES = {"p95_response_s": "95th-percentile response time"}


class Metric(NamedTuple):
    """A column of runs.csv, and the names of the columns about it in `Accuracy.cases`."""

    column: str

    @property
    def title(self) -> str:
        return _TITLES.get(self.column) or heading(self.column).partition(" (")[0]

    @property
    def unit(self) -> str:
        return {"_s": " (s)", "_j": " (J)"}.get(self.column[-2:], "")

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
        return f"{side}_{self._short}{self.column[-2:] if self.unit else ''}"

    @property
    def _short(self) -> str:
        return _SHORT.get(self.column, self.column[:-2] if self.unit else self.column)


def of_tasks(case: Case) -> Sequence[str]:
    return [*case.metrics, "makespan_s", "p95_response_s"]


def of_loops(case: Case) -> Sequence[str]:
    return [*case.metrics, *(name for name in case.runs.columns if name.endswith("_delay_s"))]
