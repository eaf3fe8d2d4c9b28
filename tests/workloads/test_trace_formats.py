"""Traces with their own columns, units and times, and in other types of file."""

import gzip
from datetime import time, timedelta

import openpyxl
import pandas as pd
import pytest

import watsapi
from watsapi import InputError

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
JOBS = pd.DataFrame(
    {
        "Submitted at": pd.to_datetime("2026-03-01 10:00") + pd.to_timedelta([0, 1.5, 4, 9], "s"),
        "Took (ms)": [1000, 2500, 125, 3000],
        "In": [1.5, 0, 2, 0],
    }
)
COLUMNS = {"arrival_s": "submitted at", "runtime_s": "Took (ms):ms", "input_bytes": "In:kB"}
SWF = """; Version: 2.2
; MaxProcs: 4

  1   0  5  10  3 -1 -1  3 -1 -1 1 1 1 1 1 1 -1 -1
  2   1  5  -1 -1 -1 -1  2 -1 -1 5 1 1 1 1 1 -1 -1
  3   2  5  20 -1 -1 -1  2 -1 -1 1 1 1 1 1 1 -1 -1
"""


def tasks_of(scenario, trace, **more):
    workload = {"trace": trace, "columns": COLUMNS, "reference_speed": 2} | more
    return watsapi.simulate(scenario(), set={"workload": workload}).tasks


def titled(path):
    with pd.ExcelWriter(path) as book:
        JOBS.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Jobs of March"


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda path: JOBS.to_csv(path, sep=";", decimal=",")),
        ("t.csv.gz", JOBS.to_csv),
        ("t.parquet", JOBS.set_index("Submitted at").to_parquet),
        ("t.xlsx", titled),
        ("", None),
    ],
)
def test_every_type_of_table_gives_the_same_tasks(scenario, tmp_path, name, save):
    if save:
        save(tmp_path / name)
    tasks = tasks_of(scenario, tmp_path / name if save else JOBS)
    assert tasks.arrival_s.tolist() == [0, 1.5, 4, 9]
    assert (tasks.flops.tolist(), tasks.input_bytes.tolist()) == (
        [2, 5, 0.25, 6],
        [1500, 0, 2000, 0],
    )


def test_a_window_takes_its_tasks_and_counts_from_its_start(scenario):
    assert tasks_of(scenario, JOBS, window=[1, 9]).arrival_s.tolist() == [0.5, 3]
    with pytest.raises(InputError, match=r"window: holds only 0 tasks.*from 0 to 9 s"):
        tasks_of(scenario, JOBS, window=[20, 30])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2026-03-01T10:00:00", "5"], "line 3: arrival_s is '5'. Write each of its dates"),
        (
            ["2026-03-01T10:00:00Z", "2026-03-01T10:00:01"],
            "line 3: .* with and without a time zone",
        ),
        (["03/01/2026 10:00", "03/01/2026 10:01"], "line 2: arrival_s is '03/01/2026"),
    ],
)
def test_times_that_could_be_misread_are_refused(scenario, times, message):
    with pytest.raises(InputError, match=message):
        tasks_of(scenario, pd.DataFrame({"arrival_s": times, "flops": 1}), columns={})


def test_damaged_files_and_several_sheets_are_refused(scenario, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for sheet in "March", "April":
            JOBS.to_excel(book, sheet_name=sheet)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(JOBS.to_csv().encode())[:-20])
    (tmp_path / "cut.parquet").write_bytes(JOBS.to_parquet()[:-20])
    for name, message in (
        ("two.xlsx", "March, April"),
        ("cut.gz", "damaged"),
        ("cut.parquet", "damaged"),
    ):
        with pytest.raises(InputError, match=message):
            tasks_of(scenario, tmp_path / name)


def test_a_workbooks_error_is_not_taken_for_an_empty_cell(scenario, tmp_path):
    JOBS.assign(In=[1, "#DIV/0!", 2, 0]).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="line 3: input_bytes is '#ERROR'"):
        tasks_of(scenario, tmp_path / "t.xlsx")


def test_dates_in_other_forms_are_named(scenario):
    with pytest.raises(InputError, match="Write each of its dates like"):
        tasks_of(scenario, JOBS.assign(**{"Submitted at": "01/03/2026 10:00"}))
    days = JOBS.assign(**{"Submitted at": [46082.25, 46082.5, 46083, 46083]})
    with pytest.warns(match="looks like a spreadsheet's dates"):
        tasks_of(scenario, days)
    workload = {"trace": days, "columns": COLUMNS | {"arrival_s": "Submitted at:d"}}
    arrivals = watsapi.simulate(scenario(workload=workload)).tasks.arrival_s
    assert (arrivals / 3600).tolist() == [0, 6, 18, 18]


