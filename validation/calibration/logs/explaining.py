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
    bottlenecks,
    speeds_to_fit,
    waits_to_fit,
)
from watsapi.validation.calibration.logs.selection import Parameter
from watsapi.validation.calibration.logs.shown import Shown

# Two explanations tie if neither's squared error is this many times the other's.
TIE = 2.0
# A bottleneck is fitted if it begins within this share of a makespan, or twice the best's error.
PROMISING = 0.03
_REMEDIES = {
    "overhead": "A run on another number of workers would, or a log with dispatch_s and start_s.",
    "delay": "A run with more tasks than cores would, or a log with arrival_s and dispatch_s.",
    "bandwidth": "A run with other sizes of data would, or a log with dispatch_s and delivered_s.",
    "latency": "A run with other sizes of data would, or `watsapi probe`.",
}


class Explanation(NamedTuple):
    """`blames_gaps` if the time that cores stood idle counts as the workers' overhead."""

    model: Model
    fitted: Fitted
    blames_gaps: bool


def explain(
    stated: Scenario, runs: Sequence[Evidence], shown: Shown, model: Model
) -> tuple[Explanation, list[str]]:
    """Return the best explanation, and a sentence for each figure that the logs leave open.

    Only the slowest stage of a pipeline shows in its pace, so no fit leads from blaming one stage
    to blaming another. The scheduler and the link therefore each get a fit of their own.
    """
    speeds = [] if shown.has_times else speeds_to_fit(stated, list(model.runs))
    has_waits = not any(run.lacks("arrival_s") for run in model.runs)

    def parameters(model: Model) -> list[Parameter]:
        waits = waits_to_fit(stated, list(model.runs), model.open_groups) if has_waits else ()
        return [*speeds, *waits]

    usual = model.knowing(shown.figures | shown.gaps)
    start = {p.name: p.first for p in parameters(usual)}
    best = Explanation(usual, fit(parameters(usual), usual, start), blames_gaps=True)
    alike: dict[str, str] = {}
    for name, value in bottlenecks(stated, runs).items() if has_waits else ():
        start = {k: v for k, v in best.fitted.values.items() if SPEED in k} | {name: value}
        blamed, error = _blamed(best, shown), best.model.root_mean_square(best.fitted.values)
        if name in blamed or model.root_mean_square(start) > max(2 * error, PROMISING):
            continue
        own = [p._replace(is_optional=False) if p.name == name else p for p in parameters(model)]
        rival = fit(own, model, start)
        if TIE * rival.held_out_error < best.fitted.held_out_error:
            best = Explanation(model, rival, blames_gaps=False)
        elif rival.held_out_error < TIE * best.fitted.held_out_error:
            alike |= [(name, other) for other in blamed if other not in rival.values][:1]
    alike |= best.fitted.linear.alike(best.fitted.subset)
    return best, list(_doubts({k: v for k, v in alike.items() if k not in best.fitted.values}))


def _blamed(found: Explanation, shown: Shown) -> list[str]:
    has_gaps = found.blames_gaps and any(shown.gaps.values())
    return [NODE_OVERHEAD] * has_gaps + [key for key in found.fitted.values if SPEED not in key]


def _doubts(alike: dict[str, str]) -> Iterator[str]:
    for name, other in alike.items():
        ending = "delay" if "scheduler.delay" in (name, other) else name.rpartition(".")[2]
        remedy = _REMEDIES.get(ending, "")
        if SPEED in name + other:
            remedy = "Tasks of several sizes would, or a log with start_s."
        yield f"The logs cannot tell {name} from {other}, so it stays as stated. {remedy}"
