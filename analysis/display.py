"""Words, numbers and tables as they are shown, alike in a terminal, a plot and a report."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

ABSENT = "–"
EMULATED = "Emulated figures come from the local testbed, whose nodes share one computer."

_UNITS = {"s": "s", "j": "J", "bytes": "bytes", "flops": "flop", "rate": "0 to 1"}
_TITLES = {
    "p95_response_s": "95th percentile of response (s)",
    "offered_load": "Offered load (share of capacity)",
    "speedup": "Speed-up (×)",
    "network_bytes": "Network use (bytes, summed over links)",
    "ifogsim_network_usage": "iFogSim's usage (bit)",
    "messages_per_s": "Throughput (messages/s)",
    "giga_ops": "Completed work (Gflop)",
    "gips": "Work rate (Gflop/s)",
    "miss_rate": "Late or lost (share of tasks)",
    "origin_energy_j": "Energy of an origin (J)",
    "utilization": "Utilisation (0 to 1)",
    "lost_to_departure": "Lost to departure (tasks)",
    "lost_to_battery": "Lost to battery (tasks)",
}
_OF_LOOPS = {
    "delay": "loop delay (s)",
    "p95_delay": "95th percentile of delay (s)",
    "unfinished_loops": "unfinished loops",
}
_SELF_EXPLAINING = ("scenario", "source", "tag", "policy")


@dataclass(frozen=True)
class Grid:
    """A table of plain text, whose first `labels` columns are words and the rest numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1

    def __rich__(self) -> Group:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, name in enumerate(self.header):
            words = index < self.labels
            widest = max((len(row[index]) for row in self.rows), default=0)
            table.add_column(
                literal(name),
                justify="left" if words else "right",
                overflow="fold",
                min_width=None if words else widest,
            )
        for row in self.rows:
            table.add_row(*map(literal, row))
        return Group(literal(self.title, "bold"), table) if self.title else Group(table)


@dataclass(frozen=True)
class Screen:
    """Paragraphs for a terminal, with an empty line between them and no space at a line's end."""

    paragraphs: Sequence[RenderableType]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for index, paragraph in enumerate(self.paragraphs):
            if index:
                yield Text()
            for segments in console.render_lines(paragraph, options, pad=False):
                line = Text.assemble(*((part.text, part.style or "") for part in segments))
                line.rstrip()
                yield line


class Rounded(str):
    """The text of a number, or of one with its margin, that can be rounded anew from `exact`."""

    exact: tuple[float, ...]

    def __new__(cls, text: str, *exact: float) -> Self:
        self = super().__new__(cls, text)
        self.exact = exact
        return self


def printable(text: str) -> str:
    """Replace the characters that would steer a terminal or break an SVG file."""
    return "".join(char if char.isprintable() else " " for char in text)


def literal(text: str, style: str = "") -> Text:
    """Return text that the terminal shows as it is, without reading markup in it."""
    return Text(printable(text), style)


def number(value: float | None) -> str:
    """Write a number to four significant digits, or to the unit if it is larger."""
    if value is None or math.isnan(value):
        return ABSENT
    if abs(value) >= 100_000:
        return Rounded(f"{value:,.0f}", value)
    return Rounded(f"{value:.0f}" if abs(value) >= 1000 else f"{value:z.4g}", value)


def plus_minus(value: float | None, margin: float | None, decimals: int | None = None) -> str:
    """Write a value with the half-width of its interval, if it has one."""
    if value is None or math.isnan(value):
        return ABSENT
    text = number(value if decimals is None else round(value, decimals))
    if margin is None or math.isnan(margin):
        return Rounded(text, value)
    rounded = 0 if margin < 1e-9 * max(abs(value), 1) else float(f"{margin:.2g}")
    return Rounded(f"{text} ± {number(rounded)}", value, margin)


def percent(fraction: float, sign: str = "+") -> str:
    """Write a fraction as a percentage."""
    return f"{100 * fraction:{sign}z.1f} %" if math.isfinite(fraction) else ABSENT


def duration(seconds: float) -> str:
    """Write a time to three significant digits, in milliseconds if it is under a second."""
    value, unit = (1000 * seconds, "ms") if abs(seconds) < 1 else (seconds, "s")
    return f"{number(float(f'{value:.3g}'))} {unit}"


def counted(count: int, noun: str) -> str:
    """Write a count and its noun, in the plural where needed."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def heading(column: str) -> str:
    """Name a column of runs.csv in words, with its unit."""
    if match := re.fullmatch(r"(.+)[._](success_rate)|(.+)\.(mean_response_s)", column):
        owner, what = filter(None, match.groups())
        return f"{owner}: {heading(what).lower()}"
    if column in _TITLES or "." in column:
        return _TITLES.get(column, _short(column))
    if match := re.fullmatch(r"(.+?)_((?:p95_)?delay)_s|(.+)_(unfinished_loops)", column):
        loop, what = filter(None, match.groups())
        return f"{loop}: {_OF_LOOPS[what]}"
    stem, _, ending = column.rpartition("_")
    if stem and ending in _UNITS:
        column = f"{column if ending == 'rate' else stem} ({_UNITS[ending]})"
    return column[:1].upper() + column[1:].replace("_", " ")


def setting(value: Any) -> str:
    """Write a setting's value, without the decimals that a column with gaps gives an integer."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def natural_order(name: str) -> str:
    """Return a key under which node-2 sorts before node-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def describe(settings: Mapping[Any, Any]) -> str:
    """Name a case by its settings, skipping those that it does not have."""
    words = []
    for key, value in settings.items():
        if pd.isna(value) or value == "":
            continue
        if key == "workers":
            words.append(counted(int(value), "worker"))
        elif key == "dispatch":
            words.append(f"{value} dispatch")
        else:
            words.append(
                setting(value) if key in _SELF_EXPLAINING else f"{_short(key)}={setting(value)}"
            )
    return ", ".join(words)


def _short(key: str) -> str:
    return re.sub(r"^(scheduler|placement|variants(\.\D[^.]*)?)\.params\.", "", key)


def class_names(policies: Iterable[str]) -> dict[str, str]:
    """Shorten each `file.py:Class` to its class, unless two would then be alike."""
    names = {policy: policy.rpartition(".py:")[2] for policy in policies}
    return names if len(set(names.values())) == len(names) else {name: name for name in names}


def evenly(values: Sequence[float], decimals: int | None = None) -> Callable[[float], str]:
    """Return how to write a column's numbers: with the same decimals, which show all of them."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    if decimals is None and all(size == round(size) for size in sizes):
        decimals = 0
    elif decimals is None:
        first, last = (math.floor(math.log10(pick(sizes))) for pick in (max, min))
        decimals = min(max(2 - first, -last, 0), 6)
    return lambda value: f"{value:z.{decimals}f}" if math.isfinite(value) else ABSENT


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows for strict JSON, in which a missing number is null."""
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    rows = table.astype(object).where(known, None).to_dict("records")
    return [{str(key): value for key, value in row.items()} for row in rows]
