"""Tracks go to the right devices, on the clock and the map of the files that they come with."""

import gzip

import pytest

import watsapi
from watsapi import InputError

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
# A task's input takes 1 s from within 10 m of the mast, and 10 s from further away.
STREET = {
    "sites": [{"name": "mast", "x": 0, "y": 0, "latency": 0, "bandwidth": 1e18}],
    "radio": {
        "access_points": "mast",
        "range": 1000,
        "noise_db": 0,
        "levels": [
            {"signal": -40, "bandwidth": 100, "joules_per_kib": 1},
            {"signal": -98, "bandwidth": 10, "joules_per_kib": 1},
        ],
    },
    "mobility": {"model": "tracks", "file": "tracks.csv"},
    "nodes": [{"name": "edge", "site": "mast", "speed": 1e9}, {"name": "car", "count": 2}],
    "scheduler": {"at": "origin"},
    "workload": {"origin": "car", "trace": "tasks.csv", "input": 100},
}
BOTH = "arrival_s,origin,flops\n0,car-1,1\n20,car-2,1\n"
DRIVE = "device,time_s,x,y\na,{0},1,0\na,{1},1,0\na,{2},90,0\n"
ONE_CAR = {"nodes.car.count": 1}
STREAM = {"workload": {"origin": "car", "rate": 1, "duration": 60, "flops": 1}}
UNIX = 1_700_000_000


