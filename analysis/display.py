"""Words, numbers and tables as they are shown, alike in a terminal, a plot and a report."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from watsapi.analysis.words import key_unit, key_words

ABSENT = "–"
EMULATED = "Emulated figures come from the local testbed, whose nodes share one computer."

_UNITS = {"s": "s", "j": "J", "bytes": "bytes", "flops": "flop", "rate": "0 to 1"}
_TITLES = {
    "p95_response_s": "95th percentile of response (s)",
    "p99_response_s": "99th percentile of response (s)",
    "offered_load": "Offered load (share of capacity)",
    "speedup": "Speed-up (×)",
    "moved": "Users moved",
    "network_bytes": "Network use (bytes, summed over links)",
    "ifogsim_network_usage": "iFogSim's usage (bit)",
    "messages_per_s": "Throughput (messages/s)",
    "cold_start_rate": "Cold starts (share of calls)",
    "mean_containers": "Containers, on average",
    "idle_memory_bytes": "Memory of idle containers (bytes)",
    "wasted_flops": "Wasted work (flop)",
    "giga_ops": "Completed work (Gflop)",
    "gips": "Work rate (Gflop/s)",
    "miss_rate": "Late or lost (share of tasks)",
    "origin_energy_j": "Energy of an origin (J)",
    "carbon_g": "Carbon (g CO₂)",
    "solar_j": "Energy from the sun (J)",
    "metered_j": "Metered energy (J)",
    "window_s": "Time over which use was measured (s)",
    "utilization": "Utilisation (0 to 1)",
    "resource_utilization": "Utilisation of resources (0 to 1)",
    "lost_to_departure": "Lost to departure (tasks)",
    "lost_to_battery": "Lost to battery (tasks)",
    "workflow_success_rate": "Workflow success rate (0 to 1)",
    "workflow_completion_rate": "Workflow completion rate (0 to 1)",
    "queue_growing": "Queue still growing (share of runs)",
}
_OF_LOOPS = {
    "delay_s": "loop delay (s)",
    "p95_delay_s": "95th percentile of delay (s)",
    "p99_delay_s": "99th percentile of delay (s)",
    "unfinished_loops": "unfinished loops",
    "success_rate": "success rate (0 to 1)",
    "completion_rate": "completion rate (0 to 1)",
}
_OF_APPLICATIONS = r"(.+)\.((?:workflow_)?(?:success|completion)_rate|\w+_(?:response|makespan)_s)"
MISSES = {
    "missed.late": "late",
    "missed.rejected": "no room",
    "missed.moved": "origin moved",
    "missed.origin_down": "origin down",
    "missed.lost": "lost with a worker",
    "missed.unscheduled": "never sent",
}
_SELF_EXPLAINING = ("scenario", "source", "tag", "policy")
_MOST_DECIMALS = 6
_WIDEST_WORD = 24


@dataclass(frozen=True)
class Grid:
    """A table of plain text, whose first `labels` columns are words and the rest numbers.

    A table that is too wide is shown in parts. Each part repeats the words and the next `keys`
    columns, and with a column that is a key of `beside`, the column that it must be read with.
    """

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    keys: int = 0
    beside: Mapping[int, int] = field(default_factory=dict)

    def parts(self, widths: Sequence[int], room: int) -> list["Grid"]:
        """Split the columns, which have these widths, into tables that are no wider than `room`."""
        repeated = list(range(self.labels + self.keys))
        parts = [repeated]
        for column in range(len(repeated), len(self.header)):
            own = [column, self.beside.get(column, column)]
            if column in parts[-1]:
                continue
            if parts[-1] != repeated and sum(widths[c] for c in {*parts[-1], *own}) > room:
                parts.append(repeated)
            parts[-1] = list(dict.fromkeys([*parts[-1], *own]))
        return [
            Grid(
                "" if index else self.title,
                [self.header[column] for column in part],
                [[row[column] for column in part] for row in self.rows],
                self.labels,
            )
            for index, part in enumerate(parts)
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Any]:
        if self.title:
            yield literal(self.title, "bold")
        widths = [width + 2 for width in self._least_widths()]
        for index, part in enumerate(self.parts(widths, options.max_width + 2)):
            if index:
                yield Text()
            yield part._table(options.max_width)

    def _least_widths(self) -> list[int]:
        """Words may go on in the next line, but a number may not."""
        widths = []
        for index, (name, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            words = " ".join([name, *cells] if index < self.labels else [name]).split()
            numbers = cells if index >= self.labels else []
            longest = min(max(map(cell_len, words), default=1), _WIDEST_WORD)
            widths.append(max([longest, *map(cell_len, numbers)]))
        return widths

    def _table(self, room: int) -> Table:
        """Narrow the widest columns until the table fits, as rich would crop the last one."""
        least = self._least_widths()
        widths = [max(map(cell_len, cells)) for cells in zip(self.header, *self.rows, strict=True)]
        for _ in range(sum(widths) + 2 * (len(widths) - 1) - room):
            spare = [c for c, width in enumerate(widths) if width > least[c]]
            words = [c for c in range(self.labels) if widths[c] > 1]
            if spare or words:
                widths[max(spare or words, key=widths.__getitem__)] -= 1
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for index, (name, width) in enumerate(zip(self.header, widths, strict=True)):
            justify: Literal["left", "right"] = "left" if index < self.labels else "right"
            table.add_column(literal(name), justify=justify, overflow="fold", max_width=width)
        for row in self.rows:
            table.add_row(*map(literal, row))
        return table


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
    if column in _TITLES:
        return _TITLES[column]
    if column in MISSES:
        return f"Missed: {MISSES[column]} (share of tasks)"
    if match := re.fullmatch(_OF_APPLICATIONS, column):
        return f"{match[1]}: {heading(match[2]).lower()}"
    if match := re.fullmatch(rf"(.+?)_({'|'.join(_OF_LOOPS)})", column):
        return f"{match[1]}: {_OF_LOOPS[match[2]]}"
    if column.startswith("tier."):
        return f"Sent to {column.removeprefix('tier.')} (share of tasks)"
    stem, _, ending = column.rpartition("_")
    if stem and ending in _UNITS and "." not in column:
        words = f"{key_words(column if ending == 'rate' else stem)} ({_UNITS[ending]})"
    else:
        words = key_words(column)
    return words[:1].upper() + words[1:]


def heading_of(values: "pd.Series[Any]") -> str:
    """Name a column by its values too: a swept key has a unit only if they are bare numbers."""
    column = str(values.name)
    unit = key_unit(column) if values.dtype.kind in "iuf" else ""
    return f"{heading(column)} ({unit})" if unit else heading(column)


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
        elif key == "moved":
            words.append(f"{counted(int(value), 'user') if value else 'no users'} moved")
        elif key == "dispatch":
            words.append(f"{value} dispatch")
        elif key in _SELF_EXPLAINING:
            words.append(setting(value))
        else:
            words.append(f"{key_words(key)} {setting(value)}")
    return ", ".join(words)


def brief(value: float) -> str:
    """Write a number to three significant digits, or to the unit if it is larger."""
    return number(value if abs(value) >= 1000 else float(f"{value:.3g}"))


def evenly(
    values: Sequence[float], decimals: int | None = None, margins: Sequence[float] = ()
) -> Callable[[float], str]:
    """Return how to write a column's numbers, all with the same decimals.

    Unless given, these show three digits of each value, and one of each margin that matters.
    """
    is_chosen = decimals is not None
    if decimals is None:
        sizes = [abs(value) for value in values if value and math.isfinite(value)]
        are_whole = all(size == round(size) for size in sizes)
        needs = [] if are_whole else [2 - _exponent(min(sizes))]
        needs += [
            -_exponent(margin)
            for value, margin in zip(values, margins, strict=False)
            if math.inf > margin > max(1e-4 * abs(value), 1e-9)
        ]
        decimals = min(max([0, *needs]), _MOST_DECIMALS)

    def spell(value: float) -> str:
        if not is_chosen and 0 < abs(value) < 10 ** (1 - _MOST_DECIMALS) and value in values:
            return brief(value)
        return f"{value:z.{decimals}f}" if math.isfinite(value) else ABSENT

    return spell


def _exponent(size: float) -> int:
    return math.floor(math.log10(size))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows for strict JSON, in which a missing number is null."""
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    rows = table.astype(object).where(known, None).to_dict("records")
    return [{str(key): value for key, value in row.items()} for row in rows]
