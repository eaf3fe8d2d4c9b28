"""What a report says of task runs."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import pandas as pd

from watsapi.analysis.comparing.cases import Cases, title_of
from watsapi.analysis.experiments import Experiment, split
from watsapi.analysis.overhead.fitting import Fit, fit
from watsapi.analysis.plots.gantt import gantt_figure
from watsapi.analysis.plots.lines import Guide, line_figure
from watsapi.analysis.report.devices import completion, devices
from watsapi.analysis.report.functions import functions
from watsapi.analysis.report.metric_plots import metric_plots
from watsapi.analysis.report.offloading import maps, offloading
from watsapi.analysis.report.page import Block, Folded, Notes, Plot, Subheading
from watsapi.analysis.report.power import costs, power
from watsapi.analysis.report.workflows import workflows
from watsapi.analysis.text.numbers import number
from watsapi.errors import InputError
from watsapi.results.layout import PAUSES
from watsapi.wording import counted

# A fit, or the reason why there is none.
_Fits = dict[Experiment, Fit | str]


def task_sections(cases: Cases) -> dict[str, Iterator[Block]]:
    if "workflows" in cases.metrics:
        return {
            "Workflows": workflows(cases),
            "Functions": functions(cases),
            "Cost": costs(cases),
            "Power": power(cases),
            "Offloading": offloading(cases),
            "Map": maps(cases),
            "Devices": devices(cases.experiments),
        }
    batches = [e for e in cases.experiments if e.runs["offered_load"].isna().any()]
    fits = {experiment: _try_fit(experiment) for experiment in batches}
    return {
        "Deadlines and cost": _service(cases),
        "Functions": functions(cases),
        "Power": power(cases),
        "Offloading": offloading(cases),
        "Map": maps(cases),
        "Completion": completion(cases),
        "Devices": devices(cases.experiments),
        "Makespan": _makespan(cases, fits),
        "Speed-up": _speedup(cases),
        "Response time": _response(cases),
        "Overhead model": _overhead(fits),
        "Timelines": _timelines(cases.experiments),
    }


def _try_fit(experiment: Experiment, intersite: Experiment | None = None) -> Fit | str:
    try:
        return fit(experiment, intersite)
    except InputError as error:
        return f"No model is fitted. {error}"


def _service(cases: Cases) -> Iterator[Block]:
    if any("success_rate" in experiment.judged_by for experiment in cases.experiments):
        yield from metric_plots(cases, {"success_rate": "The share of results back in time."})
    yield from costs(cases)


def _makespan(cases: Cases, fits: _Fits) -> Iterator[Block]:
    for rows, x, keys in cases.panels("makespan_s"):
        if "miss_rate" in rows and "offered_load" in rows:
            continue  # It would only show how long devices went on making tasks.
        caption = "The time until the last result is back."
        guides: list[Guide] = []
        fitted = [
            (experiment, found)
            for experiment, found in fits.items()
            if experiment.scenario == rows["scenario"].iloc[0] and isinstance(found, Fit)
        ]
        if fitted and x == "workers":
            _, found = min(fitted, key=lambda pair: pair[0].source == "simulated")
            guides, explanation = _model_guides(found, rows[x].drop_duplicates().sort_values())
            caption = f"{caption} {explanation}"
        yield Plot(line_figure(rows, x, "makespan_s", keys, guides), caption)


def _model_guides(found: Fit, workers: "pd.Series[float]") -> tuple[list[Guide], str]:
    """Return the model's lines with and without overhead, at the largest batch, and a caption."""
    model = found.best
    tasks = model.residuals["tasks"].max()
    guides = [
        Guide(label, workers, pd.Series(model.predict(workers, tasks, overhead)))
        for label, overhead in (("model with overhead", True), ("model without overhead", False))
    ]
    caption = (
        f"The model is {model.equation} for {counted(tasks, 'task')}, "
        f"fitted to {found.name}, {found.group}."
    )
    return guides, caption + (" It fits poorly." if found.supported == "neither" else "")