def test_the_jobs_of_an_swf_log_hold_their_processors(scenario, write):
    cluster = {"name": "cluster", "speed": "1Gf", "cores": 4, "resources": {"cpu": 4}}
    stated = scenario(nodes=[cluster], workload={"trace": write("log.swf", SWF)})
    with pytest.warns(match="in log.swf, 1 jobs were cancelled before they began"):
        tasks = watsapi.simulate(stated).tasks
    assert tasks[["start_s", "finish_s"]].to_numpy().round(6).tolist() == [[0, 10], [10, 30]]


@pytest.mark.parametrize("unit", ["", ":ms", ":h"])
def test_a_column_of_durations_keeps_its_own_unit(scenario, unit):
    frame = pd.DataFrame(
        {"At": pd.to_timedelta([0, 20], "us"), "Took": pd.to_timedelta([1, 3], "s")}
    )
    tasks = tasks_of(
        scenario, frame, columns={"arrival_s": f"At{unit}", "runtime_s": f"Took{unit}"}
    )
    assert (tasks.arrival_s.tolist(), tasks.flops.tolist()) == ([0, 2e-5], [2, 6])


def test_a_deadline_from_arrival_can_be_mapped(scenario):
    frame = pd.DataFrame({"arrival_s": [0, 4], "flops": 1, "Due": [500, 1500]})
    assert tasks_of(scenario, frame, columns={"deadline": "Due:ms"}).deadline_s.tolist() == [
        0.5,
        5.5,
    ]


def swf(*jobs):
    """Write a line for each (number, submit time, runtime, status)."""
    return "".join(
        f"{n} {at} 0 {s} 1 -1 -1 1 9 -1 {status} 1 1 1 1 1 -1 -1\n" for n, at, s, status in jobs
    )


def test_an_swf_job_that_ran_in_parts_is_one_task(scenario, write):
    summed = [(1, 0, 100, 1), (1, 0, 60, 2), (1, -1, 40, 3)]
    only_parts = [(2, 500, 30, 2), (2, -1, 50, 2), (2, -1, 0.5, 4)]
    others = [(3, 700, 0, 5), (4, 800, 7, 5), (5, 900, 0, 1), (6, 950, 3, 0)]
    stated = scenario(workload={"trace": write("log.swf", swf(*summed, *only_parts, *others))})
    tasks = watsapi.simulate(stated, set={"workload.reference_speed": 1}).tasks
    assert tasks.arrival_s.tolist() == [0, 500, 800, 900, 950]
    assert tasks.flops.tolist() == [100, 80.5, 7, 0, 3]
    assert watsapi.describe(stated).files[0]["ignored"] == {"cancelled jobs": 1}


def test_what_an_swf_log_has_beyond_a_jobs_time_and_width_is_named(scenario, write):
    log = "; MaxProcs: 4\n; Colour: red\n1 0 0 5 4 -1 64 4 9 -1 1 1 1 1 1 1 7 2 99\n"
    stated = scenario(workload={"trace": write("log.swf", log)}, nodes__resources={"ram": 9})
    assert watsapi.describe(stated).files[0]["ignored"] == dict.fromkeys(
        ["header.Colour", "job.preceding job", "job.memory", "job.field 19", "job.processors"], 1
    )


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("column", ["deadline_s", "kind"])
def test_a_formula_that_was_never_computed_is_not_an_empty_cell(scenario, tmp_path, column):
    file = workbook(tmp_path / "t.xlsx", ["arrival_s", "flops", column], [0, 1, "=A2+1"])
    with pytest.raises(InputError, match=f"line 2: {column} is a formula with no stored value"):
        watsapi.simulate(scenario(workload={"trace": file}))


def test_a_workbooks_durations_are_seconds_and_formulas_elsewhere_do_no_harm(scenario, tmp_path):
    rows = [time(0, 1, 30), timedelta(hours=25, seconds=0.5), "=1+1"], [timedelta(0), time(0, 0, 2)]
    file = workbook(tmp_path / "t.xlsx", ["arrival_s", "runtime_s", "note"], *rows)
    tasks = watsapi.simulate(scenario(workload={"trace": file, "reference_speed": 1})).tasks
    assert tasks[["arrival_s", "flops"]].to_numpy().tolist() == [[0, 2], [90, 90_000.5]]


def test_a_partitioned_parquet_folder_is_one_table(scenario, tmp_path):
    table = pd.DataFrame({"arrival_s": [0, 1, 2], "flops": [1, 2, 3], "kind": ["a", "b", "a"]})
    table.to_parquet(tmp_path / "jobs", partition_cols=["kind"])
    results = watsapi.simulate(scenario(workload={"trace": "jobs"}), out=tmp_path / "out")
    for tasks in results.tasks, watsapi.simulate(results.folder).tasks:
        assert tasks[list(table)].to_numpy().tolist() == table.to_numpy().tolist()
