"""What a report says of runs whose tasks have origins."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.offloading import MOST_TRACKS, map_figure, shares_figure
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Plot
from watsapi.analysis.text.headings import MISSES
from watsapi.results.applications import application_columns
from watsapi.results.layout import ACCESS_POINTS, TRACKS


def offloading(cases: Cases) -> Iterator[Block]:
    """Show misses, tiers and the origins' energy. Misses of workflows' tasks are left out."""
    counts_tasks = "workflows" not in cases.metrics
    captions = {}
    if counts_tasks:
        captions["miss_rate"] = "The share of tasks whose result came late or never."
    captions["origin_energy_j"] = "What an origin spent in the run on average, idling included."
    yield from metric_plots(cases, captions)
    tiers = {name: name.removeprefix("tier.") for name in cases.metrics if name.startswith("tier.")}
    for rows, x, keys in cases.panels("miss_rate"):
        causes = {name: MISSES[name] for name in MISSES if name in rows and rows[name].any()}
        for parts, caption in (
            (tiers, "The tier that tasks were sent to."),
            (causes if counts_tasks else {}, "Why tasks missed."),
        ):
            if parts:
                yield Plot(shares_figure(rows, x, varying(rows, keys), parts), caption)
    by_application = [
        name
        for metric in ("success_rate", "mean_response_s")
        for name in application_columns(cases.metrics, "tasks", metric)
    ]
    if by_application and counts_tasks:
        yield from (cases.grid(experiment, by_application) for experiment in cases.experiments)


def maps(cases: Cases) -> Iterator[Block]:
    for experiment in cases.experiments:
        run = experiment.finished.head(1)
        points = experiment.table(ACCESS_POINTS, run)
        if not points.empty and points[["x_m", "y_m"]].any(axis=None):
            tracks = experiment.table(TRACKS, run)
            figure = map_figure(points, tracks, title_of(experiment, run))
            more = f" and the tracks of up to {MOST_TRACKS} devices, each from its dot"
            yield Plot(figure, f"The access points{more if len(tracks) else ''}.")
