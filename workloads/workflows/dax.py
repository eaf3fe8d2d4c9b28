"""Read a workflow from Pegasus's DAX, as WorkflowSim and the Pegasus generator write it."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from watsapi.errors import InputError, suggestion
from watsapi.files import read_xml
from watsapi.workloads.workflows.graph import Job


def read_dax(path: Path, speed: float) -> list[Job]:
    root, parents = read_xml(path), defaultdict[str, list[str]](list)
    jobs = root.findall("{*}job")
    names = {job.get("id", "") for job in jobs}
    for child in root.iterfind("{*}child"):
        if (name := child.get("ref", "")) not in names:
            raise InputError(f"{path}: no job is the child {name!r}. {suggestion(name, names)}")
        parents[name] += [parent.get("ref", "") for parent in child.iterfind("{*}parent")]
    return [_job(path, job, parents[job.get("id", "")], speed) for job in jobs]


def _job(path: Path, job: Element, parents: list[str], speed: float) -> Job:
    def figure(element: Element, name: str) -> float:
        try:
            return float(element.get(name, ""))
        except ValueError:
            problem = f"the job {job.get('id')!r} has a <{element.tag.rpartition('}')[2]}>"
            raise InputError(f"{path}: {problem} without a {name}. Give it a number.") from None

    reads, writes = (
        {
            use.get("file") or use.get("name", ""): figure(use, "size")
            for use in job.iterfind("{*}uses")
            if use.get("link", "").lower() in (link, "inout")
        }
        for link in ("input", "output")
    )
    flops = figure(job, "runtime") * speed if "runtime" in job.attrib else None
    return Job(job.get("id", ""), job.get("name", ""), flops, parents, reads, writes)
