"""Pair simulated and real folders, and work out the errors of each pair."""

from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.accuracy.causes import find_causes
from watsapi.analysis.accuracy.errors import Accuracy
from watsapi.analysis.accuracy.metrics import Metric
from watsapi.analysis.accuracy.phases import no_phases, read_phases
from watsapi.analysis.accuracy.ranking import rank
from watsapi.analysis.comparing.matching import (
    Match,
    between,
    matches,
    no_match,
    on_shared_seeds,
    samples,
)
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.intervals import relative
from watsapi.analysis.predictions.error_bars import columns_of
from watsapi.analysis.predictions.intervals import (
    count_held,
    interval_of,
)
from watsapi.errors import InputError, WatsapiError
from watsapi.wording import counted


def assess(experiments: Sequence[Experiment]) -> tuple[list[Accuracy], list[str]]:
    """Judge each simulation by each real folder of its scenario, and say which cannot be."""
    found = {
        (simulated, real): _same_size(matches(simulated, real, any_size=True))
        for simulated in experiments
        for real in experiments
        if simulated.scenario == real.scenario and simulated.source == "simulated" != real.source
    }
    partnered = {side for pair, matched in found.items() if matched for side in pair}
    for pair in found:
        has_one_mode = all(side.runs["dispatch"].nunique() == 1 for side in pair)
        if partnered.isdisjoint(pair) and has_one_mode:
            found[pair] = _same_size(matches(*pair, ignored="dispatch", any_size=True))
    return (
        [_accuracy(*pair, matched) for pair, matched in found.items() if matched],
        [no_match(*pair) for pair, matched in found.items() if not matched],
    )


def _same_size(matched: list[Match]) -> list[Match]:
    """Keep the matches whose two sides have the same number of tasks.

    Makespans compare only over equally many tasks, even if those arrive over time.
    """
    return [match for match in matched if not abs(between(*match, "tasks").size) > 0]


def _accuracy(simulated: Experiment, real: Experiment, matched: list[Match]) -> Accuracy:
    notes = list(_caveats(real, matched))
    phases = no_phases()
    if any(case.tasks > 0 for case, _ in matched):
        try:
            phases = read_phases(simulated, real, matched)
        except InputError as error:
            notes.append(str(error))
    if phases.sampled:
        notes.append("The phases come from a sample of the runs, as there are so many tasks.")
    settings = pd.DataFrame([first.settings | second.settings for first, second in matched])
    columns = dict.fromkeys(c for case, _ in matched for c in simulated.kind.accuracy_metrics(case))
    lost = [name for side in (simulated, real) for name in side.shares_below_one]
    metered = ["energy_j"] * ("metered_j" in real.runs and "energy_j" in simulated.runs)
    named = dict.fromkeys([*columns, *lost, *metered])
    metrics = [Metric(name) for name in named if name in real.runs]
    metrics = [m for m in metrics if real.runs[m.column].notna().any()] or metrics
    cases = settings.join(pd.DataFrame(_errors(match, metrics) for match in matched))
    cases = cases.join(phases.differences.add_suffix("_difference_s"))
    causes = None
    is_ours = metrics[0].column in real.results.runs  # A user's metric is not replayed.
    if real.replay is not False and "replay" in real.kind.parts and is_ours:
        try:
            causes = find_causes(simulated, real, matched, metrics[0], cases[metrics[0].error])
        except WatsapiError as error:
            notes.append(f"The runs could not be replayed. {error}")
    parts = simulated, real, list(settings.columns), rank(matched), phases, notes, causes
    return Accuracy(cases, metrics, *parts)


def _errors(match: Match, metrics: Sequence[Metric]) -> dict[str, float]:
    row: dict[str, float] = {}
    for metric in metrics:
        found, real = between(*match, metric.column), match[1].runs[metric.column]
        row |= {
            metric.error: 0.0 if found.size == 0 else found.relative,
            metric.margin: relative(found.baseline + found.margin, found.baseline),
            metric.mean("simulated"): found.subject,
            metric.mean("real"): found.baseline,
            metric.spread: relative(real.mean() + real.std(), real.mean()),
        }
        if metric.column in match[0].experiment.predicted:
            runs, names = match[0].runs, [*columns_of(metric.column), metric.held, metric.tried]
            held = count_held(runs, on_shared_seeds(*match)[1].runs, metric.column)
            row |= zip(names, [*interval_of(runs, metric.column), *held], strict=True)
    return row


def _caveats(real: Experiment, matched: list[Match]) -> Iterator[str]:
    first, second = (str(case.settings["dispatch"]) for case in matched[0])
    if first != second:
        yield (
            f"The simulation used {first} dispatch and the {real.source} runs {second}, "
            "so the errors include the difference between the two modes."
        )
    total = len(real.runs.drop_duplicates(real.settings))
    if missed := total - len({case for _, case in matched}):
        yield (
            f"Not judged: {missed:,} of the {counted(total, f'{real.source} case')}, "
            "for want of finished runs on both sides."
        )
    if len({case for _, case in matched}) < len(matched):
        yield (
            f"Several simulated cases are set against one {real.source} case, as none has its "
            "value of a swept key. Sweep that key on both sides."
        )
    unlike = [samples(a, b, "seed")[2] for a, b in matched if set(a.seeds) != set(b.seeds)]
    if unpaired := unlike.count(False):
        yield (
            f"The two sides ran on different seeds in {counted(unpaired, 'case')}, "
            "so chance in the workload or the policy is part of the error."
        )
    if paired := unlike.count(True):
        yield f"In {counted(paired, 'case')}, only the seeds that both sides ran are compared."
