"""Read the file that a workload names as its `workflow`, whichever format it has."""

from watsapi.file_reports import FileReport
from watsapi.files import suffix_of
from watsapi.scenario.schema import Scenario
from watsapi.workloads.workflows.dax import read_dax
from watsapi.workloads.workflows.graph import Job
from watsapi.workloads.workflows.wfformat import WfFormat, read_wfformat


def read_workflow(scenario: Scenario, key: str) -> tuple[list[Job], FileReport]:
    """Return the jobs, with the flops that take their runtimes at the reference speed."""
    workload = scenario.workload_tables[key]
    path = scenario.path(f"{key}.workflow", str(workload.workflow))
    if suffix_of(path) in (".xml", ".dax"):
        jobs, report = scenario.read(f"{key}.workflow", path, read_dax)
    else:
        file, report = wfformat_of(scenario, key)
        jobs = file.jobs
    speed = workload.reference_speed
    return [job._replace(flops=job.flops and job.flops * speed) for job in jobs], report


def wfformat_of(scenario: Scenario, key: str) -> tuple[WfFormat, FileReport]:
    path = scenario.path(f"{key}.workflow", str(scenario.workload_tables[key].workflow))
    has_ram = any(group.resources.ram for group in scenario.nodes)
    file, report = scenario.shared(
        lambda: read_wfformat(path, memory_matters=has_ram), "WfFormat", str(path), has_ram
    )
    scenario.note(f"{key}.workflow", report)
    return file, report
