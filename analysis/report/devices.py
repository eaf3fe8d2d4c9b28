"""What a report says of runs on devices that come and go."""

from collections.abc import Iterator, Sequence

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.plots.devices import (
    MOST_LINES,
    MOST_ROWS,
    charge_figure,
    connection_figure,
    track_figure,
)
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Plot
from watsapi.core.units import LENGTH
from watsapi.results.layout import ACCESS_POINTS, DEVICES, TRACKS

DEFAULT_RANGE_M = 30.0

_CAUSES = ["lost_to_departure", "lost_to_battery"]


def completion(cases: Cases) -> Iterator[Block]:
    if not set(_CAUSES) <= set(cases.metrics) or "miss_rate" in cases.metrics:
        return
    yield from metric_plots(cases, {"completion_rate": "The share of results that came back."})
    for experiment in cases.experiments:
        yield cases.grid(experiment, ["completion_rate", *_CAUSES, "giga_ops", "gips", "energy_j"])


def devices(experiments: Sequence[Experiment]) -> Iterator[Block]:
    """Show the first run of each folder."""
    for experiment in experiments:
        run = experiment.finished.head(1)
        events = experiment.table(DEVICES, run)
        if events.empty:
            continue
        title = f"{title_of(experiment, run)}, run {run['run_id'].iloc[0]}"
        origin = "" if experiment.source == "simulated" else " Replayed from the scenario's model."
        if not (charged := events.dropna(subset="charge")).empty:
            yield Plot(charge_figure(charged, title), f"The charge of each battery.{origin}")
        part = _first(MOST_ROWS, events["worker"].nunique())
        is_late = events["event"].eq("joined") & (events["time_s"] > 0)
        if is_late.any() or events["event"].isin(["left", "depleted"]).any():
            caption = f"When devices were connected.{part}{origin}"
            yield Plot(connection_figure(events, title), caption)
        has_map = not experiment.table(ACCESS_POINTS, run).empty
        if not has_map and not (tracks := experiment.table(TRACKS, run)).empty:
            stated = experiment.configured("radio.range") or DEFAULT_RANGE_M
            radius = LENGTH.parse(str(run.iloc[0].get("radio.range", stated)))
            figure = track_figure(tracks, radius, title)
            part = _first(MOST_LINES, tracks["worker"].nunique())
            yield Plot(figure, f"Where devices went, each from its marker.{part}{origin}")


def _first(shown: int, count: int) -> str:
    return f" Only the first {shown} of {count} are drawn." if count > shown else ""
