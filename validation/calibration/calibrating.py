"""Replace a scenario's stated figures by measured ones, and find out how far to trust them."""

import os
from collections.abc import Sequence
from typing import Any

from watsapi.errors import InputError, WatsapiError, warn
from watsapi.experiment.planning.options import Changes, Counts, Policies, RunOptions
from watsapi.experiment.predicting.predictions import statement
from watsapi.experiment.running.recording import Out
from watsapi.kinds import KINDS
from watsapi.results.arguments import as_options
from watsapi.results.reading import Results
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.loading import ScenarioLike, load
from watsapi.validation.calibration.extra_runs import check_on_testbed, widest
from watsapi.validation.calibration.figures import (
    check_it_can_be_written,
    with_figures,
    write_calibration,
)
from watsapi.validation.calibration.held_out import table_of
from watsapi.validation.calibration.power import fitted_powers, readings_in
from watsapi.validation.calibration.progress import Say, reporting
from watsapi.validation.campaign import TestbedLike

Folder = Results | str | os.PathLike[str]


def calibrate(
    scenario: ScenarioLike,
    *,
    testbed: TestbedLike = "local",
    out: Out = None,
    pacing: bool = True,
    results: Folder | Sequence[Folder] = (),
    hold_out: bool = True,
    policy: Policies = None,
    workers: Counts = None,
    repetitions: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    set: Changes = None,
) -> AnyScenario:
    """Return the scenario with measured figures in place of stated ones, and write it to `out`.

    `policy`, `workers` and `repetitions` shape the short runs only; the sweep stays as it was.
    Without `hold_out`, the runs that test the figures are skipped, and predictions get no interval.
    With `results`, the figures come from those folders' runs, and no testbed is used.
    """
    options = RunOptions(
        policy=policy,
        workers=workers,
        repetitions=repetitions,
        precision=precision,
        seed=seed,
        set=set,
    )
    stated = load(scenario, {**(set or {}), "calibration": None})
    check_it_can_be_written(out)
    with reporting() as say:
        if results:
            unused = [key for key, value in options.items() if value and key != "set"]
            for name in (
                unused + ["testbed"] * (testbed != "local") + ["--no-hold-out"] * (not hold_out)
            ):
                raise InputError(f"{name}: has no use with --from, which makes no runs. Remove it.")
            folders = _open(results)
            found, method, checked = KINDS[stated.kind].calibrate_from(stated, folders, say)
            if powers := fitted_powers(stated, readings_in(folders)):
                found = with_figures(found, powers, *found.origin.doubts)
                method += "\nThe exception is idle and busy power, which come from the meters."
            table = {"cases": len(checked), **table_of(checked)}
        else:
            say("Measuring the testbed", 0.0)
            found, method = KINDS[stated.kind].calibrate(stated, testbed, pacing, options)
            table = _to_validate(scenario, testbed, pacing, set)
            table |= _tested(stated, found, testbed, pacing, options, say if hold_out else None)
    calibrated = with_figures(found, {"calibration": table}, *found.origin.doubts)
    for doubt in calibrated.origin.doubts:
        warn(doubt)
    write_calibration(calibrated, out, "\n".join([method.strip(), *_trust(calibrated)]))
    return calibrated


def _open(given: Folder | Sequence[Folder]) -> list[Results]:
    folders = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    opened = (folder if isinstance(folder, Results) else Results(folder) for folder in folders)
    return list({results.folder.resolve(): results for results in opened}.values())


def _tested(
    stated: AnyScenario,
    found: AnyScenario,
    testbed: TestbedLike,
    pacing: bool,
    options: RunOptions,
    say: Say | None,
) -> dict[str, Any]:
    """Make the extra runs, unless there is no `say`. The figures stand even if those fail."""
    cases = KINDS[stated.kind].cases_to_hold_out(stated, options)
    try:
        if say and (checked := list(check_on_testbed(stated, found, testbed, pacing, cases, say))):
            return table_of(checked)
    except WatsapiError as error:
        warn(f"Calibration could not test itself. {error}")
    return table_of([widest(found, {**options, "set": {}})])


def _to_validate(
    scenario: ScenarioLike, testbed: TestbedLike, pacing: bool, changes: Changes
) -> dict[str, Any]:
    """Return the keys of `[calibration]` that tell how to validate on the same testbed."""
    if testbed != "local":
        return {"validate_with": ["--testbed", os.fspath(testbed)]}
    if not pacing:
        return {"validate_with": ["--no-pacing"]}
    if isinstance(scenario, str | os.PathLike):
        return {"stated": [os.fspath(scenario), *as_options(changes or {})]}
    return {}


def _trust(scenario: AnyScenario) -> list[str]:
    """Return a sentence for each held-out metric on how far its predictions can be trusted."""
    assert scenario.calibration
    metrics = dict.fromkeys(case.metric for case in scenario.calibration.held_out)
    return list(dict.fromkeys(statement(scenario.calibration, m) for m in metrics or [""]))
