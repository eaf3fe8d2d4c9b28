"""Whether simulated and real runs put the policies in the same order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from watsapi.analysis.comparing.judging import judges
from watsapi.analysis.comparing.matching import Case, Match, between
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import words
from watsapi.analysis.text.numbers import percent
from watsapi.analysis.text.settings import describe
from watsapi.wording import counted

NEGLIGIBLE = 0.02
TIES = (
    f"Two policies tie if they differ by at most {100 * NEGLIGIBLE:g} % or by less than the "
    "95 % interval. A tie is not a disagreement."
)

_VERDICTS = {
    "reversed": "reversed",
    "same order": "in the same order",
    "tied": "tied on both sides",
    "tied on one side": "tied on one side only",
}
_COLUMNS = ["case", "policy", "baseline", "simulated", "real", "verdict", "metric"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The order of the policies in a simulation and in real runs.

    `table` has a row for each pair of policies in each case of the other settings.
    Its `simulated` and `real` are by what fraction the `metric` of `policy` exceeds `baseline`'s.
    That is the share of the work done if the two differ in it on either side.
    """

    table: pd.DataFrame

    @property
    def same(self) -> bool | None:
        """Whether no pair is reversed; None if there are no two policies to rank."""
        return None if self.table.empty else not self._count("reversed")

    @property
    def statement(self) -> str:
        """The verdict, with the number of pairs that it rests on."""
        if self.table.empty:
            return "No case has two policies to rank."
        if not self.same:
            verdict = "The policies rank differently"
        elif self._count("same order"):
            verdict = "The policies rank the same"
        else:
            verdict = "The policies' rankings do not disagree, but rest on ties"
        counts = ", ".join(
            f"{count:,} {text}" for name, text in _VERDICTS.items() if (count := self._count(name))
        )
        return f"{verdict}. Of {counted(len(self.table), 'pair')}: {counts}."

    def grid(self, real_source: str) -> Grid:
        """Tabulate the pairs."""
        rows = [
            [
                f"{row['policy']} against {row['baseline']}",
                row["case"] + f": {words(row['metric'])}" * (self.table["metric"].nunique() > 1),
                row["verdict"],
                percent(row["simulated"]),
                percent(row["real"]),
            ]
            for row in self.table.to_dict("records")
        ]
        header = ["Policies", "Case", "Verdict", "Simulated", real_source.capitalize()]
        return Grid(
            "Each pair of policies: by how much the first's metric is higher", header, rows, 3
        )

    def _count(self, verdict: str) -> int:
        return int((self.table["verdict"] == verdict).sum())


def rank(matches: Sequence[Match]) -> Ranking:
    """Compare the order of every two policies, in matches of a simulated and a real case."""
    rivals = defaultdict(list)
    for simulated, real in matches:
        others = simulated.settings | real.settings
        del others["policy"]
        rivals[describe(others)].append((simulated, real))
    rows = [[case, *row] for case, group in rivals.items() for row in _pairs(group)]
    return Ranking(pd.DataFrame(rows, columns=_COLUMNS))


def _pairs(rivals: list[Match]) -> Iterator[list[object]]:
    for baseline, subject in combinations(rivals, 2):
        firsts = [judges(*side)[0] for side in zip(subject, baseline, strict=True)]
        metric = next((m for m in firsts if m in subject[0].experiment.shares), firsts[0])
        (simulated, predicted), (real, seen) = map(_lead, subject, baseline, [metric] * 2)
        if predicted and seen:
            verdict = "same order" if predicted == seen else "reversed"
        else:
            verdict = "tied on one side" if predicted or seen else "tied"
        policies = (match[0].settings["policy"] for match in (subject, baseline))
        yield [*policies, simulated, real, verdict, metric]


def _lead(subject: Case, baseline: Case, metric: str) -> tuple[float, int]:
    """Return the relative difference, and its sign, which is 0 for a tie."""
    found = between(subject, baseline, metric)
    gap = abs(found.size)
    tied = not gap > NEGLIGIBLE * found.baseline or gap <= found.margin
    return found.relative, 0 if tied else 1 if found.size > 0 else -1
