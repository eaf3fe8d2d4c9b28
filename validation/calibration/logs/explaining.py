"""Find the figures that explain some logs best, and the others that would do as well."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.validation.calibration.logs.fitting import Fitted, fit
from watsapi.validation.calibration.logs.model import Model
from watsapi.validation.calibration.logs.parameters import (
    NODE_OVERHEAD,
    SPEED,
    sole_causes,
    speeds_to_fit,
    waits_to_fit,
)
from watsapi.validation.calibration.logs.selection import Parameter
from watsapi.validation.calibration.logs.shown import Shown

# By how much an overhead, and a figure of the network, must divide the held-out squared error.
# The errors of one case's stretches hang together, so they ask for more than other cases do.
# A few makespans give a noisy error, and there a missing overhead costs more than a needless one.
ON_CASES, ON_STRETCHES, ON_MAKESPANS = (1.1, 1.1), (2.0, 2.0), (0.5, 2.0)
# Two explanations tie if neither's squared error is this many times the other's.
TIE = 2.0
# A sole cause is fitted if it begins within this share of a makespan, or twice the best's error.
PROMISING = 0.03
_REMEDIES = {
    "overhead": "A run on another number of workers would, or a log with dispatch_s and start_s.",
    "delay": "A run with more tasks at once than cores would, or a log with dispatch_s.",
    "bandwidth": "A run with other sizes of data would, or a log with dispatch_s and delivered_s.",
    "latency": "A run with other sizes of data would, or `watsapi probe`.",
}


class Explanation(NamedTuple):
    """A model with its fit. If it `blames_gaps`, idle cores count as the workers' overhead."""

    model: Model
    fitted: Fitted
    blames_gaps: bool


def explain(
    stated: Scenario, runs: Sequence[Evidence], shown: Shown, model: Model
) -> tuple[Explanation, list[str]]:
    """Return the best explanation, and a sentence for each figure that the logs leave open.

    Only the slowest stage of a pipeline shows in its pace, so no fit leads from blaming one stage
    to blaming another. The scheduler, the link and a delay therefore each get a fit of their own.
    """
    speeds = [] if shown.has_times else speeds_to_fit(stated, list(model.runs))
    has_waits = not any(run.lacks("arrival_s") or run.hides_waits for run in model.runs)
    gains = ON_STRETCHES
    if model.are_cases_folds:
        gains = ON_MAKESPANS if model.has_only_makespans else ON_CASES

    def parameters(model: Model) -> list[Parameter]:
        waits = waits_to_fit(stated, list(model.runs), model.open_groups, gains)
        return [*speeds, *waits] if has_waits else speeds

    usual = model.knowing(shown.figures | shown.gaps)
    start = {p.name: p.first for p in parameters(usual)}
    best = Explanation(usual, fit(parameters(usual), usual, start), blames_gaps=True)
    alike: dict[str, str] = {}
    for name, value in sole_causes(stated, runs, model.delayed).items() if has_waits else ():
        start = {k: v for k, v in best.fitted.values.items() if SPEED in k} | {name: value}
        blamed, error = _blamed(best, shown), best.model.root_mean_square(best.fitted.values)
        if blamed in ([], [name]) and error < PROMISING:
            continue
        if model.root_mean_square(start) > max(2 * error, PROMISING):
            continue
        own = [p._replace(least_gain=None) if p.name == name else p for p in parameters(model)]
        rival = Explanation(model, fit(own, model, start), blames_gaps=False)
        ratio, its = rival.fitted.held_out_error / best.fitted.held_out_error, _blamed(rival, shown)
        if ratio < 1 / TIE or (ratio < TIE and len(its) < len(blamed)):
            best, blamed, its = rival, its, blamed
        if ratio < 1 / TIE:
            alike.clear()
        elif ratio < TIE:
            others = [key for key in its if key not in blamed]
            alike |= zip(others, (key for key in blamed if key not in its), strict=False)
    alike |= best.fitted.alike
    doubts = list(_doubts({k: v for k, v in alike.items() if k not in best.fitted.values}))
    if (blamed := _blamed(best, shown)) and any(run.assumes_arrivals for run in runs):
        doubts.append(
            f"A log has no arrival_s, so {' and '.join(blamed)} can be right only if the tasks "
            "really arrived as the scenario says. Check its rate, or add that column."
        )
    return best, doubts


def _blamed(found: Explanation, shown: Shown) -> list[str]:
    """Return the figures, other than speeds, by which an explanation accounts for the waits."""
    has_gaps = found.blames_gaps and any(shown.gaps.values())
    return [NODE_OVERHEAD] * has_gaps + [key for key in found.fitted.values if SPEED not in key]


def _doubts(alike: dict[str, str]) -> Iterator[str]:
    for name, other in alike.items():
        ending = "delay" if "scheduler.delay" in (name, other) else name.rpartition(".")[2]
        remedy = _REMEDIES.get(ending, "")
        if SPEED in name + other:
            remedy = "Tasks of several sizes would, or a log with start_s."
        yield f"The logs cannot tell {name} from {other}, so {name} stays as stated. {remedy}"
