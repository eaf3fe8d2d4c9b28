"""The few sentences with which a report opens."""

from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.accuracy.errors import Accuracy, Errors, pooled
from watsapi.analysis.accuracy.metrics import Metric
from watsapi.analysis.comparing.matching import cases_of
from watsapi.analysis.comparing.notes import growing_queues
from watsapi.analysis.comparing.verdict import verdict_on
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.shares import share_beside
from watsapi.analysis.text.headings import amount, words
from watsapi.analysis.text.numbers import percent
from watsapi.wording import counted

# An error is much further off than the judging metric's if it is larger by both of these.
FURTHER_TIMES, FURTHER_BY = 1.5, 0.05
MOST_RANGES = 4


def conclusion(experiments: Sequence[Experiment], accuracies: Sequence[Accuracy]) -> str:
    """Speak of the first folder with several policies, and of real runs before simulated ones."""
    first = min(
        experiments, key=lambda e: (e.runs["policy"].nunique() < 2, e.source == "simulated")
    )
    verdict = verdict_on(first)
    alike = [e for e in experiments if e.source == first.source][:MOST_RANGES]
    sentences = [verdict.statement] if verdict else [text for e in alike for text in _range(e)]
    sentences += growing_queues(first)
    if len({accuracy.real for accuracy in accuracies}) < len(accuracies):
        for accuracy in accuracies:  # Rival simulations of the same runs are never pooled.
            sentences += _errors(accuracy, accuracy.real.source, f" in {accuracy.simulated.tag}")
    elif accuracies:
        sources = " and ".join(dict.fromkeys(accuracy.real.source for accuracy in accuracies))
        sentences += _errors(pooled(accuracies), sources)
    elif all(experiment.source == "simulated" for experiment in experiments):
        sentences.append("All figures are simulated, and none was checked against real runs.")
        sentences += first.results.manifest.get("predictions", {}).get("statements", [])[:1]
    return " ".join(sentences)


def _range(experiment: Experiment) -> Iterator[str]:
    """Give the values of the judging metric, and the share done if work was lost."""
    if not (cases := cases_of(experiment)):
        return
    judge = cases[0].metric
    for metric in filter(None, [judge, share_beside(judge, experiment.shares)]):
        means = pd.Series([case.runs[metric].mean() for case in cases]).dropna()
        if len(means) and (metric == judge or means.min() < 1):
            low, high = amount(metric, means.min()), amount(metric, means.max())
            span = f"goes from {low} to {high} over {len(means)} cases"
            span = f"is {low}" if low == high else span
            yield f"In {experiment.label}, the {words(metric)} {span}."


def _errors(errors: Errors, sources: str, where: str = "") -> Iterator[str]:
    """Give the error of the judging metric, and of those that are much further off."""

    def sizes(metric: Metric) -> str:
        median, worst = (percent(size, "") for size in errors.median_and_worst(metric))
        if (count := errors.count(metric)) == 1:
            return f"{worst}, in 1 case"
        return f"{median} at the median and {worst} at worst, over {counted(count, 'case')}"

    known = [metric for metric in errors.metrics if errors.count(metric)]
    for judge in known[:1]:
        yield (
            f"Against the {sources} runs, the simulation's {words(judge.column)}{where} "
            f"is off by {sizes(judge)}."
        )
        further = [
            metric
            for metric in known
            for own, its in zip(*map(errors.median_and_worst, (metric, judge)), strict=True)
            if own > max(FURTHER_TIMES * its, its + FURTHER_BY)
        ]
        further = sorted(set(further), key=lambda m: (-errors.median_and_worst(m)[1], m))
        for metric in further:
            yield f"Its {words(metric.column)} is further off: {sizes(metric)}."
    yield from errors.beyond_measure
    yield from errors.held
