"""Tell which known column a user may have meant by an unknown one."""

import re
from collections.abc import Collection
from difflib import get_close_matches

# "stage" and "storage" score 0.83, "cpus" and "cpu" 0.86.
LEAST_LIKENESS = 0.85

_UNIT_OR_FILLER = re.compile(
    r"[mun]?s|m?secs?|(milli|micro|nano)?seconds?|min(ute)?s?|h(ours?)?"
    r"|[kmgt]?i?(b|bits?|bytes?)(ps)?|(kilo|mega|giga)bytes?|per|percent|pct"
    r"|size|time|timestamp|at|count|cores?|num|n|data|task|job"
    r"|abs(olute)?|rel(ative)?|needs?|needed|req(uired|uest(ed)?)?"
)
_SYNONYMS = {"mem": "ram", "memory": "ram", "disk": "storage", "in": "input", "out": "output"}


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
