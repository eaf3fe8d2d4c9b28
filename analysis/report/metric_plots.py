"""The plots of a metric over the cases, which many sections of a report have."""

from collections.abc import Iterator

from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.plots.lines import line_figure
from watsapi.analysis.report.page import Plot


def metric_plots(cases: Cases, captions: dict[str, str]) -> Iterator[Plot]:
    """Plot each metric that the cases have, once for each scenario."""
    for metric, caption in captions.items():
        for rows, x, keys in cases.panels(metric):
            yield Plot(line_figure(rows, x, metric, keys), caption)
