from xml.etree import ElementTree

import pytest

import watsapi
from watsapi import InputError

OWN_PLATFORM = """\
<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="z" routing="Full">
    <host id="boss" speed="1f"/>
    <host id="ant" speed="2f"/>
    <host id="bee" speed="4f" core="2"/>
    <link id="slow" bandwidth="100Bps" latency="0.5s"/>
    <link id="quick" bandwidth="1000Bps" latency="0.25s"/>
    <route src="boss" dst="ant"><link_ctn id="slow"/></route>
    <route src="boss" dst="bee"><link_ctn id="quick"/></route>
  </zone>
</platform>
"""
ON_OWN_PLATFORM = """
platform.file = "p.xml"
scheduler.node = "boss"
workload = { count = 2, flops = 4, input = 100 }
"""


def test_an_existing_platform_file_supplies_hosts_and_routes(write):
    write("p.xml", OWN_PLATFORM)
    tasks = watsapi.simulate(write("s.toml", ON_OWN_PLATFORM)).tasks
    assert tasks.worker.tolist() == ["ant", "bee"]
    assert tasks.return_s.tolist() == pytest.approx([1.5 + 2 + 0.5, 0.35 + 1 + 0.25])


def test_policies_are_told_what_the_platform_file_says(write):
    class Checks(watsapi.Policy):
        def choose(self, task, workers):
            told = [(w.speed, w.cores, w.transfer_time(task)) for w in workers]
            return workers[0] if told == [(2, 1, 2.0), (4, 2, 0.6)] else None

    write("p.xml", OWN_PLATFORM)
    assert watsapi.simulate(write("s.toml", ON_OWN_PLATFORM), policy=Checks).runs.completed[0] == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('speed="2f"', 'speed="2x"', "unknown unit"),
        ("</zone>", "", "not well-formed"),
        ('<route src="boss" dst="ant"><link_ctn id="slow"/></route>', "", "route"),
    ],
)
def test_a_broken_platform_file_is_bad_input_without_a_backtrace(write, old, new, message):
    write("p.xml", OWN_PLATFORM.replace(old, new))
    with pytest.raises(InputError, match=rf"(?s)p\.xml: .*{message}") as error:
        watsapi.simulate(write("s.toml", ON_OWN_PLATFORM))
    assert "Backtrace" not in str(error.value)


def test_a_users_template_can_change_one_block_of_ours(scenario, write):
    write(
        "mine.j2",
        """\
        {% extends "sites.xml.j2" %}
        {% block node %}{{ super() | replace("1.0f", "4f") }}{% endblock %}
        """,
    )
    runs = watsapi.simulate(scenario(platform__template="mine.j2")).runs
    assert runs.makespan_s[0] == pytest.approx(0.5)


def test_a_bundled_template_goes_by_its_name(scenario):
    runs = watsapi.simulate(scenario(platform__template="sites.xml.j2")).runs
    assert runs.makespan_s[0] == pytest.approx(2)


@pytest.mark.parametrize("text", ["\n{{ nodez }}", "\n{% for %}"])
def test_a_templates_mistake_names_its_line(scenario, write, text):
    write("mine.j2", text)
    with pytest.raises(InputError, match=r"mine\.j2, line 2"):
        watsapi.simulate(scenario(platform__template="mine.j2"))


def test_sites_without_a_direct_link_use_the_chain_of_least_latency(scenario):
    hops = {"ab": 1, "bd": 5, "ac": 2, "cd": 2}
    chained = scenario(
        sites=[{"name": name, "latency": 0, "bandwidth": 1} for name in "abcd"],
        links=[{"between": list(ends), "latency": s, "bandwidth": 1} for ends, s in hops.items()],
        scheduler__site="d",
        nodes__site="a",
        workload__count=1,
    )
    assert watsapi.simulate(chained).runs.makespan_s[0] == pytest.approx(4 + 1 + 4)


@pytest.mark.parametrize("name", ["<a> & \"b\" 'c'", "{{ 7 * 7 }}", "=1+1", "Zürich 東京", "NA"])
def test_names_stay_text_through_the_xml_and_the_results(scenario, name):
    odd = scenario(name=name, sites__name=name, nodes=[{"name": name, "speed": 1}])
    results = watsapi.simulate(odd)
    assert set(results.tasks.worker) == set(results.runs.scenario) == {name}
    assert ",=" not in (results.folder / "runs.csv").read_text(encoding="utf-8")


def test_render_writes_xml_that_grows_in_line_with_the_nodes(command, scenario, tmp_path):
    scenario()
    elements = []
    for count in 10, 20, 30:
        command("render", "plain.toml", "--out", "x", "--set", f"nodes.count={count}", check=True)
        assert len(ElementTree.parse(tmp_path / "x/deployment.xml").findall("actor")) == count + 1
        elements.append(len(list(ElementTree.parse(tmp_path / "x/platform.xml").iter())))
    assert elements[2] - elements[1] == elements[1] - elements[0] > 0
