"""Test a testbed's calibration on a few short runs of the scenario's own cases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from watsapi.analysis.text.numbers import duration
from watsapi.analysis.text.settings import describe
from watsapi.errors import RunError, warn
from watsapi.experiment.planning.options import Policies, RunOptions, planned
from watsapi.experiment.planning.plan import AnyCase, Plan, Run
from watsapi.experiment.running.batches import simulate_all
from watsapi.kinds import KINDS
from watsapi.results.metrics import Metrics
from watsapi.scenario.base import AnyScenario
from watsapi.scenario.sweep import without
from watsapi.validation.calibration.held_out import Checked
from watsapi.validation.calibration.progress import Say
from watsapi.validation.campaign import TestbedLike, make_runs, open_fleet

CASES = 6
# A run is cut to about so many seconds, and left out if its shortest form is still too long.
LOCAL_S, REMOTE_S, TOO_LONG_S = 4.0, 20.0, 120.0
# An error at the start or the end weighs more in a short run, so the runs differ in length.
LENGTHS = (1.0, 0.5)
# Real nodes follow a sweep of these tables, but not one of speeds, latencies or overheads.
_FOLLOWED = ("workload", "scheduler", "placement", "variants", "move")
_SIMULATED_ONLY = ("overhead", "wait_for_ack", "sees_workers")


def sweep_for_nodes(stated: AnyScenario) -> dict[str, Any]:
    """Return the `[sweep]` table without the keys that real nodes would not follow."""
    fixed = [
        key
        for key in stated.sweep.keys
        if not key.startswith(_FOLLOWED) or key.endswith(_SIMULATED_ONLY)
    ]
    return without(stated.origin.table["sweep"], [*fixed, "precision"]) | {"repetitions": CASES}


def with_others(own: Policies, others: Sequence[str]) -> Policies:
    """Fill up the user's policies with `others`, until there are as many as `others` has."""
    if isinstance(own, Mapping):
        return {**own, **{name: name for name in others[len(own) :] if name not in own}}
    given = list(own) if isinstance(own, Iterable) and not isinstance(own, str) else [own]
    return list(dict.fromkeys(filter(None, [*given, *others])))[: max(len(given), len(others))]


def widest(calibrated: AnyScenario, options: RunOptions) -> Checked:
    """Return the case with the most workers, which is all that an untested calibration saw."""
    with planned(calibrated, options) as plan:
        case = max(plan.cases, key=lambda case: case.settings.get("workers", 0))
        conditions = KINDS[calibrated.kind].conditions(case, plan.seeds[0])
    conditions.quantities.pop("load", None)
    return Checked("", case, [conditions])


def check_on_testbed(
    stated: AnyScenario,
    calibrated: AnyScenario,
    testbed: TestbedLike,
    pacing: bool,
    options: RunOptions,
    say: Say,
) -> Iterator[Checked]:
    """Predict some cases with the calibrated scenario, and run them as they were stated."""
    with planned(stated, options) as real, planned(calibrated, options) as model:
        limit = LOCAL_S if testbed == "local" else REMOTE_S
        runs, predicted = list[Run[AnyCase]](), list[Metrics]()
        for place, seed in zip(_unlike(real), real.seeds, strict=False):
            length = LENGTHS[len(runs) % len(LENGTHS)]
            try:
                share, metrics = _predict(Run(place, model.cases[place], 0, seed), limit, length)
            except RunError as error:
                _leave_out(real[place], error)
            else:
                runs.append(Run(place, real.cases[place].part(share), 0, seed))
                predicted.append(metrics)
        if not runs:
            return
        real.cases = [run.case for run in runs]
        with open_fleet(real, testbed, pacing) as fleet:
            outcomes = make_runs(fleet, real, {}, runs)
            for number, (run, metrics) in enumerate(zip(runs, predicted, strict=True)):
                say(f"Held-out run {number + 1} of {len(runs)}", 0.5 + number / len(runs) / 2)
                _, outcome = next(outcomes)
                if isinstance(outcome, str) or outcome.fault:
                    _leave_out(run, outcome if isinstance(outcome, str) else outcome.fault)
                    continue
                case = model.cases[run.id]
                conditions = KINDS[stated.kind].conditions(case, run.seed)
                yield Checked(_name(run), case, [conditions], [(metrics, outcome.metrics)])


def _unlike(plan: Plan[AnyCase]) -> Iterator[int]:
    """Yield the places of cases that repeat each other's settings least, the extremes first."""
    settings = {
        place: {(key, str(value)) for key, value in _settings(plan[place]).items()}
        for place in range(len(plan.cases))
    }
    alone = [place for place in settings if plan.cases[place].settings.get("workers") == 1]
    if len(settings) - len(alone) >= CASES - 1:  # On one worker, all policies do the same.
        settings = {place: own for place, own in settings.items() if place not in alone[1:]}
    ends = settings[0] | settings[max(settings)]
    used = Counter(dict.fromkeys(set().union(*settings.values()) - ends, 1))
    while settings:
        place = min(
            reversed(settings), key=lambda place: sum(map(used.__getitem__, settings[place]))
        )
        used.update(dict.fromkeys(settings.pop(place), 2))
        yield place


def _predict(run: Run[AnyCase], limit: float, length: float) -> tuple[float, Metrics]:
    """Return the share of a run's work to use, and its metrics.

    That is a `length` of the whole run, or of as much as takes `limit` seconds.
    """
    case, share = run.case.sample()
    seconds = case.length_s(simulate_all([replace(run, case=case)])[0].metrics)
    share *= length * (limit / seconds if seconds > limit else 1)
    case = run.case.part(share)
    [finished] = simulate_all([replace(run, case=case)])
    seconds = case.length_s(finished.metrics)
    if seconds > TOO_LONG_S:
        raise RunError(
            f"Even a short run takes {duration(seconds)}. To test such cases, validate some and "
            "calibrate --from their results."
        )
    return share, finished.metrics


def _settings(run: Run[AnyCase]) -> dict[str, Any]:
    swept = {key: value for key, value in run.case.swept.items() if key != "scheduler.dispatch"}
    return {"policy": run.policy_label, **swept, **run.case.settings}


def _name(run: Run[AnyCase]) -> str:
    return describe({k: str(v) if isinstance(v, list) else v for k, v in _settings(run).items()})


def _leave_out(run: Run[AnyCase], why: object) -> None:
    warn(f"Calibration was not tested on ({_name(run)}). {str(why).strip().splitlines()[-1]}")
