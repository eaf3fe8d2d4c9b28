"""What a reader should know of some results before trusting their figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from watsapi.analysis.display import EMULATED, counted
from watsapi.analysis.experiments import Experiment


def notes_on(experiments: Sequence[Experiment]) -> Iterator[str]:
    for experiment in experiments:
        yield from _caveats(experiment)
    yield from _recorded_notes(experiments)


def _caveats(experiment: Experiment) -> Iterator[str]:
    label, finished = experiment.label, experiment.finished
    if failed := len(experiment.runs) - len(finished):
        yield f"Left out of {label}: {counted(failed, 'run')} that failed."
    if experiment.metric and (blank := int(finished[experiment.metric].isna().sum())):
        runs = f"{blank:,} of the {counted(len(finished), 'run')}"
        yield f"{experiment.metric} has no value in {runs} of {label}. Its means leave those out."
    partial = int((finished["completed"] < finished["tasks"]).sum())
    if partial and not any(name.endswith("_rate") for name in experiment.judged_by):
        yield (
            f"{label} has {counted(partial, 'run')} with unfinished tasks. "
            "Times cover only the tasks that finished, so read them with the completion rate."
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
