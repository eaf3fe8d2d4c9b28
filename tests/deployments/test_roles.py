import pytest

import watsapi
from watsapi.experiment.planning.options import planned

LATE_WORKERS = """\
{% extends "tasks.xml.j2" %}
{% block worker %}
<actor host="{{ worker.name }}" function="worker" start_time="{{ 10 * index }}">
  <argument value="{{ index }}"/>
</actor>
{% endblock %}
"""


def test_workers_are_drawn_evenly_from_the_groups(scenario):
    groups = [{"name": "a", "count": 5, "speed": 1}, {"name": "b", "count": 2, "speed": 1}]
    tasks = watsapi.simulate(scenario(nodes=groups, workload__count=5), workers=[2, 5]).tasks
    assert tasks.groupby("run_id").worker.unique().map(list).tolist() == [
        ["a-1", "b-1"],
        ["a-1", "a-2", "a-3", "b-1", "b-2"],
    ]


def test_simgrid_starts_the_actors_from_the_users_deployment(scenario, write):
    write("late.j2", LATE_WORKERS)
    tasks = watsapi.simulate(scenario(deployment__template="late.j2")).tasks
    assert tasks.start_s.tolist() == pytest.approx([0, 10, 1, 11])


def test_a_deployment_that_leaves_an_actor_out_is_refused(scenario, write):
    write("none.j2", '{% extends "tasks.xml.j2" %}{% block worker %}{% endblock %}')
    with pytest.raises(watsapi.InputError, match=r"none\.j2: lacks actor 'worker' on 'n-1'"):
        watsapi.simulate(scenario(deployment__template="none.j2"))


def test_each_site_has_one_scheduler_beside_the_central_one(scenario):
    nodes = [{"name": "server", "speed": 1}, {"name": "phone"}]
    workloads = [{"name": "local", "origin": "phone"}, {"name": "central"}]
    loaded = scenario(nodes=nodes, workloads=workloads, scheduler__at="site")
    with planned(loaded, {}) as plan:
        found = [(own.name, own.node.name) for own in plan.cases[0].deployment.schedulers]
    assert found == [("here", "scheduler at here"), ("scheduler", "scheduler")]


@pytest.mark.parametrize("origin", ["edge-phone", "edge-3"])
def test_servers_stay_on_their_wires_though_an_origins_name_begins_with_theirs(scenario, origin):
    nodes = [{"name": "edge", "count": 2, "speed": 1}, {"name": origin}]
    radio = {"levels": [{"signal": -50, "bandwidth": 100}]}
    loaded = scenario(nodes=nodes, radio=radio, workload__origin=origin)
    with planned(loaded, {}) as plan:
        assert [node.radio_bandwidth for node in plan.cases[0].deployment.workers] == [
            None,
            None,
            100,
        ]


def test_a_node_that_its_sites_numbered_can_be_an_origin_without_a_speed(scenario):
    nodes = [{"name": "server", "site": "here-1", "speed": 1}, {"name": "phone", "site": "here"}]
    loaded = scenario(
        sites__count=1, nodes=nodes, workload__origin="phone-1", scheduler__site="here-1"
    )
    assert watsapi.simulate(loaded).runs.makespan_s.tolist() == pytest.approx([4])
