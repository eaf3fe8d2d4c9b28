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
    with pytest.raises(InputError, match="line 3: input_bytes is '#DIV/0!'"):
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
        ["header.Colour", "job.preceding job", "job.memory", "job.field 19"], 1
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('arrival_s,flops,note\n0,1,"abc\n2,1,x\n', "line 2: a quote"),
        ('arrival_s,flops,note\n0,1,"abc\n2,1,"x"\n3,1,y\n', "line 2: a quote"),
        ('arrival_s,flops,note\n0,1,"abc\n' + "2,1,x\n" * 30_000, "line 2: a quote"),
        ("arrival_s,runtime_s,runtime_s\n0,1,5\n", "line 1: two columns are named runtime_s"),
        (
            "arrival_s,flops,deadline_s\n2026-03-01T09:00+01:00,1,2026-03-01T09:05\n",
            "line 2: arrival_s and deadline_s have dates with and without",
        ),
    ],
    ids=["open", "closed by another", "long", "repeated", "zones"],
)
def test_a_table_that_would_be_misread_is_refused_at_its_line(scenario, write, text, message):
    with pytest.raises(InputError, match=message):
        watsapi.describe(scenario(workload={"trace": str(write("t.csv", text))}))


@pytest.mark.parametrize("note", ['5" disk', '"a"b', '"a,\nb,c" ', '"a ""b"",\nc,d"'])
def test_a_quote_that_hides_no_row_is_read(scenario, write, note):
    trace = write("t.csv", f'arrival_s,flops,note\n0,1,{note}\n2,1,x\n3,1,"open\n\n')
    assert watsapi.describe(scenario(workload={"trace": str(trace)})).figures["tasks"] == 3


@pytest.mark.parametrize(
    ("text", "columns", "ignored"),
    [
        ("arrival_s,Took,runtime_s\n0,1,7\n", {"runtime_s": "Took"}, {"runtime_s": 1}),
        ("arrival_s,flops,Due,deadline\n0,1,7,2\n", {"deadline_s": "Due"}, {"deadline": 1}),
        ("Jobs of 2026\n0,5\n1,6\narrival_s,flops\n2,1\n", {}, {"rows above the header": 2}),
    ],
)
def test_what_a_trace_does_not_use_is_counted(scenario, write, text, columns, ignored):
    workload = {"trace": str(write("t.csv", text)), "columns": columns}
    assert watsapi.describe(scenario(workload=workload)).files[0]["ignored"] == ignored


def test_a_zero_among_unix_times_gets_a_warning(scenario, write):
    trace = write("t.csv", "arrival_s,flops\n0,1\n1772355600,1\n")
    [warning] = watsapi.describe(scenario(workload={"trace": str(trace)})).warnings
    assert "from 0 to 1772355600 s" in warning


@pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
def test_a_load_and_a_rate_profile_may_have_dates(scenario, write):
    write("rate.csv", "time_s,factor\n2026-03-01T09:00:00Z,2\n2026-03-01T09:00:05Z,0\n")
    write("load.csv", "time_s,load\n2026-03-01T10:00:00+01:00,0.75\n")
    stream = {"arrival": "periodic", "rate": 1, "duration": 9, "rate_profile": "rate.csv"}
    node = {"name": "n", "speed": 1, "background": "load.csv"}
    tasks = watsapi.simulate(scenario(workload=stream | {"flops": 1}, nodes=[node])).tasks
    assert (tasks.finish_s - tasks.start_s).tolist() == pytest.approx([4] * 10)
