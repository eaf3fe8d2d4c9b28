"""Tables of the differences between scenarios and between policies, and their legend."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from watsapi.analysis.comparing.contrasts import FIGURES, Contrast
from watsapi.analysis.experiments import varying
from watsapi.analysis.intervals import CONFIDENCE
from watsapi.analysis.text.grids import Grid
from watsapi.analysis.text.headings import heading, inner_heading
from watsapi.analysis.text.numbers import ABSENT, number, p_value, percent, plus_minus
from watsapi.analysis.text.settings import describe

NEGLIGIBLE = 0.001
LEGEND = (
    "Percentages are of the second of each pair. Done is the share of the work that each did, and "
    "Runs counts the seeds that were compared. Holm p is the p-value corrected for the number of "
    f"comparisons. A difference is clear if that is below {1 - CONFIDENCE:g}, which needs "
    f"repetitions, and if it is at least {percent(NEGLIGIBLE, '')}."
)
UNCERTAIN = "One that the model's error could reverse is uncertain, and so not clear."


def case_by_case(contrast: Contrast) -> Grid:
    """Tabulate a contrast's differences case by case."""
    table = contrast.rows
    settings = [str(name) for name in table if name not in FIGURES]
    changing = varying(table, settings) or settings[-1:]
    metrics, has_lost = list(table["metric"].unique()), _has_lost(table)
    is_predicted = bool(table["uncertain"].notna().all())
    rows = [
        [
            describe({key: row[key] for key in changing})
            + (f": {heading(row['metric'])}" if len(metrics) > 1 else ""),
            number(row["subject_mean"]),
            number(row["baseline_mean"]),
            *[_done(row["subject_done"], row["baseline_done"])] * has_lost,
            plus_minus(row["difference"], row["ci95_difference"]),
            percent(row["relative"]),
            _runs(row),
            p_value(row["p_value"]),
            p_value(row["p_holm"]),
            *["yes" if row["uncertain"] else "no"] * is_predicted,
        ]
        for row in table.to_dict("records")
    ]
    title = f"{contrast.title}: {' or '.join(map(inner_heading, metrics))}"
    header = ["Case", *contrast.headings, *["Done"] * has_lost, "Difference", "Relative"]
    return Grid(title, [*header, "Runs", "p", "Holm p", *["Uncertain"] * is_predicted], rows)


def summaries(title: str, contrasts: Sequence[Contrast]) -> Iterator[Grid]:
    """Tabulate each metric that the contrasts compare, with a line for each contrast."""
    by_metric = defaultdict(list)
    for contrast in contrasts:
        for metric, table in contrast.rows.groupby("metric", sort=False):
            by_metric[str(metric)].append((contrast.title, table))
    for metric in sorted(by_metric, key=lambda name: not name.endswith("_rate")):
        pairs = by_metric[metric]
        is_single = all(len(table) == 1 for _, table in pairs)
        has_lost = any(_has_lost(table) for _, table in pairs)
        lines = [_summary(table, is_single=is_single, has_lost=has_lost) for _, table in pairs]
        if any(table["uncertain"].count() for _, table in pairs):
            lines = [line | _uncertain(t) for line, (_, t) in zip(lines, pairs, strict=True)]
        rows = [[pair, *line.values()] for (pair, _), line in zip(pairs, lines, strict=True)]
        yield Grid(f"{title}: {heading(metric)}", ["Pair", *lines[0]], rows)


def _summary(table: pd.DataFrame, *, is_single: bool, has_lost: bool) -> dict[str, str]:
    tested = table["p_holm"].count()
    is_clear = (table["p_holm"] < 1 - CONFIDENCE) & ~(table["relative"].abs() < NEGLIGIBLE)
    is_clear &= ~table["uncertain"].eq(True)
    done = {"Done": _done(*table[["subject_done", "baseline_done"]].mean())} if has_lost else {}
    clear = {"Clear": f"{is_clear.sum()} of {tested}" if tested else ABSENT}
    if not is_single:
        sizes = map(percent, table["relative"].agg(["mean", "min", "max"]))
        return done | dict(zip(["Mean", "Least", "Most"], sizes, strict=True)) | clear
    [row] = table.to_dict("records")
    difference = plus_minus(row["difference"], row["ci95_difference"])
    sizes_of_one = {"Difference": difference, "Relative": percent(row["relative"])}
    return done | sizes_of_one | clear | {"Runs": _runs(row), "Holm p": p_value(row["p_holm"])}


def _uncertain(table: pd.DataFrame) -> dict[str, str]:
    known = table["uncertain"].dropna()
    return {"Uncertain": f"{int(known.sum())} of {len(known)}" if len(known) else ABSENT}


def legend(contrasts: Sequence[Contrast]) -> str:
    has_intervals = any(contrast.rows["uncertain"].count() for contrast in contrasts)
    return f"{LEGEND} {UNCERTAIN}" if has_intervals else LEGEND


def _has_lost(table: pd.DataFrame) -> bool:
    return bool((table[["subject_done", "baseline_done"]] < 1).any(axis=None))


def _done(subject: float, baseline: float) -> str:
    if pd.isna(subject):
        return ABSENT
    return f"{percent(subject, '').removesuffix(' %')} / {percent(baseline, '')}"


def _runs(row: dict[Any, Any]) -> str:
    return " / ".join(map(str, dict.fromkeys([row["subject_runs"], row["baseline_runs"]])))
