"""The two or three sentences with which a report opens."""

from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.accuracy.errors import Accuracy, pooled
from watsapi.analysis.comparing.matching import Case, alike, cases_of
from watsapi.analysis.display import class_names, counted, heading, number, percent
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.intervals import difference_margin

_HIGHER_IS_BETTER = ("success_rate", "completion_rate", "gips", "giga_ops", "messages_per_s")
_LOWER_IS_BETTER = ("_s", "_j", "_bytes", "cost", "miss_rate", "loss_rate")


def conclusion(experiments: Sequence[Experiment], accuracies: Sequence[Accuracy]) -> str:
    """Speak of the first folder with several policies, and of real runs before simulated ones."""
    ordered = sorted(
        experiments, key=lambda e: (e.runs["policy"].nunique() < 2, e.source == "simulated")
    )
    sentences = list(_policies(ordered[0]))
    if accuracies:
        errors = pooled(accuracies)
        median, worst, _ = errors.summary.to_numpy()[0]
        sources = " and ".join(dict.fromkeys(accuracy.real.source for accuracy in accuracies))
        sentences.append(
            f"Against the {sources} runs, the simulation's {_words(errors.metrics[0].column)} "
            f"is off by {percent(median, '')} at the median and {percent(worst, '')} at worst."
        )
    elif all(experiment.source == "simulated" for experiment in experiments):
        sentences.append("All figures are simulated, and none was checked against real runs.")
    return " ".join(sentences)


def _policies(experiment: Experiment) -> Iterator[str]:
    if not (cases := cases_of(experiment)):
        return
    metric, names = cases[0].metric, class_names(experiment.runs["policy"].unique())
    scores = pd.Series([case.values(metric).mean() for case in cases])
    means = scores.groupby([case.settings["policy"] for case in cases]).mean().dropna()
    unit, what = " s" * metric.endswith("_s"), _words(metric)
    if len(means) < 2:
        low, high = (f"{number(value)}{unit}" for value in (scores.min(), scores.max()))
        span = f"is {low}" if low == high else f"goes from {low} to {high} over {len(cases)} cases"
        yield f"In {experiment.label}, the {what} {span}."
        return
    rises = metric.endswith(_HIGHER_IS_BETTER)
    has_direction = rises or metric.endswith(_LOWER_IS_BETTER)
    ranked = list(means.sort_values(ascending=not rises).items())
    (first, best), (second, other) = ranked[0], ranked[1 if has_direction else -1]
    over = ", averaged over the sweep" if len(cases) > len(means) else ""
    rival, gap = ("next", "lead") if has_direction else ("highest", "gap")
    yield (
        f"In {experiment.label}, {names[str(first)]} has the {'highest' if rises else 'lowest'} "
        f"{what}{over}: {number(best)}{unit}, against {number(other)}{unit} for the {rival}, "
        f"{names[str(second)]}."
    )
    rivals = [[case for case in cases if case.settings["policy"] == p] for p in (first, second)]
    pairs = list(
        alike(rivals[0], rivals[1], [key for key in experiment.settings if key != "policy"])
    )
    leads = [_lead(*pair, metric, 1 if rises else -1) for pair in pairs]
    if not (judged := [lead for lead in leads if lead is not None]):
        yield f"With one repetition there is no interval, so that {gap} may be chance."
    elif len(judged) == 1:
        yield f"That {gap} is {'clear of' if judged[0] else 'within'} its 95 % interval."
    else:
        share = f"{sum(judged)} of {counted(len(judged), 'case')}"
        yield f"That {gap} is clear of the 95 % interval in {share}."


def _lead(first: Case, second: Case, metric: str, sign: int) -> bool | None:
    values = first.values(metric), second.values(metric)
    margin = difference_margin(*values)
    return None if pd.isna(margin) else bool(sign * (values[0].mean() - values[1].mean()) > margin)


def _words(metric: str) -> str:
    owner, _, title = heading(metric).partition(" (")[0].rpartition(": ")
    return title[:1].lower() + title[1:] + (f" of {owner}" if owner else "")
