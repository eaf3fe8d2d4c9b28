"""The policies of one experiment, narrowed down step by step to the one that leads."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from watsapi.analysis.comparing.judging import SHARE_GAP, direction, is_counted
from watsapi.analysis.comparing.matching import Case
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.shares import AMOUNTS, is_share, share_beside
from watsapi.analysis.text.settings import setting
from watsapi.results.applications import application_columns

# Means tie if they differ by less than this share of the best.
TIE = 0.001
# The rules by which a step drops a policy:
# - MEAN: its mean over all cases does not tie with the best.
# - SHARE: in some case its share is more than `SHARE_GAP` behind the best.
# - LATE: in some case its success rate is more than `SHARE_GAP` behind the best.
# - AMOUNT: in some case its amount is behind the best by more than `SHARE_GAP` of that.
# - BACKLOG: in some case of a fog its growing backlog is over `LARGER_BACKLOG` times the least.
MEAN, SHARE, LATE, AMOUNT, BACKLOG = "mean", "share", "late", "amount", "backlog"
LARGER_BACKLOG, OF_THE_TAIL = 1.1, 0.1
STUCK = "stuck_unfinished_loops"


class Step(NamedTuple):
    """One metric's turn. `means` has the policies that were in the race, the best first.

    It `is_by_one_case` if a policy is out for a single case, although its mean is close enough.
    """

    metric: str
    rule: str
    means: "pd.Series[float]"
    kept: list[str]
    is_by_one_case: bool


def _crashed(experiment: Experiment) -> list[str]:
    """Name the policies that in some case failed more often than another.

    A run on nodes may fail through no fault of its policy, so there it takes all runs of the case.
    """
    runs = experiment.runs.assign(failed=experiment.runs["status"] != "completed")
    by_case = runs.groupby(experiment.settings, dropna=False, sort=False, as_index=False)
    cases = by_case.agg(failed=("failed", "mean"))
    keys = [key for key in experiment.settings if key != "policy"]
    least = cases.groupby(keys, dropna=False)["failed"].transform("min")
    counts = (cases["failed"] == 1) | (experiment.source == "simulated")
    return list(dict.fromkeys(cases["policy"][counts & (cases["failed"] > least + SHARE_GAP)]))


class Standings:
    """A race between policies, in which each step drops those that are behind in one metric.

    A metric is averaged over the cases and seeds in which all the compared policies have it.
    The `crashed` policies failed in runs that another completed, and cannot lead.
    """

    def __init__(self, cases: Sequence[Case]) -> None:
        self._first, experiment = cases[0], cases[0].experiment
        self.policies = list(dict.fromkeys(str(case.settings["policy"]) for case in cases))
        keys = [key for key in experiment.settings if key != "policy"]
        self._runs = pd.concat(
            case.runs.assign(case=repr([setting(case.settings[key]) for key in keys]))
            for case in cases
        )
        if experiment.is_fog and "queue_growing" in self._runs:
            backlogs = application_columns(self._runs, "fog", "unfinished_loops")
            unfinished = self._runs[list(backlogs)].sum(axis="columns")
            self._runs[STUCK] = unfinished * self._runs["queue_growing"]
        self._runs = self._runs.reset_index(drop=True)
        self.crashed = _crashed(experiment)

    def by_case(self, metric: str, policies: Sequence[str]) -> pd.DataFrame:
        """Return a row of means for each case, and a column for each policy that has any."""
        runs = self._runs[self._runs["policy"].isin(policies)]
        table = runs.pivot_table(metric, ["case", "seed"], "policy", sort=False)
        return table.dropna().groupby("case", sort=False).mean()

    def steps(self) -> Iterator[Step]:
        """Yield the steps that are taken until one policy is left, or no metric is."""
        racing = self._starters()
        if len(racing) == 1 and (step := self._step(self._first.metric, MEAN, racing)):
            yield step
        for metric, rule in self._order():
            if len(racing) > 1 and (step := self._step(metric, rule, racing)):
                racing = step.kept
                yield step

    def _starters(self) -> list[str]:
        """Leave out the crashed policies, unless each of the others does less work than one."""
        sound = [policy for policy in self.policies if policy not in self.crashed]
        checks = list(product(self.crashed, self._first.experiment.shares))
        does_less = (any(self.drops_out(policy, *check) for check in checks) for policy in sound)
        return self.policies if all(does_less) else sound

    def drops_out(self, policy: str, rival: str, metric: str) -> Step | None:
        """Return the step in which a policy would lose to one rival by its work or its lateness."""
        shares = self._first.experiment.shares
        rule = AMOUNT if metric in AMOUNTS else SHARE if metric in shares else LATE
        step = self._step(metric, rule, [policy, rival]) if metric in self._runs else None
        return step if step and policy not in step.kept else None

    def _order(self) -> list[tuple[str, str]]:
        """Return the metric and the rule of each step.

        The rates come first and the times last, each from the one in which policies differ most.
        A metric that the user chose takes the place of the times, so lateness cannot buy a lead.
        """
        case, experiment = self._first, self._first.experiment
        shares = experiment.shares
        rates = [name for name in case.metrics if not share_beside(name, shares) and is_share(name)]
        others = [name for name in case.metrics if name not in rates]
        if experiment.metric and not share_beside(experiment.metric, shares):
            return [(experiment.metric, MEAN)]
        first = [(name, MEAN) for name in rates]
        first += [(name, SHARE) for name in shares if not is_counted(name, case)]
        if experiment.metric and direction(experiment.metric):
            first += [(name, LATE) for name in experiment.rates_in_time]
        first.sort(key=lambda pair: -self._spread(pair[0]))
        guards = [(name, SHARE) for name in shares if is_counted(name, case)]
        guards += [("loss_rate", SHARE), (STUCK, BACKLOG)] * experiment.is_fog
        guards += [(name, AMOUNT) for name in AMOUNTS]
        loops = application_columns(rates, "fog", "success_rate").values()
        delays = [loop.column_for("delay_s") for loop in loops]
        times = others or (delays if experiment.is_fog else [case.time])
        if experiment.is_fog:
            times = sorted((n for n in times if n in self._runs), key=self._ratio, reverse=True)
        order = [*first, *guards, *((name, MEAN) for name in times)]
        return [(metric, rule) for metric, rule in order if metric in self._runs]

    @property
    def _share_gap(self) -> float:
        """How far behind the best a policy's share may be.

        A percentile looks at few tasks, so a policy must not lose a large part of even those.
        """
        tail = re.search(r"p(\d\d)_(response|delay)_s$", self._first.metric)
        return min(SHARE_GAP, OF_THE_TAIL * (1 - int(tail[1]) / 100)) if tail else SHARE_GAP

    def _can_differ_in_amount(self, table: pd.DataFrame, racing: list[str]) -> bool:
        runs = self._runs[self._runs["policy"].isin(racing)]
        return len(table.columns) == len(racing) and bool((runs["completed"] < runs["tasks"]).any())

    def _spread(self, metric: str) -> float:
        means = self.by_case(metric, self.policies).mean()
        return float(np.nan_to_num(means.max() - means.min()))

    def _ratio(self, metric: str) -> float:
        means = self.by_case(metric, self.policies).mean()
        return float(means.max() / means.min()) if means.min() > 0 else 1.0

    def _step(self, metric: str, rule: str, racing: list[str]) -> Step | None:
        table = self.by_case(metric, racing)
        if table.empty or (rule == AMOUNT and not self._can_differ_in_amount(table, racing)):
            return None
        sign = direction(metric) or -1
        means = table.mean().sort_values(ascending=sign < 0, kind="stable")
        best, is_by_one_case = table[means.index[0]], False
        if rule == MEAN:
            is_behind = sign * (best.mean() - means) > TIE * abs(best.mean())
        elif rule == BACKLOG:
            is_behind = table.gt(LARGER_BACKLOG * best, axis="index").any()
        else:
            gap = SHARE_GAP if rule == LATE else self._share_gap
            allowed = SHARE_GAP * best if rule == AMOUNT else gap
            is_behind = (sign * table).lt(sign * best - allowed, axis="index").any()
            is_by_one_case = any(is_behind & (sign * means >= (sign * best - allowed).mean()))
        kept = [str(policy) for policy in means.index if not is_behind[policy]]
        return Step(metric, rule, means, kept, is_by_one_case)
