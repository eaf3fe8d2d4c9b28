"""What a report says of runs whose tasks have origins."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.display import describe
from watsapi.analysis.experiments import varying
from watsapi.analysis.plots.lines import metric_plots
from watsapi.analysis.plots.offloading import MOST_TRACKS, map_figure, shares_figure
from watsapi.analysis.report.page import Block, Plot
from watsapi.results.layout import ACCESS_POINTS, TRACKS

_CAUSES = {
    "missed.late": "late",
    "missed.rejected": "no room",
    "missed.moved": "origin moved",
    "missed.origin_down": "origin down",
    "missed.lost": "lost with a worker",
    "missed.unscheduled": "never sent",
}


def offloading(cases: Cases) -> Iterator[Block]:
    captions = {
        "miss_rate": "The share of tasks whose result came late or never.",
        "origin_energy_j": "What an origin spent in the run on average, idling included.",
    }
    yield from metric_plots(cases, captions)
    tiers = {name: name.removeprefix("tier.") for name in cases.metrics if name.startswith("tier.")}
    for rows, x, keys in cases.panels("miss_rate"):
        causes = {name: label for name, label in _CAUSES.items() if rows[name].any()}
        for parts, caption in (
            (tiers, "The tier that tasks were sent to."),
            (causes, "Why tasks missed."),
        ):
            if parts:
                yield Plot(shares_figure(rows, x, varying(rows, keys), parts), caption)
    if by_application := [name for name in cases.metrics if name.endswith(".success_rate")]:
        by_application += [name for name in cases.metrics if name.endswith(".mean_response_s")]
        yield from (cases.grid(experiment, by_application) for experiment in cases.experiments)


def maps(cases: Cases) -> Iterator[Block]:
    for experiment in cases.experiments:
        run = experiment.finished.head(1)
        points = experiment.results.table(ACCESS_POINTS, run["run_id"].tolist())
        if not points.empty and points[["x_m", "y_m"]].any(axis=None):
            tracks = experiment.results.table(TRACKS, run["run_id"].tolist())
            title = f"{experiment.label}: {describe(run.iloc[0][experiment.settings].to_dict())}"
            more = f" and the tracks of up to {MOST_TRACKS} devices, each from its dot" * (
                len(tracks) > 0
            )
            yield Plot(map_figure(points, tracks, title), f"The access points{more}.")
