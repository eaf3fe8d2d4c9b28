"""Say which of an experiment's policies leads, how clearly, and what speaks against that."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from watsapi.analysis.comparing.judging import SHARE_GAP, direction, is_counted
from watsapi.analysis.comparing.matching import Case, Match, alike, between, cases_of
from watsapi.analysis.comparing.standings import BACKLOG, LATE, MEAN, Standings, Step
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.intervals import CONFIDENCE, holm
from watsapi.analysis.predictions.intervals import lead_over_error
from watsapi.analysis.shares import AMOUNTS, is_share, share_beside
from watsapi.analysis.text.headings import amount, words
from watsapi.analysis.text.numbers import p_value
from watsapi.analysis.text.settings import short_names
from watsapi.results.applications import application_columns
from watsapi.wording import counted, listing

# A time that does not judge is worth a sentence if the leader's is this many times its rival's.
MUCH_WORSE = 1.5
# These can speak against a leader, as can the success rate and the mean delay of a fog's loops.
_RATES, _TIMES = ("success_rate", "workflow_success_rate"), ("makespan_s", "mean_response_s")
_ONE_CASE = "Those are means over the cases, and the gap is too large in at least one case."


class Verdict(NamedTuple):
    """Which policy leads within one folder, and the sentences that say so.

    `leader` is None if policies tie or trade off, or if it is not known which way is better.
    """

    within: str
    leader: str | None
    metric: str
    statement: str


def verdict_on(experiment: Experiment) -> Verdict | None:
    """Judge an experiment's policies, or return None if no two have a case in common."""
    if experiment.runs["policy"].nunique() < 2 or not (cases := cases_of(experiment)):
        return None
    standings = Standings(cases)
    if not (steps := list(standings.steps())):
        return None
    text = _Statement(cases, standings, steps)
    return Verdict(experiment.label, text.leader, steps[-1].metric, " ".join(text.sentences()))


