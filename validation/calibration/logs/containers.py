"""The start and the keep-alive of each workload's containers, as recorded runs show them."""

from collections.abc import Collection, Hashable, Sequence
from math import inf, isnan, nan

import numpy as np
import pandas as pd

from watsapi.analysis.cold_starts import KeepAlive, fit_keep_alive, fit_start
from watsapi.analysis.text.numbers import duration
from watsapi.core.functions import Function, Room
from watsapi.results.layout import CONTAINERS
from watsapi.scenario.schema import Scenario
from watsapi.validation.calibration.containers import (
    is_among,
    notes_on_tables,
    stated_starts,
    with_their_own,
)
from watsapi.validation.calibration.logs.evidence import Evidence
from watsapi.wording import counted

# Fitting a keep-alive replays the calls some thirty times, so it takes about so many at most.
MOST_CALLS = 50_000
# A keep-alive is in doubt if its replay has less than this share of the logged cold calls as cold.
LEAST_AGREEMENT = 0.5
# A run says nothing of the keep-alive if a greater share of its containers ended with their node.
MOST_CUT_SHORT = 0.1


class ContainerFit:
    """The containers' figures that some runs show.

    `figures` has them by key. `notes` say how they were found, and `doubts` what stays open.
    """

    def __init__(self, stated: Scenario, runs: Sequence[Evidence]) -> None:
        self.figures: dict[str, float] = {}
        self.notes = list(notes_on_tables(stated, ["start", "keep_alive"]))
        self.doubts: list[str] = []
        self._stated = stated
        self._runs = [run for run in runs if pd.notna(run.record.row.get("cold_start_rate"))]
        if not (keys := list(stated_starts(stated))):
            if any(run.record.cold.any() for run in runs):
                self.doubts.append(
                    "A log has cold calls, but no workload has a container, so simulations will "
                    'have none. Give it container = { start = "1s" }, and calibrate again.'
                )
        elif not self._runs:
            self.doubts.append(
                "No run says which calls were cold, so containers stay as stated, and other "
                "figures may take the blame for cold starts. Give the log a cold column."
            )
        else:
            self._functions = {n: f for r in self._runs for n, f in r.case.source.functions.items()}
            self._calls = pd.concat(map(_calls_of, self._runs, range(len(self._runs))))
            self._calls = self._calls[self._calls["function"].isin(self._functions)]
            for figure, fit in ("start", self._start), ("keep_alive", self._keep_alive):
                for key in keys:
                    name = f"{key}.container.{figure}"
                    names = self._following(key, figure)
                    if names and not isnan(seconds := fit(name, names)):
                        self._take(name, figure, names, seconds)

    def _following(self, key: str, figure: str) -> set[str]:
        """Return the functions that have a workload's figure, unless that is not to be fitted."""
        swept = [*self._stated.sweep.keys, *(own for run in self._runs for own in run.swept)]
        if is_among(swept, self._stated, key, figure):
            self.notes.append(f"{key}.container.{figure} is swept, so it stays as stated.")
            return set()
        cases = (run.case for run in self._runs)
        parts = (
            part
            for case in cases
            for part in case.source.parts
            if part.workload.name == case.scenario.workload_tables[key].name
        )
        names = {name for part in parts for name in part.functions}
        return names - with_their_own(self._stated, key, figure)

    def _take(self, name: str, figure: str, names: Collection[str], seconds: float) -> None:
        self.figures[name] = seconds
        for own in names:
            self._functions[own] = self._functions[own]._replace(**{figure: seconds})  # type: ignore[arg-type]

    def _start(self, name: str, names: Collection[str]) -> float:
        calls = self._calls[self._calls["function"].isin(names)]
        if seen := [seconds for run in self._runs for seconds in _timed_starts(run, names)]:
            self.notes.append(f"{name} is the median of {counted(len(seen), 'recorded start')}.")
            return float(np.median(seen))
        own = [self._functions[function] for function in names]
        widest = own[0]._replace(
            image=max(f.image for f in own), concurrency=max(f.concurrency for f in own)
        )
        if isnan(seconds := fit_start(calls, widest)):
            why = _lack(calls) or "Each cold call of the logs may also have waited for an image"
            self.doubts.append(f"{why}, so {name} stays as stated.")
            return nan
        what = "waited" if calls["start_s"].notna().any() else "took"
        self.notes.append(f"{name} is how much longer cold calls {what} than warm ones.")
        if any(run.is_scaled for run in self._runs):
            self.doubts.append(
                "Where a policy starts containers, a call may wait for only part of a start, or "
                f"for the policy too. {name} is therefore rough."
            )
        return seconds

    def _keep_alive(self, name: str, names: Collection[str]) -> float:
        numbers = [number for number, run in enumerate(self._runs) if not run.is_scaled]
        if scaled := sorted({run.record.row["policy"] for run in self._runs if run.is_scaled}):
            self.notes.append(
                f"With {' and '.join(scaled)}, the policy sets the containers itself, so "
                + ("those runs say nothing of " + name if numbers else f"{name} is not fitted")
                + "."
            )
        if cut := [number for number in numbers if _is_cut_short(self._runs[number])]:
            self.doubts.append(
                f"In {counted(len(cut), 'run')}, containers ended with their nodes' sleep or "
                f"failures, which hides {name}. It is fitted only to any other runs."
            )
        if not (numbers := [number for number in numbers if number not in cut]):
            return nan
        calls = self._calls[self._calls["run"].isin(numbers)]
        if len(calls) > MOST_CALLS:
            calls = calls.groupby("run").head(MOST_CALLS // len(numbers))
            self.notes.append(f"{name} rests on the first {len(calls):,} calls of the runs.")
        own = calls[calls["function"].isin(names)]
        if own.empty:
            self.doubts.append(f"{_lack(own)}, so {name} stays as stated.")
            return nan
        rooms: dict[Hashable, Room] = {
            _host(number, node.name): node.room
            for number in numbers
            for node in self._runs[number].case.deployment.workers
        }
        functions: list[Function] = list(self._functions.values())
        found = fit_keep_alive(calls, functions, names, rooms)
        self._explain(name, found, own)
        return found.seconds if found.least or found.most < inf else nan

    def _explain(self, name: str, found: KeepAlive, calls: pd.DataFrame) -> None:
        least, most, cold = duration(found.least), duration(found.most), int(calls["cold"].sum())
        if found.least and found.most < inf:
            middle = f"the middle of {least} to {most}, which fit equally well"
            self.notes.append(
                f"{name} is {f'{least}, which fits best' if least == most else middle}."
            )
        elif found.least or found.most < inf:
            bound = f"at least {least}" if found.least else f"at most {most}"
            self.doubts.append(
                f"{_lack(calls) + '. They' if _lack(calls) else 'The logs'} show only that {name} "
                f"is {bound}. It is {duration(found.seconds)}, the nearest such to the stated one."
            )
        else:
            self.doubts.append(f"Any {name} fits the logs equally well, so it stays as stated.")
        self.notes.append(
            f"The logs have {counted(cold, 'cold call')}. A replay with that keep-alive has "
            f"{found.replayed:,}, of which {found.agreed:,} are the same calls."
        )
        if found.unexplained:
            self.notes.append(
                f"It leaves out {counted(found.unexplained, 'warm call')} whose containers no "
                "earlier call of the logs can have started."
            )
        if found.agreed < LEAST_AGREEMENT * max(cold, found.replayed):
            self.doubts.append(
                f"{name} explains few of the cold calls. Check the container's concurrency and "
                "ram, and whether the system ends containers for other reasons."
            )


def _lack(calls: pd.DataFrame) -> str:
    """Say which sort of call the logs lack, or return "" if they have cold and warm ones."""
    if calls.empty:
        return "The logs have no call of that workload with an arrival_s"
    if calls["cold"].nunique() > 1:
        return ""
    return f"The logs have no {'warm' if calls['cold'].any() else 'cold'} call"


def _is_cut_short(run: Evidence) -> bool:
    """Tell whether a run's containers often ended with their node. A log shows only if they may."""
    ends = run.record.results.table(CONTAINERS, [run.record.id])["ended_by"]
    if ends.empty:
        return any(node.power.sleep_after < inf for node in run.case.deployment.workers)
    return bool(ends.isin(["keep_alive", "evicted", "end_of_run"]).mean() < 1 - MOST_CUT_SHORT)


def _host(run: int, worker: object) -> str:
    return f"{run}/{worker}"


def _calls_of(run: Evidence, number: int) -> pd.DataFrame:
    """Return a run's attempts as calls. A call arrives at its latest known time before it ran."""
    rows = run.record.all_attempts.dropna(subset=["worker", "cold"])
    asked = rows["delivered_s"].fillna(rows["dispatch_s"]).fillna(rows["arrival_s"])
    columns = {
        "run": number,
        "host": [_host(number, worker) for worker in rows["worker"]],
        "function": rows["application"].fillna(""),
        "arrival_s": asked,
        "start_s": rows["start_s"],
        "end_s": rows["finish_s"],
        "cold": rows["cold"].astype(bool),
    }
    calls = pd.DataFrame(columns).dropna(subset=["arrival_s", "end_s"])
    return calls.sort_values("arrival_s", kind="stable")


def _timed_starts(run: Evidence, names: Collection[str]) -> list[float]:
    """Return the starts that a run of our own has timed, without any wait for an image."""
    if not run.has("cold_start_s"):
        return []
    functions, rows = run.case.source.functions, run.record.attempts
    lives = run.record.results.table(CONTAINERS, [run.record.id]).fillna({"application": ""})
    lives = lives[lives["application"].isin(names)].dropna(subset="ready_s")
    first = lives.groupby(["worker", "application"])["ready_s"].transform("min")
    has_image = lives["application"].isin([name for name, f in functions.items() if f.image])
    lives = lives[~has_image | (lives["created_s"] >= first)]
    pulled = rows[rows["application"].fillna("").isin(names) & (rows["pull_s"] > 0)]
    return [*(lives["ready_s"] - lives["created_s"]), *pulled["cold_start_s"]]
