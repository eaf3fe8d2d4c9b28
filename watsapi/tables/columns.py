"""Account for a table's unknown columns, and tell which known one a user may have meant."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from watsapi.file_reports import FileReport

# "stage" and "storage" score 0.83, "cpus" and "cpu" 0.86.
LEAST_LIKENESS = 0.85

_UNIT_OR_FILLER = re.compile(
    r"[mun]?s|m?secs?|(milli|micro|nano)?seconds?|min(ute)?s?|h(ours?)?"
    r"|[kmgt]?i?(b|bits?|bytes?)(ps)?|(kilo|mega|giga)bytes?|per|percent|pct"
    r"|size|time|timestamp|at|count|cores?|num|n|data|task|job"
    r"|abs(olute)?|rel(ative)?|needs?|needed|req(uired|uest(ed)?)?"
)
_SYNONYMS = {"mem": "ram", "memory": "ram", "disk": "storage", "in": "input", "out": "output"}
# Columns that only name or annotate a row.
_LABEL = (
    r"(.*_)?(id|uuid|no|name|label|title|notes?|comments?|remarks?|description|url)"
    r"|job|task|jobid|taskid|jobname|taskname|index|number|user|owner|author|unnamed_\d+"
)


def account_for_columns(
    report: FileReport,
    others: Iterable[tuple[str, Sequence[str]]],
    known: Collection[str],
    harmless: str,
    *,
    present: Collection[str],
) -> None:
    """Leave out each of the `others`, given with its cells, unless it is a label or `harmless`."""
    for name, cells in others:
        count = len(cells) - cells.count("")
        if name and (meant := resembled(name, known)):
            remedy = (
                "which the table has too. Remove or rename one of them."
                if meant in present
                else "so if that is meant, rename it and check its unit."
            )
            clause = f"the column {name} is ignored. It resembles {meant}, {remedy}"
            report.leave_out(name, count, clause)
        elif name and not re.fullmatch(f"{_LABEL}|{harmless}", name):
            report.leave_out(name, count)
        elif not name and not _is_numbering(cells):
            report.leave_out("a column without a name", count)


def _is_numbering(cells: Sequence[str]) -> bool:
    """Tell whether a column only numbers the rows, as the unnamed index from pandas does."""
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)


def resembled(name: str, known: Collection[str]) -> str | None:
    """Return the column that `name` differs from only by a unit, a plural or a slip of typing."""
    stem = _stem(name)
    stems = {_stem(column): column for column in known}
    if close := get_close_matches(stem, stems, 1, LEAST_LIKENESS):
        return stems[close[0]]
    if close := get_close_matches(name, known, 1, LEAST_LIKENESS):
        return close[0]
    for other, column in stems.items():
        swapped = stem[:1] == other[:1] and sorted(stem) == sorted(other)
        joined = name.startswith(other) and _UNIT_OR_FILLER.fullmatch(name.removeprefix(other))
        if swapped or joined:
            return column
    return None


def _stem(name: str) -> str:
    words = name.split("_")
    stem = "".join(word for word in words if not _UNIT_OR_FILLER.fullmatch(word)) or words[0]
    return _SYNONYMS.get(stem, stem)
