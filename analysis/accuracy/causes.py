"""Split a simulation's error into its causes, by replaying the real runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from watsapi.analysis.accuracy.metrics import Metric
from watsapi.analysis.comparing.matching import Match
from watsapi.analysis.experiments import Experiment
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.numbers import percent
from watsapi.wording import counted

MOST_RUNS, MOST_TASKS, MOST_TASKS_OF_A_RUN = 48, 30_000, 5_000
NEGLIGIBLE = 0.01

# Each cause's name in a table and in a sentence, and what to do about it: for a scenario with
# stated figures, and for one that is calibrated already.
_RECORD = (
    "give both worlds the same scenario and seeds, and use self.record() to see what the policy "
    "saw in each"
)
_CAUSES = {
    "speed": (
        "Nodes' speed",
        "the nodes running at another speed",
        "calibrate just before the real runs, or from them with `watsapi calibrate --from`",
        "look for what slows the nodes or speeds them up, such as other programs or shared cores",
    ),
    "decisions": ("Policy's decisions", "the policy deciding differently", _RECORD, _RECORD),
    "model": (
        "Network and overhead",
        "the network and overhead figures",
        "measure both with `watsapi calibrate`, or fit them to these runs with --from",
        "see which phase differs, and whether other traffic or load met the real runs",
    ),
}


@dataclass(frozen=True, eq=False)
class Causes:
    """The error in one metric, split into its causes.

    `table` has a row for each case that was replayed, by its position among the matches. Its
    `speed`, `decisions` and `model` are fractions of the real value, and add up to the error of
    the replayed runs. The simulated scenario `is_calibrated` if its figures were measured.
    """

    metric: Metric
    table: pd.DataFrame
    runs: int
    is_calibrated: bool

    @property
    def main(self) -> str | None:
        """The largest of the three over all cases; None if all are negligible."""
        sizes = self.table.abs().mean()
        return str(sizes.idxmax()) if sizes.max() > NEGLIGIBLE else None

    @property
    def statement(self) -> str:
        """The split, its main cause, and what to do next."""
        speed, decisions, model = (percent(size, "") for size in self.table.abs().mean())
        found = (
            f"A replay of {counted(self.runs, 'run')} splits the mean error into {speed} from the "
            f"nodes' speed, {decisions} from the policy's decisions, and {model} from the model "
            "of network and overhead."
        )
        if self.main is None:
            return f"{found} All are small, so go on to the cases that you cannot run for real."
        _, cause, *advice = _CAUSES[self.main]
        return f"{found} Most of it comes from {cause}. Next, {advice[self.is_calibrated]}."

    def grid(self, names: "pd.Series[str]") -> Grid:
        rows = [[names[i], *map(percent, (*row, sum(row)))] for i, *row in self.table.itertuples()]
        header = ["Case", *(title for title, *_ in _CAUSES.values()), "Sum"]
        return Grid(f"{self.metric.title}: the error by its cause", header, rows)


def find_causes(
    simulated: Experiment,
    real: Experiment,
    matches: Sequence[Match],
    metric: Metric,
    errors: "pd.Series[float]",
) -> Causes | None:
    """Replay as many runs as is quick: the worst cases' first, then further repetitions."""
    wanted = sorted(
        (repetition, -abs(errors[index]), index, seed, run_id)
        for index, (_, case) in enumerate(matches)
        if case.tasks <= MOST_TASKS_OF_A_RUN and pd.notna(errors[index])
        for repetition, (seed, run_id) in enumerate(case.runs[["seed", "run_id"]].to_numpy())
    )
    rows, pairs, tasks = [], [], 0.0
    for *_, index, seed, run_id in wanted[:MOST_RUNS]:
        model, case = matches[index]
        if (tasks := tasks + case.tasks) <= MOST_TASKS:
            twins = model.runs[model.runs["seed"] == seed]
            twins = model.runs if twins.empty else twins
            pairs.append((int(twins["run_id"].iloc[0]), int(run_id)))
            seen = case.runs.loc[case.runs["run_id"] == run_id, metric.column]
            rows.append((index, twins[metric.column].mean(), seen.mean()))
    if not pairs:
        return None
    replays = real.kind.replay(simulated.results, real.results, pairs, bool(real.replay))
    values = pd.DataFrame(
        (index, first, *(metrics.get(metric.column) for metrics in both), last)
        for (index, first, last), both in zip(rows, replays, strict=True)
    )
    means = values.astype({2: float, 3: float}).groupby(0).mean().rename_axis("case").dropna()
    means = means[means[4] != 0]
    steps = -means.diff(axis="columns").iloc[:, 1:].div(means[4], axis="index")
    table = steps.set_axis(list(_CAUSES), axis="columns")
    is_calibrated = bool(simulated.results.manifest.get("calibrated"))
    return Causes(metric, table, len(pairs), is_calibrated) if len(table) else None