def _speedup(cases: Cases) -> Iterator[Block]:
    for rows, x, keys in cases.panels("speedup"):
        known = rows.dropna(subset="speedup")
        if (known["workers"] == known["speedup_base"]).all():
            continue
        bases = known["speedup_base"].unique()
        base, guides = "the line's fewest workers", []
        if len(bases) == 1:
            workers = rows["workers"].drop_duplicates().sort_values()
            base = counted(int(bases[0]), "worker")
            guides.append(Guide("ideal", workers, workers / bases[0]))
        caption = f"The mean makespan on {base}, divided by that on each number of workers."
        yield Plot(line_figure(rows, x, "speedup", keys, guides), caption)


def _response(cases: Cases) -> Iterator[Block]:
    if {"offered_load", "mean_response_s"} <= set(cases.metrics):
        for rows, x, keys in cases.panels("mean_response_s"):
            if rows["offered_load"].notna().any():
                figure = line_figure(rows, x, "mean_response_s", keys)
                yield Plot(figure, "The time from a task's arrival until its result is back.")


def _overhead(fits: _Fits) -> Iterator[Block]:
    """Describe each experiment's fit, or a joint one where names mark a pair as such."""
    pairs = [
        (near, far)
        for near, far in permutations(fits, 2)
        if near.source == far.source
        and near.scenario == far.scenario.replace("intersite", "intrasite") != far.scenario
    ]
    joint = {pair: found for pair in pairs if isinstance(found := _try_fit(*pair), Fit)}
    named: dict[str, Fit | str] = {found.name: found for found in joint.values()}
    named |= {e.label: found for e, found in fits.items() if not any(e in pair for pair in joint)}
    if any(isinstance(found, Fit) for found in named.values()):
        yield (
            "For N tasks on n workers, s is one task's time and o = t1 + t2 is the scheduler's "
            "overhead per task: t1 within a site, and t2 more between sites."
        )
    for name, result in named.items():
        yield Subheading(name)
        if isinstance(result, str):
            yield result
            continue
        parameters, *details = result.grids()
        yield result.statement
        yield parameters
        yield from map(Folded, details)
        models = (result.paper.equation, result.overlapped.equation)
        yield Notes([*(f"{m.name.capitalize()}: {m}." for m in models), *result.notes])


def _timelines(experiments: Sequence[Experiment]) -> Iterator[Block]:
    for experiment in experiments:
        runs = experiment.finished.query("tasks > 0").dropna(subset=["makespan_s"])
        if runs.empty:
            continue
        # The most workers that each source of the scenario has, so that their charts compare.
        peers = [
            set(e.finished["workers"]) for e in experiments if e.scenario == experiment.scenario
        ]
        workers = max(set(runs["workers"]).intersection(*peers) or set(runs["workers"]))
        _, case = next(split(runs[runs["workers"] == workers], experiment.settings))
        run = case.sort_values("makespan_s").iloc[(len(case) - 1) // 2]
        try:
            attempts = experiment.results.tasks_of([int(run["run_id"])])
            pauses = experiment.results.table(PAUSES, [int(run["run_id"])])
        except InputError as error:
            yield f"There is no timeline of {experiment.label}. {error}"
            continue
        if attempts["worker"].isna().all():
            yield f"There is no timeline of {experiment.label}: no task had a worker."
            continue
        figure, omissions = gantt_figure(attempts, title_of(experiment, case), pauses)
        caption = (
            f"Run {run['run_id']}, which has the median makespan of its case: "
            f"{number(run['makespan_s'])} s. Each worker has a strip for each phase, in the "
            f"legend's order, and a lane for each core that a task holds or is paused on. "
        )
        if attempts["cold"].eq(True).any():
            caption += "Pulls and starts are drawn on the strip of the queue. "
        caption += omissions
        yield Plot(figure, caption.strip())
