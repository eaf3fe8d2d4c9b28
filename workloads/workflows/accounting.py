"""What the readers of WfFormat and DAX share: mend a file's figures, and count what it holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil, inf

from watsapi.file_reports import FileReport
from watsapi.wording import counted
from watsapi.workloads.limits import MAX_FIGURE
from watsapi.workloads.workflows.graph import Job, assemble, with_writers_as_parents, writers_of


class Figures:
    """Settles the figures that a file leaves in doubt, and counts how often it had to."""

    def __init__(self) -> None:
        self._zeroed = Counter[str]()
        self._repeated: set[str] = set()

    def runtime(self, seconds: float | None) -> float | None:
        return seconds and self._not_negative(seconds, "negative runtime")

    def size(self, size: float | None) -> float:
        if size is None:
            self._zeroed["missing size"] += 1
        return self._not_negative(size or 0.0, "negative size")

    def by_name(self, files: Iterable[tuple[str, float]]) -> dict[str, float]:
        """Return the sizes in one list of files. A name that comes again has its last size."""
        sizes: dict[str, float] = {}
        for name, size in files:
            if sizes.get(name, size) != size:
                self._repeated.add(name)
            sizes[name] = size
        return sizes

    def tell(self, report: FileReport) -> None:
        if self._repeated:
            report.assume(
                "a file that stands in one list with several sizes has the last of them. "
                + _holds_for(self._repeated)
            )
        if total := self._zeroed.total():
            parts = ", ".join(counted(count, what) for what, count in self._zeroed.items())
            verb = "is" if total == 1 else "are"
            report.assume(f"{counted(total, 'figure')} {verb} taken as 0: {parts}.")

    def _not_negative(self, figure: float, what: str) -> float:
        if -inf < figure < 0:
            self._zeroed[what] += 1
            return 0.0
        return figure


def _holds_for(files: set[str]) -> str:
    return f"That holds for {counted(len(files), 'file')}, such as {min(files)!r}."


def with_cores(
    jobs: Sequence[Job], stated: Iterable[object], report: FileReport, name: str
) -> list[Job]:
    """Give each job the cores that are stated for it, rounded up. Name what is not a number."""

    def count(asked: object) -> int | None:
        try:
            return max(ceil(min(float(str(asked)), MAX_FIGURE)), 1)
        except (ValueError, OverflowError):
            return None

    pairs = [(asked, count(asked) if asked else None) for asked in stated]
    odd = sum(bool(asked) and cores is None for asked, cores in pairs)
    report.leave_out(
        name, odd, f"the cores of {counted(odd, 'task')} are not a number, and count as one."
    )
    return [job._replace(cores=cores) for job, (_, cores) in zip(jobs, pairs, strict=True)]


def account_for_jobs(stated: Sequence[Job], report: FileReport) -> list[Job]:
    """Return the jobs with the parents that their files imply, and put their counts in `report`.

    A file counts once by its name, with the size that its first writer gives, or else a reader.
    """
    jobs = with_writers_as_parents(stated, str(report.path))
    graph = assemble(jobs, str(report.path))
    sizes: dict[str, float] = {}
    for files in (*(job.writes for job in jobs), *(job.reads for job in jobs)):
        sizes |= {name: size for name, size in files.items() if name not in sizes}
    edges = sum(len(step.parents) for step in graph.steps)
    report.counts |= {"tasks": len(jobs), "edges": edges, "files": len(sizes)}
    report.counts["bytes"] = sum(map(round, sizes.values()))
    if implied := edges - sum(len(set(job.parents)) for job in stated):
        clause = "a task depends on the one that writes a file which it reads."
        report.assume(f"{clause} That adds {counted(implied, 'edge')}.", warn=False)
    _account_for_reads(jobs, sizes, report)
    return jobs


def _account_for_reads(jobs: list[Job], sizes: dict[str, float], report: FileReport) -> None:
    writers = writers_of(jobs)
    resized, unlinked = set(), set()
    for job in jobs:
        parents = set(job.parents)
        for name, size in job.reads.items():
            others = writers.get(name, {}).keys() - {job.name}
            written = [writers[name][parent] for parent in others & parents]
            if size not in (written or [sizes[name]]):
                resized.add(name)
            if others and not written:
                unlinked.add(name)
    if resized:
        report.assume(
            f"tasks disagree on the size of {counted(len(resized), 'file')}. "
            "The writer's figure is used, or else the first reader's.",
            warn=False,
        )
    if unlinked:
        report.assume(
            "a file comes from the origin if none of the tasks that write it is its reader's "
            f"parent. {_holds_for(unlinked)}"
        )
