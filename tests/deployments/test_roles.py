import pytest

import watsapi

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
