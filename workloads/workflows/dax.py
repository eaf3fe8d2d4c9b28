"""Read a workflow from Pegasus's DAX 2 or 3, with the runtimes and sizes that WorkflowSim adds."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from watsapi.errors import InputError, suggestion
from watsapi.file_reports import FileReport
from watsapi.files import fields_of, local_name, read_xml
from watsapi.wording import counted
from watsapi.workloads.workflows.accounting import Figures, account_for_jobs, with_cores
from watsapi.workloads.workflows.graph import Job

_SUB_WORKFLOWS = ("dax", "dag")
_STREAMS = ("stdin", "stdout", "stderr")
_RUNTIMES = ("pegasus.runtime", "pegasus.job.runtime")
_CORES = ("pegasus.cores", "condor.request_cpus", "globus.count")
_PROFILES = {*_RUNTIMES, *_CORES, "condor.getenv", "condor.universe"}
_JOB = """id name file namespace version runtime cores node-label level dv-name dv-namespace
    dv-version argument profile metadata uses invoke stdin stdout stderr"""
# The attributes and children of each element that are used, or that cannot change a result.
_KNOWN = {
    element: set(fields.split())
    for element, fields in {
        "adag": """name version index count jobCount fileCount childCount schemaLocation
            noNamespaceSchemaLocation metadata invoke filename file executable transformation
            job dax dag child""",
        **dict.fromkeys(["job", *_SUB_WORKFLOWS], _JOB),
        "uses": """name file link size namespace version type executable optional register
            dontRegister transfer dontTransfer temporaryHint metadata""",
        "file": "name profile metadata pfn",
        "executable": """name namespace version installed arch os osrelease osversion glibc
            profile metadata pfn invoke""",
        "child": "ref parent",
        "parent": "ref edge-label",
    }.items()
}


def read_dax(path: Path) -> tuple[list[Job], FileReport]:
    """Return the jobs. Their `flops` are their runtimes, as at one flop a second."""
    root, report = read_xml(path), FileReport(path, "DAX")
    if local_name(root.tag) != "adag" and root.find("{*}job") is None:
        raise InputError(
            f"{path}: is not DAX, as it begins with <{local_name(root.tag)}> and not <adag>. "
            "Check the path."
        )
    _account_for_fields(root, "adag", report)
    return account_for_jobs(_Dax(root, report).jobs(), report), report


class _Dax:
    def __init__(self, root: Element, report: FileReport) -> None:
        self._root, self._report, self._figures = root, report, Figures()
        self._elements = [e for e in root if local_name(e.tag) in ("job", *_SUB_WORKFLOWS)]
        self._executables = {_program(e): _profiles(e) for e in root.iterfind("{*}executable")}
        # Where one mention of a file has no size, another may have it.
        self._sizes: dict[str, float] = {}
        for job in self._elements:
            for use in job.iterfind("{*}uses"):
                self._note_size(use, f"the job {job.get('id')!r}")
        for file in root.iterfind("{*}file"):
            self._note_size(file, "the list of files")

    def jobs(self) -> list[Job]:
        report, parents = self._report, self._parents()
        jobs = [self._job(element, parents[element.get("id", "")]) for element in self._elements]
        self._figures.tell(report)
        jobs = with_cores(jobs, map(self._cores, self._elements), report, "job.cores")
        for tag in _SUB_WORKFLOWS:
            count = len(self._root.findall(f"{{*}}{tag}"))
            clause = (
                f"the jobs inside {counted(count, f'<{tag}> sub-workflow')} are not read. "
                "A sub-workflow runs as one task, of its stated runtime or else of 0 s."
            )
            report.leave_out(tag, count, clause)
        read = {name for job in jobs for name in job.reads}
        kept = sum(
            (use.get("transfer") == "false" or use.get("dontTransfer") == "true")
            and _file_name(use) not in read
            and self._sizes.get(_file_name(use), 0) > 0
            for use in self._root.iterfind("*/{*}uses")
        )
        clause = (
            'an output that no job reads returns to the origin, even with transfer="false". '
            f"That holds for {counted(kept, 'output')}."
        )
        report.leave_out("uses.transfer", kept, clause)
        return jobs

    def _parents(self) -> dict[str, list[str]]:
        names = {element.get("id", "") for element in self._elements}
        parents = defaultdict[str, list[str]](list)
        for child in self._root.iterfind("{*}child"):
            if (name := child.get("ref", "")) not in names:
                hint = suggestion(name, names)
                raise InputError(f"{self._report.path}: no job is the child {name!r}. {hint}")
            parents[name] += [parent.get("ref", "") for parent in child.iterfind("{*}parent")]
        return parents

    def _job(self, job: Element, parents: list[str]) -> Job:
        place = f"the job {job.get('id')!r}"
        uses = []
        for use in job.iterfind("{*}uses"):
            name, link = _file_name(use), use.get("link", "").lower()
            if link not in ("input", "output", "inout"):
                self._report.leave_out(f"uses.link={link or 'missing'}", link != "none")
                continue
            stated = self._size(use, place)
            size = self._figures.size(self._sizes.get(name) if stated is None else stated)
            uses.append((link, name, size))
        reads, writes = (
            self._figures.by_name((name, size) for link, name, size in uses if link in links)
            for links in [("input", "inout"), ("output", "inout")]
        )
        for stream in (child for child in job if local_name(child.tag) in _STREAMS):
            is_listed = _file_name(stream) in reads.keys() | writes.keys()
            self._report.leave_out(f"job.{local_name(stream.tag)}", not is_listed)
        runtime = self._figures.runtime(self._runtime(job, place))
        return Job(job.get("id", ""), job.get("name", ""), runtime, parents, reads, writes)

    def _runtime(self, job: Element, place: str) -> float | None:
        """Return a job's runtime. WorkflowSim's attribute overrides Pegasus's estimate."""
        profiled = self._profile(job, _RUNTIMES)
        if (stated := job.get("runtime", profiled)) is None:
            return 0.0 if local_name(job.tag) in _SUB_WORKFLOWS else None
        self._report.leave_out(f"profile.{_RUNTIMES[0]}", profiled not in (None, stated))
        return self._number(stated, f"{place} has the runtime")

    def _cores(self, job: Element) -> str | None:
        return job.get("cores") or self._profile(job, _CORES)

    def _profile(self, job: Element, keys: tuple[str, ...]) -> str | None:
        """Return the first of some profiles that a job has, or else that its executable has."""
        owners = _profiles(job), self._executables.get(_program(job), {})
        return next((own[key] for own in owners for key in keys if key in own), None)

    def _note_size(self, file: Element, place: str) -> None:
        is_used = local_name(file.tag) == "file" or file.get("link", "none").lower() != "none"
        if is_used and (size := self._size(file, place)) is not None:
            self._sizes.setdefault(_file_name(file), size)

    def _size(self, file: Element, place: str) -> float | None:
        text = file.get("size") or file.findtext("{*}metadata[@key='size']")
        what = f"{place} gives {_file_name(file)!r} the size"
        return self._number(text, what) if text else None

    def _number(self, text: str, what: str) -> float:
        try:
            return float(text)
        except ValueError:
            raise InputError(f"{self._report.path}: {what} {text!r:.40}. Write a number.") from None


def _account_for_fields(element: Element, tag: str, report: FileReport) -> None:
    report.account_for(fields_of(element), _KNOWN[tag], tag)
    profiles = (key for key in _profiles(element) if not key.startswith("env."))
    report.account_for(profiles, _PROFILES, "profile")
    if tag == "job":
        keys = (child.get("key", "") for child in element.iterfind("{*}metadata"))
        report.account_for(keys, (), "job.metadata")
    for child in element:
        if (name := local_name(child.tag)) in _KNOWN and name in _KNOWN[tag]:
            _account_for_fields(child, name, report)


def _profiles(element: Element) -> dict[str, str]:
    """Return the values of an element's profiles, by names such as `pegasus.runtime`."""
    return {
        f"{profile.get('namespace')}.{profile.get('key')}".lower(): (profile.text or "").strip()
        for profile in element.iterfind("{*}profile")
    }


def _program(element: Element) -> tuple[str | None, ...]:
    return tuple(map(element.get, ("namespace", "name", "version")))


def _file_name(element: Element) -> str:
    return element.get("file") or element.get("name", "")
