"""What a report says of fog runs."""

from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.experiments import Experiment, split, varying
from watsapi.analysis.plots.fog import delay_figure, placement_figure
from watsapi.analysis.plots.fog_network import graph_figure, tree_figure, utilization_figure
from watsapi.analysis.plots.lines import MOST_LINES
from watsapi.analysis.report.functions import functions
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Plot
from watsapi.analysis.report.power import costs, power
from watsapi.analysis.text.settings import describe
from watsapi.core.fog.dataflow import UNDER_WAY
from watsapi.results.applications import application_columns
from watsapi.results.layout import EVENTS, LINKS, LOOPS, NODES, PLACEMENT, UNFINISHED

MOST_PLACEMENT_PLOTS = 10


def fog_sections(cases: Cases) -> dict[str, Iterator[Block]]:
    return {
        "Topology": _topology(cases.experiments),
        "Loop delay": _delays(cases),
        "Delay over time": _live(cases.experiments),
        "Network use": metric_plots(cases, _USE),
        "Containers": functions(cases),
        "Power": power(cases),
        "Cost": costs(cases),
        "Utilisation": _utilization(cases.experiments),
        "Placement": _placements(cases),
    }


_USE = {
    "network_bytes": "The bytes that modules sent, counted on each link that they cross.",
}


def _delays(cases: Cases) -> Iterator[Block]:
    captions = {}
    for name, loop in application_columns(cases.metrics, "fog", "unfinished_loops").items():
        rate, delay = loop.column_for("success_rate"), loop.column_for("delay_s")
        if rate in cases.metrics:
            captions[rate] = "The share of the loops that finished by their deadline."
        captions[delay] = "The mean of the loops that finished, for the observed cloudlets."
        captions[name] = "Loops under way at the end. A backlog shows here, and not in the mean."
    if cases.table.get("loss_rate", pd.Series()).any():
        captions["loss_rate"] = "The share of all messages that were lost to failures."
    return metric_plots(cases, captions)


def _topology(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for experiment in experiments:
        run = experiment.finished.head(1)
        links, nodes, placed = (experiment.table(name, run) for name in (LINKS, NODES, PLACEMENT))
        if links.empty:
            continue
        title = title_of(experiment, run)
        if nodes["site"].any():
            caption = "The sites, the load of each one's busiest node, and each link's traffic."
            yield Plot(graph_figure(links, nodes, title), caption)
        else:
            starts = placed[placed["user"].isin(links["node"])].groupby("user")["cloudlet"].first()
            caption = (
                "Each link's one-way latency, and the bytes it carried both ways in this run. "
                "Devices are counted where they start."
            )
            yield Plot(tree_figure(links, starts.value_counts(), title), caption)


def _live(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for experiment in experiments:
        names = _names(experiment)
        events, placed = (experiment.results.table(t, list(names)) for t in (EVENTS, PLACEMENT))
        moves = placed[placed["time_s"] > 0].assign(event="migrated")
        events = pd.concat([table[["run_id", "time_s", "event"]] for table in (events, moves)])
        if events.empty:
            continue
        passes, events = (
            table.assign(case=table["run_id"].map(names))
            for table in (experiment.results.table(LOOPS, list(names)), events)
        )
        lost = experiment.results.table(UNFINISHED, list(names))
        lost = lost[lost["status"] != UNDER_WAY]
        for loop, rows in split(passes, ["application", "loop"]):
            title = f"{experiment.label}: {loop['application']}, {loop['loop']}"
            caption = (
                "The mean delay of the loops that ended in each slice of time. The marks above "
                "show when each case's instances migrated."
            )
            own = lost[
                (lost["application"] == loop["application"]) & (lost["loop"] == loop["loop"])
            ]
            counts, missing = rows["run_id"].value_counts(), own.groupby("run_id")["weight"].sum()
            shares = counts.div(counts.add(missing, fill_value=0), fill_value=0)
            done = {name: shares[run] for run, name in names.items() if run in shares}
            yield Plot(delay_figure(rows, events, done, title), caption)


def _utilization(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for experiment in experiments:
        names = _names(experiment)
        nodes = experiment.results.table(NODES, list(names))
        if nodes["utilization"].any():
            figure = utilization_figure(nodes.assign(case=nodes["run_id"].map(names)))
            yield Plot(figure, f"{experiment.label}: the busiest nodes, in each case's first run.")


def _names(experiment: Experiment) -> dict[int, str]:
    """Name as many first runs as a figure has lines, spread over the sweep."""
    runs = _first_runs(experiment)
    runs = runs.iloc[:: -(-len(runs) // MOST_LINES) or 1]
    changing = varying(runs, experiment.settings) or ["policy"]
    return dict(zip(runs["run_id"], map(describe, runs[changing].to_dict("records")), strict=True))


def _placements(cases: Cases) -> Iterator[Block]:
    """Count, at the start of each run, the modules that policies place for the observed users."""
    for experiment in cases.experiments:
        runs = _first_runs(experiment)
        rows = experiment.table(PLACEMENT, runs)
        rows = rows[(rows["time_s"] == 0) & (rows["node"] != rows["user"])]
        if observed := experiment.configured("observe"):
            rows = rows[rows["cloudlet"].isin(observed)]
        if runs["moved"].nunique() < 2 or rows.empty:
            continue
        places = {
            "own cloudlet": rows["node"] == rows["cloudlet"],
            "cloud": rows["node"] == experiment.configured("cloud.name"),
        }
        rows = rows.assign(**places, elsewhere=~(places["own cloudlet"] | places["cloud"]))
        rows = rows.merge(runs, on="run_id", suffixes=("", "_of_run"))
        tied = cases.followers(cases.of(experiment), "moved")
        keys = [key for key in varying(runs, experiment.settings[:-1]) if key not in tied]
        groups = list(split(rows, keys or ["policy"]))
        for settings, own in groups[:MOST_PLACEMENT_PLOTS]:
            counts = own.groupby(["module", "moved"], sort=False)[[*places, "elsewhere"]].sum()
            figure = placement_figure(counts, f"{experiment.label}: {describe(settings)}")
            yield Plot(figure, "Where the observed users' modules run, other than on devices.")
        if len(groups) > MOST_PLACEMENT_PLOTS:
            yield f"Only the first {MOST_PLACEMENT_PLOTS} of {len(groups)} cases are drawn."


def _first_runs(experiment: Experiment) -> pd.DataFrame:
    return experiment.finished[experiment.finished["repetition"] == 0]
