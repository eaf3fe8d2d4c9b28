"""Find a task scenario's figures in recorded runs, and predict each case from the others."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from watsapi.analysis.text.numbers import percent
from watsapi.experiment.tasks.replay import Replay
from watsapi.experiment.tasks.replaying import simulate_trials
from watsapi.results.reading import Results
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.figures import check_it_has_sites, spelt_all, with_figures
from watsapi.validation.calibration.held_out import Checked, Outcome
from watsapi.validation.calibration.logs.cases import conditions, into_cases, name_of
from watsapi.validation.calibration.logs.evidence import Evidence, evidence_in
from watsapi.validation.calibration.logs.explaining import Explanation, explain
from watsapi.validation.calibration.logs.model import Model
from watsapi.validation.calibration.logs.shown import Shown
from watsapi.validation.calibration.progress import Say
from watsapi.wording import counted

MOST_HELD_OUT, MOST_REPEATS = 24, 8
# About so many points are tried in a fit, which is all that a progress bar can go by.
USUAL_POINTS = 40


def calibrate_from(
    stated: Scenario, folders: Sequence[Results], say: Say
) -> tuple[Scenario, str, list[Checked]]:
    """Return the calibrated scenario, how its figures were found, and the cases that it saw."""
    check_it_has_sites(stated)
    with ExitStack() as stack:
        say("Reading the runs", 0.0)
        runs = evidence_in(stated, folders, stack)
        cases, made = into_cases(runs), list[int]()
        shown = Shown(stated, cases)
        model = Model(stated, cases, shown.figures, partial(_tell, say, made))
        found, doubts = explain(stated, runs, shown, model)
        doubts += shown.containers.doubts
        figures = _figures(stated, shown, found, found.fitted.values)
        checked, step = [], -(-len(cases) // MOST_HELD_OUT)
        for number, case in enumerate(cases):
            outcomes = []
            if cases[1:] and number % step == 0:
                say(f"Holding out case {number + 1} of {len(cases)}", 0.8 + number / len(cases) / 5)
                outcomes = _held_out(stated, cases, number, found)
            seen = [conditions(run, run.case_with(figures)) for run in case]
            checked.append(Checked(name_of(case[0]), case[0].case, seen, outcomes))
        share = max(run.span / run.makespan for run in model.runs)
        left = percent(found.model.root_mean_square(found.fitted.values) * share, "")
        read = [*shown.figures, *list(shown.gaps) * found.blames_gaps]
        again = counted(len(model.runs), "run")
        method = [
            f"from {counted(len(runs), 'recorded run')} of {counted(len(cases), 'case')}.",
            f"The logs show: {_listed(read)}." if read else "The logs show no figure directly.",
            *shown.notes(),
            f"Fitted by simulating {again} again: {_listed(found.fitted.values)}."
            if found.fitted.values
            else f"No further figure fits them better, by simulating {again} again.",
            *[
                f"Given the logged computing times and decisions, and apart from any late start, a "
                f"simulation misses the logged times by {left} of a makespan."
            ]
            * (not shown.is_coarse),
            *doubts,
            "All other figures are as stated.",
        ]
    return with_figures(stated, figures, *doubts), "\n".join(method), checked


def _tell(say: Say, made: list[int], count: int) -> None:
    made.append(count)
    points = sum(map(bool, made)) * 3
    say(f"Fitting, round {points // 24 + 1}", 0.8 * points / (points + USUAL_POINTS / 2))


def _figures(
    stated: Scenario, shown: Shown, found: Explanation, values: Mapping[str, float]
) -> dict[str, Any]:
    gaps = shown.gaps if found.blames_gaps else {}
    figures = found.model.knowing(shown.figures | gaps).figures(values)
    for index, group in enumerate(stated.nodes):  # Replayed times had these parts in them.
        if (key := f"nodes.{index}.overhead") in shown.fixed:
            figures[key] = figures.get(key, group.overhead) + shown.fixed[key]
    return spelt_all(figures)


def _held_out(
    stated: Scenario, cases: Sequence[Sequence[Evidence]], number: int, found: Explanation
) -> list[Outcome]:
    """Calibrate on the other cases, and simulate this one's tasks as a user would.

    Where the runs' policy is not a bundled one, their decisions stand in for it.
    """
    shown = Shown(stated, [*cases[:number], *cases[number + 1 :]])
    figures = _figures(stated, shown, found, found.fitted.values_without(number))
    runs, trials = cases[number][:MOST_REPEATS], []
    for run in runs:
        decisions = None if run.record.has_bundled_policy else run.replay.decisions
        replay = Replay(run.replay.tasks, decisions=decisions, is_timed=False)
        trials.append((run.case_with(figures), replay, run.seed))
    outcomes = zip(simulate_trials(trials), runs, strict=True)
    return [(finished.metrics, run.record.row) for finished, run in outcomes]


def _plainly(key: str) -> str:
    if key.startswith("noise"):
        return "the spread of computing times"
    return "speeds" if "speed" in key else re.sub(r"^nodes\.\d+", "nodes", key)


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(map(_plainly, keys)))
