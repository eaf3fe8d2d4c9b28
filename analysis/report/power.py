"""What a report says of energy, carbon and money."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.plots.pareto import pareto_figure
from watsapi.analysis.plots.power import energy_figure, node_energy_figure, power_figure
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.page import Block, Plot
from watsapi.results.layout import POWER

_BILLS = {
    "energy_j": "The energy of the nodes and links that have power figures, idling included.",
    "carbon_g": "The carbon of the electricity that came from the grid.",
}
_COSTS = ["cost", "computing_cost", "rent_cost", "electricity_cost", "traffic_cost"]


def costs(cases: Cases) -> Iterator[Block]:
    yield from metric_plots(
        cases, {"cost": "The price of computing, rent, electricity and traffic."}
    )
    if any(name in cases.metrics for name in _COSTS[1:]):
        yield from (cases.grid(experiment, _COSTS) for experiment in cases.experiments)


def power(cases: Cases) -> Iterator[Block]:
    if "energy_j" not in cases.metrics or not cases.table["energy_j"].any():
        return
    yield from metric_plots(cases, _BILLS)
    first = cases.experiments[0]
    run = first.finished.head(1)
    if (rows := first.table(POWER, run)).empty:  # An earlier release made it.
        return
    bill = "carbon_g" if "carbon_g" in cases.metrics else "energy_j"
    judge = next((name for name in first.judged_by if name != bill), "mean_response_s")
    if judge in cases.metrics and len(cases.table.dropna(subset=[bill, judge])) > 1:
        caption = "Each point is a case. No other case beats those on the front in both."
        yield Plot(pareto_figure(cases, bill, judge, "policy"), caption)
    caption = "The nodes that have power figures, together, over the first run of each case."
    yield Plot(power_figure(cases), caption)
    yield Plot(energy_figure(cases), "What the energy of each case's first run went into.")
    yield Plot(node_energy_figure(rows, title_of(first, run)), "The same for each node of one run.")
