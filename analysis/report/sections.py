"""What a comparison's report says. To add a section, write its blocks and list it in `sections`."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import pandas as pd

from watsapi.analysis.accuracy.errors import Accuracy, Errors, pooled
from watsapi.analysis.accuracy.ranking import TIES
from watsapi.analysis.comparing.cases import Cases
from watsapi.analysis.comparing.contrasts import LEGEND, Contrast, Contrasts, summaries
from watsapi.analysis.display import ABSENT, Grid, counted, describe, number, percent
from watsapi.analysis.experiments import Experiment, split
from watsapi.analysis.overhead.fitting import Fit, fit
from watsapi.analysis.plots.accuracy import MOST_CASES, error_figure, phase_figure
from watsapi.analysis.plots.gantt import gantt_figure
from watsapi.analysis.plots.lines import Guide, line_figure, metric_plots
from watsapi.analysis.report.devices import completion, devices
from watsapi.analysis.report.fog import fog_sections
from watsapi.analysis.report.page import Block, Folded, Notes, Plot, ReportSection, Subheading
from watsapi.errors import InputError

# A fit, or the reason why there is none.
_Fits = dict[Experiment, Fit | str]


def sections(
    cases: Cases, accuracies: Sequence[Accuracy], contrasts: Contrasts, notes: Sequence[str]
) -> list[ReportSection]:
    """Return the report's sections in order. Those that do not apply are empty."""
    if cases.experiments[0].is_fog:
        return _titled(
            {
                "Results": _overview(cases.experiments, notes),
                **fog_sections(cases),
                "Scenario against scenario": _differences(contrasts.scenarios),
                "Policy against policy": _differences(contrasts.policies),
                "All cases": _tables(cases),
            }
        )
    batches = [e for e in cases.experiments if e.runs["offered_load"].isna().any()]
    fits = {experiment: _try_fit(experiment) for experiment in batches}
    content = {
        "Error of the simulation": _accuracy(accuracies),
        "Results": _overview(cases.experiments, notes),
        "Deadlines and cost": _service(cases),
        "Completion": completion(cases),
        "Devices": devices(cases.experiments),
        "Makespan": _makespan(cases, fits),
        "Speed-up": _speedup(cases),
        "Response time": _response(cases),
        "Scenario against scenario": _differences(contrasts.scenarios),
        "Policy against policy": _differences(contrasts.policies),
        "Overhead model": _overhead(fits),
        "Timelines": _timelines(cases.experiments),
        "All cases": _tables(cases),
    }
    return _titled(content)


def _titled(content: dict[str, Iterator[Block]]) -> list[ReportSection]:
    return [ReportSection(title, list(blocks)) for title, blocks in content.items()]


def _try_fit(experiment: Experiment, intersite: Experiment | None = None) -> Fit | str:
    try:
        return fit(experiment, intersite)
    except InputError as error:
        return f"No model is fitted. {error}"


def _accuracy(accuracies: Sequence[Accuracy]) -> Iterator[Block]:
    if not accuracies:
        return
    yield _accuracy_grid(accuracies)
    yield (
        "An error is the simulated mean less that of the runs on nodes, as a share of the latter. "
        "The median and the worst are of absolute values. The 95th percentile is of response time."
        + (f" {TIES}" if any(a.same_ranking is not None for a in accuracies) else "")
    )
    for accuracy in accuracies:
        source = accuracy.real.source
        part = f" Only the {MOST_CASES} cases furthest off are drawn."
        yield Subheading(accuracy.title)
        yield accuracy.ranking.statement
        yield accuracy.phases.statement
        if accuracy.notes:
            yield Notes(accuracy.notes)
        caption = "The error in each case. Left of 0, the simulation is too fast."
        yield Plot(error_figure(accuracy), caption + part * (len(accuracy.cases) > MOST_CASES))
        if read := len(accuracy.phases.differences):
            caption = (
                "The difference in mean response time, by phase. Dispatch is the wait at the "
                "scheduler and queue the wait on the worker; both grow with any error in the "
                "tasks ahead."
            )
            yield Plot(phase_figure(accuracy), caption + part * (read > MOST_CASES))
            yield Folded(accuracy.phases.grid(source))
        yield Folded(accuracy.grid())
        if accuracy.same_ranking is not None:
            yield Folded(accuracy.ranking.grid(source))


