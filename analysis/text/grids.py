"""Tables of text, and how a terminal shows them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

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
        """Return how narrow each column can be.

        Words may go on in the next line, but a number may not.
        """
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


def printable(text: str) -> str:
    """Replace the characters that would steer a terminal or break an SVG file."""
    return "".join(char if char.isprintable() else " " for char in text)


def literal(text: str, style: str = "") -> Text:
    """Return text that the terminal shows as it is, without reading markup in it."""
    return Text(printable(text), style)
