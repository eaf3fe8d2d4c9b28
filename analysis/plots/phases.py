"""What the mean response time of each case went into."""

import numpy as np
import pandas as pd

from watsapi.analysis.accuracy.phases import COLD, phases_of
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.plots.canvas import Drawing, house_style, new_plot, stack_bars
from watsapi.analysis.plots.records import NO_TASKS, records_by
from watsapi.errors import InputError
from watsapi.results.outcomes import outcomes_of
from watsapi.results.reading import Results

# Each phase's colour and hatch.
LOOKS = {
    "dispatch": ("#c4c4c4", ""),
    "transfer": ("#b34700", ""),
    "pull": ("#5b3a8c", "\\\\"),
    "start": ("#e0609a", "//"),
    "queue": ("#f2c14e", ".."),
    "compute": ("#6fa8d6", ""),
    "return": ("#2e6b4f", "xx"),
}


@house_style()
def response_figure(cases: Cases, by: str = "policy") -> Drawing:
    """Stack the mean phases of the tasks that each case's first run completed."""
    if cases.is_fog:
        raise InputError(NO_TASKS)
    figure, axes = new_plot(3.8, in_column=2.6)
    found = records_by(cases, by, _first_run, figure, metric="mean_response_s")
    means = [(name, spans.mean()) for name, rows in found if len(spans := phases_of(rows))]
    if not means:
        raise InputError("kind: no run has a completed task with all its times. Choose another.")
    names, rows = zip(*means, strict=True)
    table = pd.DataFrame(rows).fillna(0)
    table = table.drop(columns=[name for name in COLD if not table[name].any()])
    most = table.sum(axis="columns").max()
    unit, size = ("ms", 1e-3) if most < 1 else ("s", 1.0)
    looks = [LOOKS[str(name)] for name in table]
    figure.entries = stack_bars(axes, np.arange(len(table)), table / size, looks)[::-1]
    axes.set_xticks(range(len(table)), names)
    axes.set(ylabel=f"Mean response ({unit})", ylim=(0, 1.05 * most / size or 1))
    axes.grid(axis="y")
    figure.add_legend()
    return figure


def _first_run(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    return outcomes_of(results, runs.loc[runs["tasks"] > 0, "run_id"].head(1).tolist())