def _accuracy_grid(accuracies: Sequence[Accuracy]) -> Grid:
    def figures(errors: Errors) -> list[str]:
        return [f"{len(errors.cases):,}", *(percent(v, "") for v in errors.figures.values())]

    verdicts = {True: "none", False: "some", None: ABSENT}
    rows = [
        [a.title, *figures(a), verdicts[a.same_ranking], a.main_phase or ABSENT] for a in accuracies
    ]
    if len(accuracies) > 1:
        rows.append(["Overall", *figures(pooled(accuracies)), "", ""])
    errors = [
        f"{metric}, {kind}"
        for metric in ("Makespan", "95th percentile")
        for kind in ("median", "worst")
    ]
    header = ["Pair", "Cases", *errors, "Policies reversed", "Phase that differs most"]
    return Grid("How far the simulation is off", header, rows)


def _overview(experiments: Sequence[Experiment], notes: Sequence[str]) -> Iterator[Block]:
    rows = []
    for experiment in experiments:
        versions = experiment.results.manifest.get("versions", {})
        rows.append(
            [
                experiment.label,
                ", ".join(map(str, experiment.runs["policy"].unique())),
                str(len(experiment.finished)),
                *(str(versions.get(name) or ABSENT) for name in ("watsapi", "simgrid", "python")),
            ]
        )
    header = ["Results", "Policies", "Runs", "Watsapi", "SimGrid", "Python"]
    yield Grid("What is compared", header, rows, labels=2)
    yield "Figures are means across repetitions. Error bars and ± give 95 % intervals."
    if notes:
        yield Notes(notes)


def _service(cases: Cases) -> Iterator[Block]:
    if any("success_rate" in experiment.judged_by for experiment in cases.experiments):
        yield from metric_plots(cases, {"success_rate": "The share of results back in time."})
    yield from metric_plots(cases, {"cost": "The sum of each worker's price times its busy time."})


def _makespan(cases: Cases, fits: _Fits) -> Iterator[Block]:
    for rows, x, keys in cases.panels("makespan_s"):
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
        if (rows["workers"] == rows["speedup_base"]).all():
            continue
        bases = rows["speedup_base"].unique()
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


def _differences(contrasts: Sequence[Contrast]) -> Iterator[Block]:
    if not contrasts:
        return
    yield from summaries("Differences", contrasts)
    yield LEGEND
    yield from (Folded(contrast.grid()) for contrast in contrasts)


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
        runs = experiment.finished.dropna(subset=["makespan_s"])
        if runs.empty:
            continue
        # The most workers that each source of the scenario has, so that their charts compare.
        peers = [
            set(e.finished["workers"]) for e in experiments if e.scenario == experiment.scenario
        ]
        workers = max(set(runs["workers"]).intersection(*peers) or set(runs["workers"]))
        settings, case = next(split(runs[runs["workers"] == workers], experiment.settings))
        run = case.sort_values("makespan_s").iloc[(len(case) - 1) // 2]
        try:
            attempts = experiment.results.tasks_of([int(run["run_id"])])
        except InputError as error:
            yield f"There is no timeline of {experiment.label}. {error}"
            continue
        if attempts["worker"].isna().all():
            yield f"There is no timeline of {experiment.label}: no task had a worker."
            continue
        figure, omissions = gantt_figure(attempts, f"{experiment.label}: {describe(settings)}")
        caption = (
            f"Run {run['run_id']}, which has the median makespan of its case: "
            f"{number(run['makespan_s'])} s. Each worker has a strip for each phase, in the "
            f"legend's order, and a lane for each core in use. {omissions}"
        )
        yield Plot(figure, caption.strip())


def _tables(cases: Cases) -> Iterator[Block]:
    metrics = [name for name in cases.metrics if name not in ("makespan_s", "tasks", "completed")]
    for experiment in cases.experiments:
        yield cases.grid(experiment, ["makespan_s", "speedup", *metrics])
