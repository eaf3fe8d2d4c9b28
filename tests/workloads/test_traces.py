import bz2
import io
import math
import zipfile

import pandas as pd
import pytest
from PIL import Image

import watsapi
from watsapi import InputError
from watsapi.errors import WatsapiWarning
from watsapi.workloads.generation import TaskSource


@pytest.fixture
def traced(scenario, tmp_path):
    """Load the plain scenario with a trace, given as text or bytes."""

    def traced(trace, nodes=({},), **workload):
        (tmp_path / "t.csv").write_bytes(trace.encode() if isinstance(trace, str) else trace)
        groups = [{"name": f"n{i}", "speed": 1, **group} for i, group in enumerate(nodes)]
        return scenario(nodes=groups, workload={"trace": "t.csv", **workload})

    return traced


@pytest.fixture
def read(traced):
    """Return a trace's tasks, and its warnings as one text."""

    def read(trace, **changes):
        loaded = traced(trace, **changes)
        return TaskSource(loaded).draw(seed=1), "\n".join(loaded.origin.warnings)

    return read


def test_clock_times_count_from_the_first_arrival_to_the_nanosecond(read):
    tasks, warned = read(
        "arrival_s;flops;deadline_s\n1650000000,100000001;1;\n1650000000,1;1;1650000002,4\n"
    )
    assert tasks.arrival.tolist() == [0, 1e-9]
    assert tasks.deadline.tolist() == [2.3, math.inf]
    assert "counts from the first arrival of t.csv" in warned


@pytest.mark.parametrize(("first", "start"), [(99_999_999, 99_999_999), (100_000_000, 0)])
def test_only_a_first_arrival_of_1e8_seconds_or_more_is_moved(read, first, start):
    tasks, warned = read(f"arrival_s,flops\n{first},1\n{first + 5},1\n")
    assert tasks.arrival.tolist() == [start, start + 5]
    assert bool(warned) == (start == 0)


@pytest.mark.parametrize("column", ["deadline", "deadline_s"])
def test_deadlines_from_arrival_are_not_moved_with_clock_times(read, column):
    trace = f"arrival_s,flops,{column}\n2e9,1,3\n2000000004,1,0.5\n"
    assert read(trace, relative_deadlines=True)[0].deadline.tolist() == [3, 4.5]


def test_clock_times_in_milliseconds_are_doubted(read):
    assert "check the column's unit" in read("arrival_s,flops\n1650000000000,1\n")[1]


def test_a_run_of_clock_times_lasts_from_the_first_arrival_and_says_so(traced, tmp_path):
    loaded = traced("arrival_s,flops\n1600000000,2\n1600000007,3\n")
    with pytest.warns(WatsapiWarning, match="counts from the first arrival"):
        results = watsapi.simulate(loaded, out=tmp_path / "out")
    assert results.runs.makespan_s.tolist() == pytest.approx([7 + 3])


def test_a_deadline_column_acts_as_the_key_does(read):
    tasks, warned = read("arrival_s,flops,Deadline\n1,1,2\n4,1,500ms\n6,1,\n", deadline=10)
    assert tasks.deadline.tolist() == [3, 4.5, 16]
    assert not warned


def test_a_task_that_outlasts_its_deadline_column_fails(traced, tmp_path):
    loaded = traced("arrival_s,flops,deadline\n10,2,3\n20,2,1\n")
    assert watsapi.simulate(loaded, out=tmp_path / "out").runs.success_rate.tolist() == [0.5]


@pytest.mark.parametrize("cell", ["2024-05-01", "soon", "-1", "nan", "1e30", '"1,500"', "5 flops"])
def test_a_deadline_column_of_something_else_is_ignored_with_a_warning(read, cell):
    tasks, warned = read(f"arrival_s,flops,deadline\n0.5,1,2\n1,1,{cell}\n")
    assert tasks.deadline.tolist() == [math.inf, math.inf]
    assert "in t.csv, the column deadline is ignored" in warned
    assert "line 3" in warned


@pytest.mark.parametrize(("other", "deadline"), [("deadline_s", 7), ("deadline", math.inf)])
def test_a_deadline_column_beside_another_is_ignored_with_a_warning(read, other, deadline):
    tasks, warned = read(f"arrival_s,flops,deadline,{other}\n1,1,2,7\n")
    assert tasks.deadline.tolist() == [deadline]
    assert "Keep one of them" in warned


def test_clock_times_in_a_deadline_column_are_doubted(read):
    assert "name the column deadline_s" in read("arrival_s,flops,deadline\n2e9,1,2.1e9\n")[1]