class _Statement:
    """The sentences of a verdict. The last of the `steps` decides it, between two policies."""

    def __init__(self, cases: Sequence[Case], standings: Standings, steps: Sequence[Step]) -> None:
        self._cases, self._experiment, self._standings = cases, cases[0].experiment, standings
        *self._earlier, self._last = steps
        self._names = short_names(self._experiment.runs["policy"].unique())
        self._ranked = [str(policy) for policy in self._last.means.index]
        self._sign = direction(self._last.metric)
        rivals = self._ranked[1:] if self._sign else self._ranked[:0:-1]
        self._guards = {rival: self._guards_against(rival) for rival in rivals}
        spoilers = [rival for rival in rivals if self._guards[rival]]
        self._pair = [self._ranked[0], *(spoilers or rivals)[:1]]

    @property
    def leader(self) -> str | None:
        is_alone = len(self._last.kept) == 1 and self._ranked[0] not in self._standings.crashed
        return self._ranked[0] if is_alone and self._sign and not self._trade_offs else None

    def sentences(self) -> Iterator[str]:
        yield from self._opening()
        yield from self._beside()
        for step in [*self._earlier, *[self._last] * (self._last.rule == BACKLOG)]:
            yield from self._left_behind(step)
        yield from self._without_values()

    @cached_property
    def _rates(self) -> list[str]:
        """The rates that weigh as much as the one that decided. It is empty if none did."""
        case, shares = self._cases[0], self._experiment.shares
        rates = [*filter(is_share, case.metrics), *(s for s in shares if not is_counted(s, case))]
        if chosen := self._experiment.metric:
            rates = [*shares, *self._experiment.rates_in_time]
        has_decided = self._last.metric in rates and self._last.metric != chosen
        return list(dict.fromkeys(rates)) if has_decided else []

    def _guards_against(self, rival: str) -> list[Step]:
        """Return the steps that a rival would have won, had the race not been over before them."""
        experiment = self._experiment
        names = [name for name in self._rates if experiment.metric or name in experiment.shares]
        names += AMOUNTS if names and experiment.metric else ()
        steps = (self._standings.drops_out(self._ranked[0], rival, name) for name in names)
        return [step for step in steps if step]

    @cached_property
    def _trade_offs(self) -> list[str]:
        """What stands against the rate that has decided, or against the delay of a fog's loop."""
        if len(self._pair) < 2:
            return []
        judging = self._cases[0].metrics if self._experiment.is_fog else ()
        delays = application_columns(judging, "fog", "delay_s")
        if self._last.metric in delays:
            return [name for name in delays if self._is_much_higher(name)]
        behind = [name for name in self._rates if -self._gain(name) > SHARE_GAP]
        guards = [step.metric for step in self._guards[self._pair[1]]]
        names = list(dict.fromkeys(behind + guards))
        return [name for name in names if name not in AMOUNTS] or names

    def _opening(self) -> Iterator[str]:
        step, pair, label = self._last, self._pair, self._experiment.label
        is_sweep = len(self._standings.by_case(step.metric, pair)) > 1
        what = words(step.metric) + ", averaged over the sweep" * is_sweep
        best, *other = (amount(step.metric, mean) for mean in self._means(step.metric))
        if step.rule == BACKLOG and len(step.kept) == 1:
            yield f"In {label}, {self._listed(step.kept)} keeps up with the load best."
        elif not other and self._standings.crashed:
            yield f"In {label}, only {self._listed(pair)} is left, and its {what} is {best}."
        elif not other:
            yield f"In {label}, only {self._listed(pair)} has a {what}: {best}."
        elif len(step.kept) > 1:
            yield f"In {label}, {self._listed(step.kept)} tie in {what}: {best}."
        elif self._trade_offs:
            against = [f"the {words(name)} is {self._both(name)}" for name in self._trade_offs]
            yield (
                f"In {label}, no policy leads: the {what} is {self._both(step.metric)}, but "
                f"{listing(against)}."
            )
            steps = (own for own in self._guards[pair[1]] if own.metric in self._trade_offs)
            yield from [_ONE_CASE] * any(own.is_by_one_case for own in steps)
        else:
            role = "highest" if not self._sign else "next"
            is_next = len(self._ranked) == len(self._standings.policies)
            yield (
                f"In {label}, {self._names[pair[0]]} has the "
                f"{'highest' if self._sign > 0 else 'lowest'} {what}: {best}, against {other[0]} "
                f"for {f'the {role}, ' * is_next}{self._names[pair[1]]}."
            )
            yield from self._certainty(pair[1], "lead" if self._sign else "gap")
            if not self._sign:
                yield "It is not known whether more of that is better, so neither is the leader."

    def _certainty(self, rival: str, gap: str) -> Iterator[str]:
        """Say how sure the lead is. One that the model's error could reverse is never clear."""
        metric = self._last.metric
        leads = pd.Series(
            [lead_over_error(a.runs, b.runs, metric) for a, b in self._matches(rival)]
        )
        uncertain, cases = int((leads < 1).sum()), leads.count()
        if not uncertain or uncertain < cases:
            yield self._clarity(rival, gap)
        if uncertain:
            where = f" in {uncertain:,} of {counted(cases, 'case')}" * int(cases > 1)
            yield f"That {gap} is uncertain{where}: the model's error could reverse it."
        elif cases:
            yield "It is larger than the model's error."

    def _clarity(self, rival: str, gap: str) -> str:
        """Say whether the lead over a rival could be chance.

        The leader was picked from all the policies, so its tests against each are one family.
        """
        sign = direction(self._last.metric) or -1
        metric = self._last.metric
        tests = [(p, m, between(*m, metric)) for p in self._ranked[1:] for m in self._matches(p)]
        corrected = holm([found.p_value for *_, found in tests])
        own = [
            (found, 1.0 if lead_over_error(a.runs, b.runs, metric) < 1 and p >= 0 else p)
            for (policy, (a, b), found), p in zip(tests, corrected, strict=True)
            if policy == rival
        ]
        if not (own := [(found, p) for found, p in own if not np.isnan(p)]):
            return f"With one run to compare there is no interval, so that {gap} may be chance."
        clear = sum(sign * found.size > 0 and p < 1 - CONFIDENCE for found, p in own)
        if len(own) > 1:
            cases = f"{clear} of {counted(len(own), 'case')}"
            behind = sum(sign * found.size < 0 and p < 1 - CONFIDENCE for found, p in own)
            reverse = f" It is clearly reversed in {behind}." * bool(behind)
            return f"That {gap} is clear in {cases}, by Holm's p-values.{reverse}"
        [(found, p)] = own
        shown = p_value(p) if p_value(p).startswith("<") else f"= {p_value(p)}"
        return (
            f"That {gap} {'is clear' if clear else 'may be chance'}: "
            f"{'Holm ' * (len(tests) > 1)}p {shown}, over {counted(found.subject_runs, 'run')}."
        )

    def _matches(self, rival: str) -> list[Match]:
        """Pair the cases of the first policy with those of a rival.

        Cases count once if they differ only in parameters that neither policy takes.
        """
        pair = self._ranked[0], rival
        ignored = self._experiment.results.manifest.get("ignored", {})
        keys = [key for key in self._experiment.settings if key != "policy"]
        used = [key for key in keys if not all(key in ignored.get(p, ()) for p in pair)]
        first, second = ([c for c in self._cases if c.settings["policy"] == p] for p in pair)
        once = {repr([m[0].settings[key] for key in used]): m for m in alike(first, second, keys)}
        return list(once.values())

    def _beside(self) -> Iterator[str]:
        """Give the share done beside a time, and what speaks against the first policy."""
        case, shares, step = self._cases[0], self._experiment.shares, self._last
        if len(self._pair) < 2:
            return
        if share_beside(step.metric, shares):
            for share in (name for name in shares if (self._means(name) < 1).any()):
                yield f"The {words(share)} is {self._both(share)}."
        in_time = self._experiment.rates_in_time
        for rate in self._columns(_RATES, of_loops="success_rate"):
            is_told = rate in (step.metric, *case.metrics, *shares, *self._trade_offs)
            if not is_told and -self._gain(rate) > SHARE_GAP:
                yield f"But the {words(rate)} is {self._both(rate)}."
            elif not is_told and rate in in_time and self._means(rate).iloc[0] < 1 - SHARE_GAP:
                yield f"The {words(rate)} is only {self._both(rate)}."
        own = application_columns(case.runs, "tasks", "success_rate")
        gains = {name: self._gain(name) for name in own if name != step.metric}
        if behind := [name for name, gain in gains.items() if -gain > SHARE_GAP]:
            rate = min(behind, key=gains.__getitem__)
            yield f"But the {words(rate)} is {self._both(rate)}."
        stuck = application_columns(case.runs, "fog", "unfinished_loops")
        for count in (name for name in stuck if self._is_much_higher(name, allowance=1)):
            yield f"But there are more {words(count)}, which no delay counts: {self._both(count)}."
        yield from self._times()

    def _times(self) -> Iterator[str]:
        """Give the times that did not decide, and any in which the first policy is far behind."""
        step = self._last
        times = [name for name in self._cases[0].metrics if not is_share(name)]
        for metric in dict.fromkeys([*times, *self._columns(_TIMES, of_loops="delay_s")]):
            first, second = self._means(metric)
            if metric in (step.metric, *self._trade_offs) or np.isnan(first - second):
                continue
            if step.rule == LATE and metric in times:
                yield from self._overruled(metric)
            elif step.rule != MEAN and metric in times:
                both = self._both(metric)
                yield f"Over only the work that each did, the {words(metric)} is {both}."
            elif -self._gain(metric) > second * (SHARE_GAP if metric in times else MUCH_WORSE - 1):
                yield f"But the {words(metric)} is {self._both(metric)}."

    def _overruled(self, metric: str) -> Iterator[str]:
        """Give the chosen metric where deadlines decided, and say why a rival's lead is none."""
        step, rival = self._last, self._pair[1]
        yield f"The {words(metric)} is {self._both(metric)}."
        if self._gain(metric) < 0 and self.leader:
            rate = f"{amount(step.metric, step.means[rival])} for {self._names[rival]}"
            yield f"But the {words(step.metric)} is {rate}, which therefore cannot lead."
            yield from [_ONE_CASE] * step.is_by_one_case

    def _columns(self, of_tasks: Sequence[str], of_loops: str) -> list[str]:
        """Return those of some columns that the runs have, or in a fog a metric of each loop."""
        runs = self._cases[0].runs
        if self._experiment.is_fog:
            return list(application_columns(runs, "fog", of_loops))
        return [name for name in runs.columns if name in of_tasks]

    def _left_behind(self, step: Step) -> Iterator[str]:
        out = [str(policy) for policy in step.means.index if policy not in step.kept]
        values = listing(
            [f"{amount(step.metric, step.means[p])} for {self._names[p]}" for p in out]
        )
        best = amount(step.metric, step.means.iloc[0])
        if step.rule == BACKLOG and out:
            yield (
                f"Under {self._listed(out)} a longer queue is still growing at the end, and delays "
                "leave out the passes that are stuck in it."
            )
        elif step.rule == MEAN:
            tie = f"{self._listed(step.kept)} tie in {words(step.metric)}, at {best}"
            yield f"That decides, as {tie}{f', against {values}' * bool(out)}."
        elif out and step.rule == LATE:
            yield (
                f"{self._listed(out)} met fewer deadlines, and so cannot lead: the "
                f"{words(step.metric)} is {values}, against {best}."
            )
        elif out:
            yield (
                f"{self._listed(out)} did less of the work, and so cannot lead: the "
                f"{words(step.metric)} is {values}, against {best}."
            )
        yield from [_ONE_CASE] * step.is_by_one_case

    def _without_values(self) -> Iterator[str]:
        seen = {str(p) for step in self._earlier for p in step.means.index if p not in step.kept}
        crashed = self._standings.crashed
        if crashed:
            yield f"{self._listed(crashed)} failed in more runs than a rival, and so cannot lead."
        if missing := [p for p in self._names if p not in (*seen, *self._ranked, *crashed)]:
            yield f"There is no {words(self._last.metric)} for {self._listed(missing)}."

    def _means(self, metric: str) -> "pd.Series[float]":
        """Return the pair's means, over the runs that both of them have."""
        return self._standings.by_case(metric, self._pair).mean().reindex(self._pair)

    def _gain(self, metric: str) -> float:
        first, second = self._means(metric)
        return float(direction(metric) * (first - second))

    def _is_much_higher(self, metric: str, allowance: float = 0.0) -> bool:
        first, second = self._means(metric)
        return bool(first > MUCH_WORSE * second + allowance)

    def _both(self, metric: str) -> str:
        means = self._means(metric)
        return listing([f"{amount(metric, means[p])} for {self._names[p]}" for p in self._pair])

    def _listed(self, policies: Sequence[str]) -> str:
        return listing([self._names[policy] for policy in policies])
