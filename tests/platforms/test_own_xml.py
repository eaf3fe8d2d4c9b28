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
def test_time_sharing_equals_simgrids_own_cpu_model(own, write, cores):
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