@pytest.mark.parametrize(
    ("meant", "names"),
    [
        ("input_bytes", "input_byte input inputbytes input_mb inputsize imput_bytes bytes_in"),
        ("output_bytes", "output ouput_bytes output_size_kb"),
        ("deadline_s", "deadline_ms deadlines dedline deadline_sec relative_deadline"),
        ("ram_bytes", "ram ram_gb memory"),
        ("kind", "kinds knid task_kind"),
        ("cpu", "cpus cpu_cores"),
        ("bandwidth_bytes_per_s", "bandwidth bandwith_mbps bandwidth_bytes"),
        ("storage_bytes", "storage storage_gib"),
        ("flops", "mflops flop"),
    ],
)
def test_a_near_miss_is_named_with_the_column_that_it_resembles(read, meant, names):
    for name in names.split():
        warned = read(f"arrival_s,flops,{name}\n0,1,1\n")[1]
        assert f"the column {name} is ignored. It resembles {meant}," in warned


def test_labels_and_empty_columns_are_ignored_in_silence(read):
    names = "id,job_id,task,user,note,priority,stage,frame,gpu,status,end_s,size,output_file,,time"
    assert not read(f"arrival_s,flops,{names}\n0,1,a,b,c,d,e\n")[1]


def test_any_other_column_is_named_once_with_the_count_of_its_cells(read):
    warned = read("arrival_s,flops,gpu,stage\n0,1,2,\n1,1,2,map\n")[1]
    assert warned == "workload.trace: in t.csv, these are not used: gpu (2), stage (1)."


@pytest.mark.parametrize("totals", ["Total,,6", "TOTAL:,3,6", ",,6", ",Sum,6"])
def test_a_row_of_totals_is_no_task(read, totals):
    tasks, warned = read(f"job,arrival_s,flops\na,0,1\nb,1,2\nc,2,3\n\n{totals}\n")
    assert tasks.flops.tolist() == [1, 2, 3]
    assert "line 6 is taken for a row of totals" in warned


@pytest.mark.parametrize(
    ("last", "is_doubted"), [("d,9,6", False), ("d,3,6", True), ("total,4,5", False)]
)
def test_a_last_row_that_may_be_a_task_stays_one(read, last, is_doubted):
    tasks, warned = read(f"job,arrival_s,flops\na,0,1\nb,1,2\nc,2,3\n{last}\n")
    assert (len(tasks), "looks like totals" in warned) == (4, is_doubted)


def test_a_last_row_that_repeats_single_numbers_is_not_doubted(read):
    _, warned = read("arrival_s,flops,input_bytes\n0,1,0\n0,1,0\n5,1,7\n5,3,7\n")
    assert "totals" not in warned


def test_a_kind_in_other_letters_runs_without_the_slowdown(traced, tmp_path):
    loaded = traced("arrival_s,flops,kind\n0,3,gpu\n", nodes=[{"kind": "GPU"}])
    results = watsapi.simulate(loaded, out=tmp_path / "out")
    assert results.runs.makespan_s.tolist() == pytest.approx([3])


def test_drawn_kinds_take_the_spelling_of_the_nodes(read):
    tasks, warned = read("arrival_s,flops\n0,1\n", nodes=[{"kind": "io"}], kinds={"IO": 1})
    assert (tasks.kind.tolist(), warned) == (["io"], "")


def test_a_kind_matches_however_its_accents_are_composed(read):
    tasks, _ = read("arrival_s,flops,kind\n0,1,Vide\u0301o\n", nodes=[{"kind": "vidéo"}])
    assert tasks.kind.tolist() == ["vidéo"]


def test_nodes_whose_kinds_differ_only_by_case_stay_apart(read):
    trace, nodes = "arrival_s,flops,kind\n0,1,a\n0,1,A\n", [{"kind": "A"}, {"kind": "a"}]
    assert read(trace, nodes=nodes)[0].kind.tolist() == ["a", "A"]


@pytest.mark.parametrize(
    ("nodes", "kind", "warns"),
    [
        ([{"kind": "video"}], "audio", True),
        ([{}], "audio", False),
        ([{"kind": "video"}, {}], "audio", False),
        ([{"kind": "video"}, {}], "vidoe", True),
    ],
)
def test_a_kind_that_suits_no_node_gets_a_warning(read, nodes, kind, warns):
    traced = read(f"arrival_s,flops,kind\n0,1,{kind}\n", nodes=nodes)[1]
    drawn = read("arrival_s,flops\n0,1\n", nodes=nodes, kinds={kind: 1})[1]
    assert (f"workload.trace: no node has the kind {kind!r}" in traced) == warns
    assert (f"workload.kinds: no node has the kind {kind!r}" in drawn) == warns


@pytest.mark.parametrize("policy", ["round-robin", "min-min", "max-min", "edf"])
def test_empty_flops_are_the_workloads_and_no_flops_take_no_time(traced, tmp_path, policy):
    loaded = traced("arrival_s,flops\n0,0\n5,\n10,2\n", flops=4)
    tasks = watsapi.simulate(loaded, policy=policy, out=tmp_path / "out").tasks.sort_values("task")
    assert (tasks.finish_s - tasks.start_s).tolist() == pytest.approx([0, 4, 2])


