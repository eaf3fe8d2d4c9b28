"""Name the few simulated cases whose real runs would tell most, with the command for each."""

import math
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from watsapi.analysis.comparing.judging import direction, judges
from watsapi.analysis.comparing.matching import Case, between, cases_of, matches
from watsapi.analysis.experiments import Experiment, varying
from watsapi.analysis.predictions.intervals import lead_over_error
from watsapi.analysis.text.headings import words
from watsapi.analysis.text.numbers import percent
from watsapi.analysis.text.settings import describe, setting
from watsapi.results.arguments import as_options, swept_in

MOST_OF_EACH, REPETITIONS = 2, 3
_FROM_LOGS = " Add your --testbed, or make the run on your own system."
TITLE = "What to run next"


class NextRun(NamedTuple):
    reason: str
    command: str


def next_runs(experiments: Sequence[Experiment]) -> Iterator[NextRun]:
    """Advise on each calibrated simulation, leaving out the cases that have real runs here."""
    for experiment in (e for e in experiments if "predictions" in e.results.manifest):
        real = (
            e for e in experiments if e.scenario == experiment.scenario and e.source != "simulated"
        )
        made = {_position(case) for other in real for case, _ in matches(experiment, other)}
        cases = cases_of(experiment)
        hint = _FROM_LOGS if experiment.configured("calibration.cases") else ""
        for reason, pair in list(_closest(cases, made))[:MOST_OF_EACH]:
            made |= set(map(_position, pair))
            yield NextRun(reason + hint, _command(pair))
        for reason, case in list(_furthest(cases, made))[:MOST_OF_EACH]:
            yield NextRun(reason + hint, _command([case]))


def _closest(cases: Sequence[Case], made: Collection[int]) -> Iterator[tuple[str, list[Case]]]:
    """Yield the best two policies at each point of the sweep, from the least certain lead up.

    After the first, only leads that are uncertain follow.
    """
    found = []
    for rivals in (own for own in _by_point(cases) if own[1:]):
        metric = rivals[0].metric
        pair = sorted(rivals, key=lambda c: -(direction(metric) or -1) * c.runs[metric].mean())[:2]
        metric = next(iter(judges(*pair)), metric)
        gap = abs(between(pair[0], pair[1], metric).relative)
        # Policies that tie exactly have made the same decisions, as on a single worker.
        if gap > 1e-9 and not all(_position(case) in made for case in pair):
            lead = lead_over_error(pair[0].runs, pair[1].runs, metric)
            found.append((gap if math.isnan(lead) else lead, gap, metric, pair))
    found.sort(key=lambda entry: entry[0])
    for _, gap, metric, pair in found[:1] + [entry for entry in found[1:] if entry[0] < 1]:
        names = " and ".join(str(case.settings["policy"]) for case in pair)
        where = f" ({point})" if (point := _name(pair[0], but="policy")) else ""
        yield f"{names} differ by {percent(gap, '')} in {words(metric)}{where}.", pair


def _furthest(cases: Sequence[Case], made: Collection[int]) -> Iterator[tuple[str, Case]]:
    """Yield, for each quantity, the case that lies furthest beyond what calibration saw."""
    untried = [own[0] for own in _by_point(cases) if not any(_position(c) in made for c in own)]
    named = {""}
    for case in sorted(untried, key=lambda case: -_beyond(case)[0]):
        if (quantity := _beyond(case)[1]) not in named:
            named.add(quantity)
            name = _name(case) or case.experiment.scenario
            yield (
                f"This case lies furthest from what calibration saw, in its {quantity}: {name}.",
                case,
            )


def _by_point(cases: Sequence[Case]) -> list[list[Case]]:
    points = defaultdict(list)
    for case in cases:
        points[tuple(setting(v) for key, v in case.settings.items() if key != "policy")].append(
            case
        )
    return list(points.values())


def _position(case: Case) -> int:
    """Return a case's place in its sweep, which goes through all cases before repeating any."""
    count = len(case.experiment.results.manifest["predictions"]["beyond"])
    return int(case.runs["run_id"].iloc[0]) % count


def _beyond(case: Case) -> list[Any]:
    """Return by how many doublings a case lies beyond what was seen, and in what the furthest."""
    return list(case.experiment.results.manifest["predictions"]["beyond"][_position(case)])


def _name(case: Case, but: str = "") -> str:
    keys = varying(case.experiment.runs, case.experiment.settings)
    return describe({key: case.settings[key] for key in keys if key != but})


def _command(cases: Sequence[Case]) -> str:
    experiment, [row] = cases[0].experiment, cases[0].runs.head(1).to_dict("records")
    manifest = experiment.results.manifest
    line = ["watsapi", "validate", *(manifest["predictions"]["scenario"] or [experiment.folder])]
    line += experiment.configured("calibration.validate_with")
    for policy in (str(case.settings["policy"]) for case in cases):
        line += ["--policy", policy] * ("+" not in policy)
    line += ["--workers", setting(row["workers"])] if experiment.configured("sweep.workers") else []
    line += as_options(swept_in(manifest, row))
    out = f"{experiment.folder}-real-{'-'.join(str(_position(case)) for case in cases)}"
    return shlex.join([*line, "--repetitions", str(REPETITIONS), "--out", out])
