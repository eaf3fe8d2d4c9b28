"""What a reader should know of some results before trusting their figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from watsapi.analysis.experiments import EMULATED, Experiment, split, varying
from watsapi.analysis.text.numbers import duration
from watsapi.analysis.text.settings import describe, short_names
from watsapi.wording import counted, listing

MOST_CASES_NAMED = 3
# Windows that differ by more than this share make energy and cost hard to compare.
WINDOW_GAP = 0.02


def notes_on(experiments: Sequence[Experiment]) -> Iterator[str]:
    for experiment in experiments:
        yield from _caveats(experiment)
        yield from growing_queues(experiment)
        yield from experiment.notes
    yield from _unlike_windows(experiments)
    yield from _recorded_notes(experiments)


def growing_queues(experiment: Experiment) -> Iterator[str]:
    """Name the cases in which most runs ended with a queue that was growing."""
    runs = experiment.finished
    if "queue_growing" not in runs or not runs["queue_growing"].any():
        return
    runs = runs.assign(policy=runs["policy"].map(short_names(runs["policy"].unique())))
    cases = list(split(runs, varying(runs, experiment.settings)))
    if names := [describe(case) for case, own in cases if own["queue_growing"].mean() > 0.5]:
        which = listing([f"({name})" if "," in name else name for name in names], MOST_CASES_NAMED)
        where = f" in {len(names):,} of {counted(len(cases), 'case')}: {which}" * (len(cases) > 1)
        yield (
            f"In {experiment.label}, the queue is still growing at the end of the run{where}. "
            "Mean times there depend on the run's length, and would be longer in a longer run."
        )


def _unlike_windows(experiments: Sequence[Experiment]) -> Iterator[str]:
    """Warn of cases whose energy and cost were measured over unlike times.

    Idle nodes draw power for as long as a run lasts, so one that ends later looks dearer.
    """
    tables = [e.finished.assign(folder=e.folder) for e in experiments if "window_s" in e.runs]
    for _, runs in split(pd.concat(tables), ["scenario", "source"]) if tables else ():
        keys = {key for e in experiments for key in e.settings if key in runs}
        windows = runs.groupby(["folder", *keys], dropna=False)["window_s"].mean()
        least, most = windows.min(), windows.max()
        if most > least * (1 + WINDOW_GAP) and not (experiments[0].is_fog or "horizon" in runs):
            what = "energy, carbon and cost"
            if "mean_containers" in runs:
                what = f"containers, their idle memory and any {what}"
            yield (
                f"In {runs['scenario'].iloc[0]}, {what} cover unlike windows, "
                f"from {duration(least)} to {duration(most)}, and a longer run idles for longer. "
                "Set a horizon past the longest run to give all cases one window."
            )


def _caveats(experiment: Experiment) -> Iterator[str]:
    label, finished = experiment.label, experiment.finished
    if failed := len(experiment.runs) - len(finished):
        policies = experiment.runs["policy"][experiment.runs["status"] != "completed"].unique()
        under = listing(list(short_names(policies).values()))
        yield f"Left out of {label}: {counted(failed, 'run')} that failed, under {under}."
    total, is_empty = counted(len(finished), "run"), finished["tasks"] == 0
    if empty := int(is_empty.sum()):
        yield f"No task arrived in {empty:,} of the {total} of {label}. Means leave those out."
    for metric in experiment.judged_by or ["makespan_s"] * (not experiment.is_fog):
        if blank := int((finished[metric].isna() & ~is_empty).sum()):
            yield (
                f"{metric} has no value in {blank:,} of the {total} of {label}. Its means leave "
                "those out, and its differences use only the seeds that both sides have."
            )
    partial = int((finished[experiment.shares] < 1).any(axis="columns").sum())
    if partial and not any(name.endswith("_rate") for name in experiment.judged_by):
        yield (
            f"{label} has {counted(partial, 'run')} with unfinished "
            f"{'passes' if experiment.is_fog else 'tasks'}. Times, energy and cost cover only the "
            "work that was done, so read them with the share that was done."
        )
    if "error" in finished and (shaken := int(finished["error"].notna().sum())):
        yield f"The means of {label} include {counted(shaken, 'run')} that got over a fault."


def _recorded_notes(experiments: Sequence[Experiment]) -> Iterator[str]:
    """Yield each of the manifests' notes once, after the names of the results that it is about."""
    about = defaultdict(list)
    for experiment in experiments:
        notes = [str(note) for note in experiment.results.manifest.get("notes", [])]
        if experiment.source == "emulated" and "emulated" not in " ".join(notes).lower():
            yield EMULATED
        for note in notes:
            about[note].append(experiment.label)
    for note, labels in about.items():
        yield f"On {' and '.join(labels)}. {note}"
