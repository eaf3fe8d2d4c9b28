import math

import pytest

import watsapi
from watsapi import InputError

OTHER_SITE = [{"name": name, "latency": 0, "bandwidth": 1} for name in ("here", "there")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"workload__flop": 1}, r"workload\.flop: unknown key\. Did you mean 'flops'"),
        ({"sweep__worker": [1]}, r"sweep\.worker: unknown key\. Did you mean 'workers'"),
        ({"sweep": {"workload.cuont": [1]}}, r"workload\.cuont: unknown key.*'count'"),
        ({"nodes__site": "hear"}, r"nodes\.0\.site: there is no site 'hear'.*'here'"),
        ({"scheduler__policy": "round_robin"}, r"scheduler\.policy: .*'round-robin'"),
        ({"scheduler__policy": "gone.py:P"}, r"scheduler\.policy: .*gone\.py does not exist"),
        ({"scheduler__node": "n-3"}, r"scheduler\.node: there is no node 'n-3'"),
        ({"scheduler__dispatch": "round"}, r"scheduler\.dispatch: should be 'eager' or 'rounds'"),
        ({"nodes__speed": 0}, r"nodes\.0\.speed: should be greater than 0"),
        ({"nodes__speed": [1, 2, 3]}, r"nodes\.0\.speed: give one speed, or 2"),
        ({"sites__latency": "-1ms"}, r"sites\.0\.latency: should be greater than or equal to 0"),
        ({"workload__rate": math.nan}, r"workload\.rate: should be a finite number"),
        ({"workload__count": 10**8}, r"workload\.count: should be less than or equal to"),
        ({"workload__arrival": "poisson"}, r"workload\.rate: is missing"),
        ({"workload__warmup": 4}, r"workload\.warmup: leaves none"),
        ({"workload__flops": {"dist": "normal", "mean": 1}}, r"flops\.dist: normal takes"),
        ({"workload": {"count": 1, "kernel": "otsu"}}, r"workload\.flops: .*watsapi calibrate"),
        ({"nodes": [{"name": "a", "speed": 1}] * 2}, r"nodes: 'a' appears 2 times"),
        ({"nodes": {"name": "a"}}, r"nodes: .*\[\[nodes\]\]"),
        ({"sweep__workers": 3}, r"sweep\.workers: 3 are asked for, but only 2"),
        ({"sweep__workers": "4-1"}, r"sweep\.workers: .*1-10 or 1,2,5"),
        ({"sweep": {"repetitions": 10**6, "workers": [1, 2]}}, r"sweep: .*2,000,000 runs"),
        (
            {"failures": [{"node": "m-1", "at": 1}]},
            r"failures\.0\.node: no worker or group is 'm-1'",
        ),
        (
            {"sites": OTHER_SITE, "nodes__site": "there", "scheduler__site": "here"},
            r"links: no route leads from 'here' to 'there'",
        ),
    ],
)
def test_a_mistake_names_file_and_key_before_any_work(scenario, tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"plain\.toml: .*{message}"):
        watsapi.simulate(scenario(**changes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_syntax_error_names_its_line(write):
    with pytest.raises(InputError, match=r"s\.toml: is not valid TOML.*line 2"):
        watsapi.load(write("s.toml", "seed = 1\nlatency = 5ms\n"))


def test_a_newer_format_asks_for_an_upgrade(write):
    with pytest.raises(InputError, match=r"has format 2\. Upgrade"):
        watsapi.load(write("s.toml", "format = 2"))


def test_a_misspelt_bundled_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'iotlab-intrasite'"):
        watsapi.load("iotlab_intrasite")


def test_a_file_saved_on_windows_reads_the_same(scenario, write, tmp_path):
    clean = scenario()
    text = "\ufeff" + (tmp_path / "plain.toml").read_text().replace("\n", "\r\n")
    assert watsapi.load(write("windows/plain.toml", text)).model_dump() == clean.model_dump()


@pytest.mark.parametrize(
    ("key", "latencies"),
    [
        ("sites.saclay.latency", [0, 9, 0]),
        ("sites.2.latency", [0, 0, 9]),
        ("sites.latency", [9] * 3),
    ],
)
def test_a_lists_entry_is_set_by_name_or_position_or_all_at_once(key, latencies):
    flat = watsapi.load("demo-intersite", {"sites.latency": 0})
    assert [site.latency for site in watsapi.load(flat, {key: 9}).sites] == latencies


def test_setting_a_swept_key_stops_sweeping_it(scenario):
    swept = scenario(sweep={"workload": {"count": [1, 2]}, "policy": ["random", "edf"]})
    assert swept.sweep.keys == {"workload.count": [1, 2]}
    fixed = watsapi.load(swept, {"workload.count": 7, "scheduler.policy": "min-min"})
    assert (fixed.sweep.keys, fixed.sweep.policy, fixed.workload.count) == ({}, None, 7)


def test_an_options_path_starts_at_the_working_folder(scenario, write, tmp_path, monkeypatch):
    write("t.csv", "arrival_s,flops\n0,1\n")
    write("elsewhere/t.csv", "arrival_s,flops\n0,5\n")
    own = scenario(workload={"trace": "t.csv"})
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert watsapi.simulate(own).tasks.flops[0] == 1
    assert watsapi.simulate(own, set={"workload.trace": "t.csv"}).tasks.flops[0] == 5
