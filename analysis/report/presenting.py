"""Give a report's sections the names that readers see, and its figures their size."""

from collections.abc import Sequence

from watsapi.analysis.comparing.names import Names
from watsapi.analysis.plots.layout import Size, fit, rename
from watsapi.analysis.report.page import Block, Folded, Plot, ReportSection, Subheading
from watsapi.analysis.text.grids import Grid


def presented(sections: Sequence[ReportSection], names: Names, size: Size) -> list[ReportSection]:
    """Rename what the sections show, and fit their figures to a size.

    Notes keep the names that were typed, as they say what to change in a scenario.
    """

    def present(block: Block) -> Block:
        match block:
            case str():
                return names(block)
            case Subheading(text):
                return Subheading(names(text))
            case Grid():
                return names.in_grid(block)
            case Folded(grid):
                return Folded(names.in_grid(grid))
            case Plot(figure, caption):
                rename(figure, names)
                fit(figure, size)
                return Plot(figure, names(caption))
        return block

    return [ReportSection(s.title, list(map(present, s.blocks))) for s in sections]
