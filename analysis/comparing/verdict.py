"""Say which of an experiment's policies leads, how clearly, and what speaks against that."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from watsapi.analysis.comparing.judging import SHARE_GAP, direction
from watsapi.analysis.comparing.matching import Case, alike, between, cases_of
from watsapi.analysis.comparing.standings import BACKLOG, MEAN, Standings, Step
from watsapi.analysis.display import class_names, counted
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.intervals import CONFIDENCE, Difference, holm
from watsapi.analysis.shares import is_share, share_beside
from watsapi.analysis.wording import amount, listing, p_value, words


class Verdict(NamedTuple):
    """`leader` is None if policies tie, or if it is not known which way `metric` is better."""

    within: str
    leader: str | None
    metric: str
    statement: str


def verdict_on(experiment: Experiment) -> Verdict | None:
    """Return None unless two policies have a case in common."""
    if experiment.finished["policy"].nunique() < 2 or not (cases := cases_of(experiment)):
        return None
    standings = Standings(cases)
    if not (steps := list(standings.steps())):
        return None
    last, text = steps[-1], _Statement(cases, standings, steps)
    has_leader = len(last.kept) == 1 and (last.rule != MEAN or direction(last.metric))
    leader = last.kept[0] if has_leader else None
    return Verdict(experiment.label, leader, last.metric, " ".join(text.sentences()))


class _Statement:
    """The sentences of a verdict. The last of the `steps` decides it."""

    def __init__(self, cases: Sequence[Case], standings: Standings, steps: Sequence[Step]) -> None:
        self._cases, self._experiment, self._standings = cases, cases[0].experiment, standings
        *self._earlier, self._last = steps
        self._names = class_names(standings.policies)
        self._ranked = [str(policy) for policy in self._last.means.index]

    def sentences(self) -> Iterator[str]:
        step, label = self._last, self._experiment.label
        is_sweep = len(self._standings.by_case(step.metric, self._ranked)) > 1
        what = words(step.metric) + ", averaged over the sweep" * is_sweep
        best, pair = amount(step.metric, step.means.iloc[0]), self._ranked[:2]
        if step.rule == BACKLOG and len(step.kept) == 1:
            yield f"In {label}, only {self._listed(step.kept)} keeps up with the load."
        elif len(pair) < 2:
            yield f"In {label}, only {self._listed(pair)} has a {what}: {best}."
        elif len(step.kept) > 1:
            yield f"In {label}, {self._listed(step.kept)} tie in {what}: {best}."
        else:
            sign = direction(step.metric)
            rival = pair[1] = self._ranked[1 if sign else -1]
            yield (
                f"In {label}, {self._names[pair[0]]} has the {'highest' if sign > 0 else 'lowest'} "
                f"{what}: {best}, against {amount(step.metric, step.means[rival])} for the "
                f"{'next' if sign else 'highest'}, {self._names[rival]}."
            )
            yield self._clarity(rival, "lead" if sign else "gap")
        yield from self._beside(pair)
        for earlier in [*self._earlier, *[step] * (step.rule == BACKLOG)]:
            yield from self._left_behind(earlier)
        yield from self._without_values()

    def _clarity(self, rival: str, gap: str) -> str:
        """The leader was picked from all the policies, so its tests against each are one family."""
        sign = direction(self._last.metric) or -1
        tests = [(p, found) for p in self._ranked[1:] for found in self._differences(p)]
        corrected = holm([found.p_value for _, found in tests])
        own = [(f, p) for (policy, f), p in zip(tests, corrected, strict=True) if policy == rival]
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

    def _differences(self, rival: str) -> Iterator[Difference]:
        """Cases count once if they differ only in parameters that neither policy takes."""
        pair = self._ranked[0], rival
        ignored = self._experiment.results.manifest.get("ignored", {})
        keys = [key for key in self._experiment.settings if key != "policy"]
        used = [key for key in keys if not all(key in ignored.get(p, ()) for p in pair)]
        first, second = ([c for c in self._cases if c.settings["policy"] == p] for p in pair)
        once = {repr([m[0].settings[key] for key in used]): m for m in alike(first, second, keys)}
        return (between(*match, self._last.metric) for match in once.values())

    def _beside(self, pair: list[str]) -> Iterator[str]:
        """Give the share done beside a time, and any judging metric that favours the second."""
        case, shares, step = self._cases[0], self._experiment.shares, self._last
        if len(pair) < 2:
            return
        if share := share_beside(step.metric, shares):
            means = self._standings.by_case(share, pair).mean().reindex(pair)
            if (means < 1).any():
                yield f"The {words(share)} is {self._both(share, pair)}."
        for metric in (name for name in case.metrics if name != step.metric):
            first, second = self._standings.by_case(metric, pair).mean().reindex(pair)
            if step.rule != MEAN and not is_share(metric) and not np.isnan(first - second):
                both = self._both(metric, pair)
                yield f"Over only the work that each did, the {words(metric)} is {both}."
            elif direction(metric) * (second - first) > SHARE_GAP * (is_share(metric) or second):
                yield f"But the {words(metric)} is {self._both(metric, pair)}."

    def _left_behind(self, step: Step) -> Iterator[str]:
        out = [str(policy) for policy in step.means.index if policy not in step.kept]
        values = listing(
            [f"{amount(step.metric, step.means[p])} for {self._names[p]}" for p in out]
        )
        best = amount(step.metric, step.means.iloc[0])
        if step.rule == BACKLOG and out:
            yield (
                f"Under {self._listed(out)} the queue is still growing at the end, and delays "
                "leave out the passes that are stuck in it."
            )
        elif step.rule == MEAN:
            tie = f"{self._listed(step.kept)} tie in {words(step.metric)}, at {best}"
            yield f"That decides, as {tie}{f', against {values}' * bool(out)}."
        elif out:
            yield (
                f"{self._listed(out)} did less of the work, and so cannot lead: the "
                f"{words(step.metric)} is {values}, against {best}."
            )

    def _without_values(self) -> Iterator[str]:
        seen = {str(p) for step in self._earlier for p in step.means.index if p not in step.kept}
        everyone = map(str, self._experiment.finished["policy"].unique())
        if missing := [p for p in everyone if p not in seen and p not in self._ranked]:
            names = listing([self._names.get(policy, policy) for policy in missing])
            yield f"There is no {words(self._last.metric)} for {names}."

    def _both(self, metric: str, pair: list[str]) -> str:
        means = self._standings.by_case(metric, pair).mean().reindex(pair)
        return listing([f"{amount(metric, means[p])} for {self._names[p]}" for p in pair])

    def _listed(self, policies: Sequence[str]) -> str:
        return listing([self._names[policy] for policy in policies])
