"""A user's platform XML and the files that it names are honoured, or a warning says why not."""

import pytest

import watsapi
from watsapi import InputError
from watsapi.errors import WatsapiWarning

XML = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">{config}
  <zone id="z" routing="Full">
    <host id="boss" speed="1f"/>
    <host id="hand" speed="1f" {host}>{props}</host>
    <link id="wire" bandwidth="1GBps" latency="{latency}s" {link}/>
    {route}
  </zone>
</platform>
"""
ROUTE = '<route src="boss" dst="hand"><link_ctn id="wire"/></route>'
LV08 = '<config><prop id="network/model" value="LV08"/></config>'


@pytest.fixture
def own(write, tmp_path, monkeypatch):
    """Three tasks of a second each at full speed."""
    monkeypatch.chdir(tmp_path)
    parts = dict.fromkeys(["config", "host", "props", "link"], "") | {"route": ROUTE, "latency": 0}

    def own(**changes):
        write("net/p.xml", XML.format(**parts | changes))
        text = 'platform.file = "net/p.xml"\nscheduler.node = "boss"\n'
        return write("own.toml", text + "workload = { count = 3, flops = 1 }")

    return own


def test_a_profile_comes_from_beside_the_xml_and_is_part_of_the_experiment(own, write):
    file = own(host='speed_file="pace.txt"')
    write("net/pace.txt", "0 0.25\n")
    write("pace.txt", "0 1\n")
    assert watsapi.simulate(file, out="out").runs.makespan_s[0] == pytest.approx(12)
    write("net/pace.txt", "0 0.5\n")
    with pytest.raises(InputError, match=r"another experiment.*pace\.txt"):
        watsapi.simulate(file, out="out")
    assert watsapi.simulate("out").runs.makespan_s[0] == pytest.approx(12)


@pytest.mark.parametrize(("timeout", "status"), [(3.9, "timed_out"), (4.1, "completed")])
def test_a_time_out_is_in_seconds_under_a_speed_profile(own, write, timeout, status):
    write("net/pace.txt", "0 0.25\n")
    tasks = watsapi.simulate(
        own(host='speed_file="pace.txt"'), set={"workload.timeout": timeout}
    ).tasks
    assert set(tasks.status) == {status}
    assert (tasks.finish_s - tasks.start_s).tolist() == pytest.approx([min(timeout, 4)] * 3)


def test_a_missing_route_is_named(own):
    with pytest.raises(InputError, match="no route leads from 'boss' to 'hand'"):
        watsapi.simulate(own(route=""))


def test_the_files_network_model_applies_unless_the_scenario_sets_one(own):
    file = own(config=LV08, latency=1)
    assert watsapi.simulate(file).tasks.delivered_s[0] == pytest.approx(13.01, rel=1e-3)
    with pytest.warns(WatsapiWarning, match="network/model = LV08 has no effect"):
        plain = watsapi.simulate(file, set={"platform.network_model": "CM02"})
    assert plain.tasks.delivered_s[0] == pytest.approx(1)


def test_a_latency_profile_that_pipelining_cannot_follow_is_named(own, write):
    write("net/lag.txt", "0 2\n")
    with pytest.warns(WatsapiWarning, match="latency profile of wire has no effect"):
        watsapi.simulate(
            own(link='latency_file="lag.txt"'), set={"platform.network_model": "pipelined"}
        )


def test_a_hosts_wattage_gives_its_energy(own):
    results = watsapi.simulate(own(props='<prop id="wattage_per_state" value="10:30:30"/>'))
    assert results.runs.energy_j[0] == pytest.approx(3 * 30)


def test_a_template_may_extend_ours_over_several_sites(scenario, write):
    write("mine.xml.j2", '{% extends "sites.xml.j2" %}')
    far = scenario(
        sites=[{"name": name, "latency": 0, "bandwidth": 1e18} for name in "abc"],
        links=[{"between": list(ends), "latency": 1, "bandwidth": 1e18} for ends in ("ab", "bc")],
        nodes__site="c",
        scheduler__site="a",
        platform__template="mine.xml.j2",
        workload__count=1,
    )
    assert watsapi.simulate(far).runs.makespan_s[0] == pytest.approx(2 + 1 + 2)


@pytest.mark.parametrize(("part", "status"), [("host", "worker_died"), ("link", "worker_silent")])
def test_a_state_profile_is_a_failure_that_ends(own, write, part, status):
    write("net/off.txt", "# down for a while\n0 1\n1.5 0\n10 1\n")
    tasks = watsapi.simulate(
        own(**{part: 'state_file="off.txt"'}), set={"scheduler.resubmit": 1}
    ).tasks
    assert tasks.end_s[tasks.status == status].tolist() == [1.5, 1.5]
    assert tasks.return_s.dropna().tolist() == pytest.approx([1, 11, 12])


def test_a_state_profile_may_repeat(own, write):
    write("net/off.txt", "1.5 0\n2 1\nLOOPAFTER 0\n")
    results = watsapi.simulate(own(host='state_file="off.txt"'), set={"scheduler.resubmit": 5})
    assert results.tasks.return_s.dropna().tolist() == pytest.approx([1, 3, 5])


@pytest.mark.parametrize("cores", [1, 3])
def test_time_sharing_equals_simgrids_own_cpu_model(own, write, cores, plainly):
    """A speed profile, even a flat one, has SimGrid execute the tasks."""
    write("net/flat.txt", "0 1\n")
    work = {
        "count": 200,
        "flops": {"dist": "exponential", "mean": cores},
        "arrival": "poisson",
        "rate": 0.9,
    }
    changes = {"nodes": [{"name": "hand", "sharing": "time"}], "workload": work}
    ours, simgrids = (
        watsapi.simulate(own(host=f'core="{cores}" {profile}'), set=changes).tasks
        for profile in ("", 'speed_file="flat.txt"')
    )
    assert (ours.finish_s - ours.start_s > 2 * ours.flops).any()
    assert ours.finish_s.tolist() == pytest.approx(simgrids.finish_s.tolist(), abs=1e-4)
    plain = plainly(own(host=f'core="{cores}" speed_file="flat.txt"'), set=changes).tasks
    assert plain.finish_s.tolist() == pytest.approx(simgrids.finish_s.tolist())


def prop(key, value="1"):
    return f'<prop id="{key}" value="{value}"/>'


def edited(file, *changes):
    """Replace parts of the XML that `own` has written."""
    xml = file.parent / "net/p.xml"
    data = xml.read_bytes()
    for old, new in changes:
        assert old.encode() in data
        data = data.replace(old.encode(), new.encode("latin-1"), 1)
    xml.write_bytes(data)
    return file


def report_of(file, **options):
    description = watsapi.describe(file, **options)
    return description.files[0], description.warnings


@pytest.mark.parametrize(
    "change",
    [
        ("<?xml", "\n<!-- above the declaration -->\n<?xml"),
        ("<host ", "<!-- caf\xe9 -- & <host> ---><host "),
        ('"hand" speed', '"hand"speed'),
        ('"hand" speed', '"hand" <!-- slow --> speed'),
        ('"1.0"?>', '"1.0" encoding="unheard-of"?>'),
    ],
)
def test_what_simgrid_forgives_is_read_whole(own, write, change):
    write("net/off.txt", "1.5 0\n10 1\n")
    file = own(host='state_file="off.txt"', props=prop("wattage_per_state", "0:30"))
    runs = watsapi.simulate(edited(file, change), set={"scheduler.resubmit": 1}).runs
    assert (runs.makespan_s[0], runs.energy_j[0]) == pytest.approx((12, 3.5 * 30))


def test_the_old_name_of_a_wattage_gives_energy_too(own):
    """Its middle figure is for one busy core: 10 + (50 - 10) / 4."""
    file = own(host='core="4"', props=prop("watt_per_state", "10:20:50"))
    assert watsapi.simulate(file).runs.energy_j[0] == pytest.approx(10 + 3 * 10)
    assert not report_of(file)[1]


def test_a_wattage_is_that_of_the_pstate_in_which_its_host_starts(own):
    file = own(host='pstate="1.0"', props=prop("wattage_per_state", "1:2, 3:4"))
    file = edited(file, ('"hand" speed="1f"', '"hand" speed="2f,1f"'))
    with pytest.warns(WatsapiWarning, match=r"host\.further_pstates \(1\)"):
        assert watsapi.simulate(file).runs.energy_j[0] == pytest.approx(3 * 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            ("<zone", f"<config>{prop('network/TCP_gamma')}</config><zone"),
            "line 4: .*network/TCP_gamma.*no such setting.*TCP-gamma",
        ),
        (("<zone", f"<config>{prop('network/model', 'x')}</config><zone"), "line 4: .*model"),
        (('"4.1"', '"3"'), "line 3: .*simgrid_update_xml"),
        (('speed="1f"/>', '\n\nspeed="1f"/><host id="h" speed="1f" hue="1"/>'), "line 7: .*hue"),
        (('dst="hand"', 'dst="foot"'), "line 8: .*'foot' does not name a node"),
        (("</zone>", ""), "line 10: .*not well-formed"),
        (('id="hand"', 'id="boss"'), "line 6: .*boss"),
        (('_ctn id="wire"', '_ctn id="string"'), "line 8: .*string"),
        (('"Full"', '"Fool"'), "line 4: .*routing 'Fool'"),
        (('"1GBps"', '"0Bps"'), "the link 'wire' starts with no bandwidth"),
        (('speed="1f"/>', 'speed="1f" speed_file="bad.txt"/>'), "line 5: line 2 of bad.txt"),
        (("<link ", '<link sharing_policy="WIFI" '), r".*Wi-Fi link 'wire'.*\[radio\]"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_place(own, write, change, message):
    write("net/bad.txt", "0 1\nsoon 2\n")
    with pytest.raises(InputError, match=rf"^net/p\.xml: {message}") as error:
        watsapi.describe(edited(own(), change))
    assert "\n" not in str(error.value)
    assert len(str(error.value)) < 300


def test_an_ordinary_file_is_counted_without_a_warning(own):
    file = own(props=prop("author"), link='sharing_policy="SHARED"')
    report, warnings = report_of(edited(file, ('"1f"/>', f'"1f">{prop("role", "master")}</host>')))
    assert (report["counts"], report["ignored"], warnings) == ({"hosts": 2, "links": 1}, {}, [])


def test_each_unused_field_is_named_once_with_its_count(own):
    file = own(props=prop("colour") + prop("sleep_pstates") + '<disk read_bw="1" write_bw="1"/>')
    changes = [
        ('"1f"/>', f'"1f">{prop("colour")}</host>'),
        ('"Full">', f'"Full">{prop("wattage_per_state", "1:2")}'),
        ("</zone>", '<trace_connect kind="LINK_AVAIL" trace="t" element="lost"/></zone>'),
        ("<zone", '<trace id="t" periodicity="0">1 0</trace><zone'),
    ]
    report, warnings = report_of(edited(file, *changes), set={"sweep.workload.count": [1, 2]})
    once = ["host.sleep_pstates", "disk", "zone.wattage_per_state", "trace_connect"]
    assert report["ignored"] == {"host.colour": 2} | dict.fromkeys(once, 1)
    assert sum("host.colour (2)" in warning for warning in warnings) == 1


def whole(own, write, body):
    file = own()
    write("net/p.xml", XML[: XML.index("{config}")] + body + "</platform>")
    return file


def test_a_cluster_stands_for_its_hosts_and_links(own, write):
    cluster = f"""<cluster id="c" prefix="n" suffix="" radical="1-2,7" speed="1f" bw="1Bps" lat="0s"
        bb_bw="1Bps">{prop("wattage_per_state", "1:5")}</cluster>"""
    file, seat = whole(own, write, cluster), {"scheduler.node": "n7"}
    assert report_of(file, set=seat)[0]["counts"] == {"hosts": 3, "links": 3 * 2 + 1}
    assert watsapi.simulate(file, set=seat).runs.energy_j[0] == pytest.approx(3 * 5 + 1)


def test_wifi_stations_share_the_air_at_the_first_rate(own, write):
    class Asks(watsapi.Policy):
        def choose(self, task, workers):
            return workers[0] if workers[0].transfer_time(task) == 2 else None

    cell = f"""<zone id="z" routing="Wifi">{prop("access_point", "mast")}
        <host id="boss" speed="1f"/><host id="hand" speed="1f"/><router id="mast"/>
        <link id="air" sharing_policy="WIFI" bandwidth="8kbps"/></zone>"""
    work = {"workload.count": 1, "workload.input": 1000}
    runs = watsapi.simulate(whole(own, write, cell), set=work, policy=Asks).runs
    assert runs.makespan_s[0] == pytest.approx(2 * 1000 / 1000 + 1)


def test_hosts_at_one_point_exchange_data_in_no_time(own, write):
    hosts = (f'<host id="{name}" speed="1f" coordinates="0 0 0"/>' for name in ("boss", "hand"))
    file = whole(own, write, f'<zone id="z" routing="Vivaldi">{"".join(hosts)}</zone>')
    runs = watsapi.simulate(file, set={"workload.input": "1GB"}).runs
    assert runs.makespan_s[0] == pytest.approx(3)


def test_a_host_without_speed_is_no_worker(own):
    file = edited(own(), ("<link ", '<host id="store" speed="0f"/><link '))
    with pytest.warns(WatsapiWarning, match="speed of store has no effect"):
        assert set(watsapi.simulate(file).tasks.worker) == {"hand"}


def test_two_hosts_may_have_the_same_profile(own, write):
    write("net/pace.txt", "0 0.5\n")
    file = edited(own(host='speed_file="pace.txt"'), ('"1f"/>', '"1f" speed_file="pace.txt"/>'))
    assert watsapi.simulate(file).runs.makespan_s[0] == pytest.approx(6)