def test_empty_flops_are_refused_only_if_the_task_runs_and_the_workload_has_none(read):
    trace = "arrival_s,flops\n9,\n0,1\n"
    assert read(trace, count=1)[0].flops.tolist() == [1]
    with pytest.raises(InputError, match=r"line 2: flops is empty, and \[workload\] has no flops"):
        read(trace)


def test_a_task_with_no_arrival_is_there_from_the_start_with_a_warning(read):
    tasks, warned = read("arrival_s,flops\n2000000003,1\n,2\n2e9,3\n")
    assert (tasks.arrival.tolist(), tasks.flops.tolist()) == ([0, 0, 3], [2, 3, 1])
    assert "first on line 3" in warned


def test_a_footnote_is_not_taken_for_a_task(read):
    with pytest.raises(InputError, match="line 3: has no arrival_s and no flops"):
        read("id,arrival_s,flops\na,0,1\nExported on Monday\n", flops=1)


def test_a_source_knows_what_its_trace_fills(traced):
    source = TaskSource(traced("arrival_s,flops,deadline,kind,cpu\n0,1,2,,1\n1,1,,,1\n"))
    assert (source.has_deadlines, source.has_kinds) == (True, False)
    assert [source.fills(name) for name in ("cpu", "deadline_s", "ram_bytes")] == [1, 0, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("kind", ["é", "€", "Ã", "Größe"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_every_encoding_that_excel_saves_gives_the_same_letters(read, encoding, kind, newline):
    mark = "\ufeff" if "16" in encoding else ""
    text = f"{mark}arrival_s\tflops\tkind{newline}0\t1\t{kind}{newline}"
    assert read(text.encode(encoding))[0].kind.tolist() == [kind]


@pytest.mark.parametrize("title", ["BMW's jobs", '{"source": "lab"}', "PAR1", "a title\0"])
def test_a_table_that_starts_like_another_type_of_file_is_read(read, title):
    assert read(f"{title}\narrival_s,flops\n0,7\n")[0].flops.tolist() == [7]


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def picture():
    Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


FRAME = pd.DataFrame({"id": [1], "arrival_s": [0], "flops": [1]})
CSV = FRAME.to_csv().encode()
OTHER_TYPES = [
    ("xls", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)),
    ("ods", zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet")),
    ("bz2", bz2.compress(CSV)),
    ("zip", zipped(table=CSV)),
    ("PDF", b"%PDF-1.4\n%%EOF\n"),
    ("image", picture()),
    ("JSON", FRAME.to_json(orient="records", indent=2)),
    ("JSON", FRAME.to_json(orient="records", lines=True)),
    ("HTML", "<!DOCTYPE html><table></table>"),
    ("binary", bytes(range(255, -1, -1))),
]


@pytest.mark.parametrize(("name", "data"), OTHER_TYPES, ids=[name for name, _ in OTHER_TYPES])
def test_a_file_of_another_type_is_told_what_it_is(read, name, data):
    with pytest.raises(InputError, match=rf"t\.csv: is an? .*{name}.*not a CSV table") as caught:
        read(data)
    assert "UTF-8" not in str(caught.value)


def test_a_scenario_of_another_type_is_told_what_it_is(tmp_path):
    FRAME.to_parquet(tmp_path / "s.toml")
    with pytest.raises(InputError, match="is a Parquet file, not text"):
        watsapi.load(tmp_path / "s.toml")


def test_origins_that_differ_only_in_letter_case_keep_their_own_tasks(read):
    nodes = [{"name": name} for name in ("Cam", "cam", "door")]
    trace = "arrival_s,flops,origin\n0,1,Cam\n1,1,cam\n2,1,DOOR\n"
    tasks, _ = read(trace, nodes=nodes, origin=["Cam", "cam", "door"])
    assert tasks.origin.tolist() == ["Cam", "cam", "door"]


def test_too_short_a_trace_is_blamed_on_the_application_that_reads_it(scenario, write):
    write("t.csv", "arrival_s,flops\n0,1\n1,1\n")
    workloads = [{"name": "a", "count": 1, "flops": 1}, {"name": "b", "trace": "t.csv", "count": 3}]
    with pytest.raises(InputError, match=r"workloads\.1\.count: the trace has only 2"):
        TaskSource(scenario(workload={}, workloads=workloads))


def test_a_functions_figure_that_is_too_large_is_not_called_negative(traced, write):
    write("f.csv", "function,flops\nf,2e18\n")
    with pytest.raises(InputError, match=r"line 2: flops is above the limit of 1e\+18"):
        TaskSource(traced("arrival_s,function\n0,f\n", functions="f.csv"))