@pytest.fixture
def street(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def street(tracks, tasks=BOTH, name="tracks.csv", **changes):
        write("tasks.csv", tasks)
        if tracks:
            write(name, tracks)
        return watsapi.load(STREET, {"mobility.file": name, **changes})

    return street


def uploads(scenario):
    tasks = watsapi.simulate(scenario).tasks
    return (tasks.delivered_s - tasks.dispatch_s).round(6).tolist()


def places(scenario):
    tracks = watsapi.simulate(scenario).tracks
    return tracks.groupby("worker").x_m.agg(["first", "last"]).round().to_numpy().tolist()


def fcd(*steps):
    timed = (f'<timestep time="{time}">{movers}</timestep>' for time, movers in steps)
    return f"<fcd-export>{''.join(timed)}</fcd-export>"


def mover(x, y=0, tag="vehicle", more=""):
    return f'<{tag} id="0" x="{x}" y="{y}" speed="1" lane="a" {more}/>'


def gpx(*tracks, more=""):
    def points(fixes):
        return "".join(
            f'<trkpt lat="0" lon="{lon}"><ele>3</ele><time>2023-11-{time}Z</time>{more}</trkpt>'
            for time, lon in fixes
        )

    own = (f"<trk><name>{name}</name><trkseg>{points(f)}</trkseg></trk>" for name, f in tracks)
    return f"<gpx>{''.join(own)}</gpx>"


IN_DEGREES = {"sites.x": None, "sites.y": None, "sites.latitude": 0, "sites.longitude": 0}
METRES_PER_MILLIDEGREE = 111


@pytest.mark.parametrize("names", [("car-2", "car-1"), ("CAR-2", "other"), ("2", "1"), ("1", "0")])
def test_a_track_goes_to_the_device_whose_name_or_number_it_bears(street, names):
    assert uploads(street("device,time_s,x,y\n{},0,1,0\n{},0,90,0\n".format(*names))) == [10, 1]


def test_other_tracks_go_to_the_devices_in_order(street):
    scenario = street("device,time_s,x,y\nb,0,1,0\na,0,90,0\nc,0,5,0\n")
    assert uploads(scenario) == [1, 10]
    described = watsapi.describe(scenario)
    assert "2 of the 3 tracks have a device." in described.files[0]["assumed"]
    assert described.files[0]["ignored"] == {"tracks without a device": 1}


@pytest.mark.parametrize(
    "times",
    [
        (UNIX, UNIX + 5, UNIX + 10),
        ("2023-11-14T22:13:20Z", "2023-11-14T23:13:25+01:00", "2023-11-14T22:13:30Z"),
    ],
)
def test_tracks_and_tasks_in_clock_time_share_one_zero(street, times):
    late = f"arrival_s,flops\n{UNIX + 20},1\n"
    assert uploads(street(DRIVE.format(*times), late, **ONE_CAR)) == [10]
    early = f"arrival_s,flops\n{UNIX - 20},1\n{UNIX + 1},1\n{UNIX + 20},1\n"
    assert uploads(street(None, early, **ONE_CAR)) == [1, 1, 10]
    assert uploads(street(None, early, **ONE_CAR, **{"workload.window": [35, 99]})) == [10]


def test_a_track_that_began_before_the_run_is_where_it_has_got_to(street):
    tracks = f"time_s,x,y\n{UNIX},0,0\n{UNIX + 100},100,0\n"
    scenario = street(tracks, f"arrival_s,flops\n{UNIX + 30},1\n", **ONE_CAR)
    assert places(scenario) == [[30, 40]]


def test_files_that_are_years_apart_each_count_from_their_own_start(street):
    scenario = street(
        DRIVE.format(UNIX, UNIX + 5, UNIX + 10), "arrival_s,flops\n1e9,1\n", **ONE_CAR
    )
    assert uploads(scenario) == [1]
    assert "over a day from it" in " ".join(watsapi.describe(scenario).warnings)


def test_two_traces_a_load_and_a_connection_trace_share_one_zero(scenario, write):
    write("a.csv", f"arrival_s,flops\n{UNIX + 7},1\n")
    write("b.csv", f"arrival_s,flops\n{UNIX},1\n")
    write("load.csv", f"time_s,load\n{UNIX - 9},0\n{UNIX - 1},0.5\n{UNIX + 6},0.75\n")
    write("there.csv", f"ENTER_NETWORK;{(UNIX + 2) * 1000}\n")
    both = [{"name": name, "trace": f"{name}.csv"} for name in "ab"]
    node = {"name": "n", "speed": 1, "background": "load.csv", "connections": "there.csv"}
    tasks = watsapi.simulate(scenario(workload={}, workloads=both, nodes=[node])).tasks
    assert tasks.arrival_s.tolist() == [0, 7]
    assert tasks.finish_s.tolist() == pytest.approx([2 + 2, 7 + 4])


def test_a_rate_profile_in_clock_time_counts_from_its_start(scenario, write):
    write("rate.csv", f"time_s,factor\n{UNIX},2\n{UNIX + 5},0\n")
    stream = {"arrival": "periodic", "rate": 1, "duration": 9, "rate_profile": "rate.csv"}
    assert watsapi.describe(scenario(workload=stream | {"flops": 1})).figures["tasks"] == 10


@pytest.mark.parametrize(("day", "second"), [("14T22:13:30", [0, 50]), ("20T10:00:00", [0, 100])])
def test_walks_share_a_zero_only_if_they_overlap_and_go_by_their_names(street, day, second):
    def walk(start, seconds):
        end = f"{start[:-2]}{int(start[-2:]) + seconds:02}"
        return [(start, 0), (end, 100 / METRES_PER_MILLIDEGREE / 1000)]

    file = gpx(("car-2", walk(day, 20)), ("car-1", walk("14T22:13:20", 20)))
    tasks = "arrival_s,flops,input_bytes\n20,1,0\n"
    assert places(street(file, tasks, "w.gpx", **IN_DEGREES)) == [[0, 100], second]


def test_a_sumo_run_that_begins_in_the_morning_begins_with_ours(street):
    file = fcd((25200, mover(1)), (25210, mover(90)))
    scenario = street(file, name="fcd.xml", **ONE_CAR, **STREAM)
    assert places(scenario) == [[1, 90]]
    assert "25200 s, is taken for the start" in " ".join(watsapi.describe(scenario).warnings)


def test_tracks_that_begin_late_beside_a_trace_stay_where_they_are_with_a_warning(street):
    scenario = street(DRIVE.format(25200, 25205, 25210), "arrival_s,flops\n25220,1\n", **ONE_CAR)
    assert uploads(scenario) == [10]
    assert "no track begins before 25200 s" in " ".join(watsapi.describe(scenario).warnings)


def test_sumos_degrees_are_not_taken_for_metres(street):
    file = fcd((0, mover("0.000009")), (10, mover("0.000811")))
    with pytest.raises(InputError, match="its tracks have latitude and longitude"):
        watsapi.describe(street(file, name="fcd.xml", **ONE_CAR, **STREAM))
    assert places(street(None, name="fcd.xml", **ONE_CAR, **STREAM, **IN_DEGREES)) == [[1, 90]]


@pytest.mark.parametrize(("west", "east"), [(-0.001, 0.001), (179.999, -179.999)])
def test_the_middle_of_the_map_lies_between_its_masts(street, west, east):
    masts = [{"name": "mast", "longitude": west}, {"name": "other", "longitude": east}]
    keys = {"sites": [{"latitude": 0, "latency": 0, "bandwidth": 1e9, **mast} for mast in masts]}
    keys["radio.access_points"] = ["mast", "other"]
    keys["links"] = [{"between": ["mast", "other"], "latency": 0, "bandwidth": 1e9}]
    scenario = street(f"time_s,lat,lon\n0,0,{west}\n9,0,{east}\n", **ONE_CAR, **STREAM, **keys)
    assert places(scenario) == [[-METRES_PER_MILLIDEGREE, METRES_PER_MILLIDEGREE]]


def test_a_table_of_degrees_under_x_and_y_gets_a_warning(street):
    scenario = street("time_s,x,y\n0,13.400075,52.519986\n", **ONE_CAR, **STREAM)
    assert "look like degrees" in " ".join(watsapi.describe(scenario).warnings)


def test_a_vehicle_and_a_person_of_one_number_are_two_tracks_also_when_zipped(street, tmp_path):
    steps = [(time, mover(1 + time) + mover(90 - time, tag="person")) for time in (0, 9)]
    (tmp_path / "fcd.xml.gz").write_bytes(gzip.compress(fcd(*steps).encode()))
    assert places(street(None, name="fcd.xml.gz", **STREAM)) == [[1, 10], [90, 81]]


@pytest.mark.parametrize(
    ("name", "text", "ignored"),
    [
        ("t.csv", "time_s,lat,lon,speed{}\n0,0,0,1{}\n".format, "colour"),
        (
            "t.xml",
            lambda *_: fcd((0, mover("0.0001", more='colour="red"' * any(_)))),
            "vehicle.colour",
        ),
        (
            "t.gpx",
            lambda *_: gpx(("a", [("14T22:13:20", 0)]), more="<colour/>" * any(_)),
            "trkpt.colour",
        ),
    ],
)
def test_only_a_field_that_the_format_does_not_know_is_named(street, name, text, ignored):
    for added, expected in (("", ""), {}), ((",colour", ",red"), {ignored: 1}):
        found = watsapi.describe(street(text(*added), name=name, **ONE_CAR, **STREAM, **IN_DEGREES))
        assert found.files[0]["ignored"] == expected
        assert sum(name in warning for warning in found.warnings) == len(expected)


def warned(scenario):
    return " ".join(watsapi.describe(scenario).warnings)


def test_a_number_means_the_same_device_in_the_tracks_and_in_the_trace(street, write):
    tracks, tasks = "device,time_s,x,y\n{},0,90,0\n1,0,1,0\n", "arrival_s,origin,flops\n0,1,1\n"
    assert uploads(street(tracks.format(0), tasks)) == [1]
    write("from-1.csv", tracks.format(2))
    files = {"sweep": {"mobility.file": ["tracks.csv", "from-1.csv"]}}
    assert watsapi.simulate(street(None, tasks, **files)).tasks.origin.tolist() == [
        "car-2",
        "car-1",
    ]
    assert "Number both files alike" in warned(street(None, tasks + "1,2,1\n"))


def test_names_that_differ_in_case_are_one_track_only_if_a_device_bears_them(street):
    tracks = "device,time_s,x,y\n{},0,1,0\n{},10,90,0\ncar-2,0,5,0\n"
    assert places(street(tracks.format("car-1", "Car-1"), **STREAM)) == [[1, 90], [5, 5]]
    assert places(street(tracks.format("a", "A"), **STREAM)) == [[1, 1], [5, 5]]


@pytest.mark.parametrize(("zone", "is_mixed"), [("+01:00", True), ("", False)])
def test_files_with_and_without_a_zone_and_tracks_that_end_early_get_warnings(
    street, zone, is_mixed
):
    tracks = DRIVE.format(*(f"2026-03-01T09:00:{second}{zone}" for second in (10, 20, 30)))
    text = warned(street(tracks, "arrival_s,flops\n2026-03-01T09:00:20,1\n", **ONE_CAR))
    assert ("in tasks.csv, dates have no time zone, unlike" in text) == is_mixed
    assert ("ends 3590 s before the run begins" in text) == is_mixed


def test_the_zero_is_given_as_a_date_and_follows_the_window(street):
    tasks = f"arrival_s,flops\n{UNIX},1\n{UNIX + 20},1\n"
    scenario = street(
        f"time_s,x,y\n{UNIX},0,0\n", tasks, **ONE_CAR, **{"workload.window": [10, 99]}
    )
    assert warned(scenario).count("at 2023-11-14 22:13:30 UTC (1700000010 s)") == 2


def test_what_else_lies_in_a_folder_of_walks_is_named(street, write, tmp_path):
    (tmp_path / "walks/old").mkdir(parents=True)
    for name in "a.gpx", "b.csv", ".DS_Store":
        write(f"walks/{name}", gpx(("a", [("14T22:13:20", 0)])))
    [file] = watsapi.describe(street(None, name="walks", **ONE_CAR, **STREAM, **IN_DEGREES)).files
    assert file["ignored"] == {"the file b.csv": 1, "the folder old": 1}
