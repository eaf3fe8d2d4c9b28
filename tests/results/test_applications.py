"""An application's metric is named by one rule, and asked for in one way in both kinds."""

import pytest

import watsapi
from watsapi.results.applications import application_column, application_metric, column_meant


@pytest.mark.parametrize(
    ("kind", "application", "metric", "column"),
    [
        ("tasks", "chat", "success_rate", "chat.success_rate"),
        ("tasks", "v1.2", "workflow_success_rate", "v1.2.workflow_success_rate"),
        ("fog", "chat", "success_rate", "chat_success_rate"),
        ("fog", "my_chat", "p95_delay_s", "my_chat_p95_delay_s"),
        ("fog", "v1.2", "delay_s", "v1.2_delay_s"),
    ],
)
def test_a_column_is_read_as_it_was_written(kind, application, metric, column):
    assert application_column(kind, application, metric) == column
    assert application_metric(column) == (kind, application, metric)
    assert column_meant(f"{application}.{metric}", kind, [column]) == column


@pytest.mark.parametrize("column", ["success_rate", "workflow_success_rate", "tier.edge"])
def test_a_column_of_the_whole_run_is_about_no_application(column):
    assert application_metric(column) is None


def test_a_later_loop_is_asked_for_after_its_application():
    columns = ["lens_delay_s", "lens_upload_delay_s"]
    assert column_meant("lens.upload.delay_s", "fog", columns) == "lens_upload_delay_s"


def test_all_workflows_do_not_stand_in_for_an_application_that_is_missing():
    name = "workflow.success_rate"
    assert column_meant(name, "tasks", ["workflow_success_rate"]) == name


@pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
def test_a_fogs_metric_may_be_asked_for_with_a_dot_everywhere():
    results = watsapi.simulate("fog-surge", set={"sweep": {}, "duration": 1, "failures": []})
    comparison = watsapi.compare(results, metric="lens.delay_s", names={"lens.delay_s": "Lag"})
    assert comparison.experiments[0].judged_by == ["lens_delay_s"]
    assert comparison.latex(["lens.delay_s"]) == comparison.latex(["lens_delay_s"])
    axes = comparison.figure(x="lens.p95_delay_s", y="lens.delay_s").axes[0]
    points = results.runs[["lens_p95_delay_s", "lens_delay_s"]].to_numpy()
    assert axes.lines[0].get_xydata() == pytest.approx(points)
    assert axes.get_ylabel() == "Lag"
    loop, passes = results.loops.query("application == 'lens'")["loop"].agg(["min", "count"])
    for name in "lens.passes", f"lens.{loop}.passes":
        table = watsapi.compare(results, metric=name).table
        assert (table[name] * table["runs"]).sum() == passes
    first = watsapi.compare(results, metric=f"lens.{loop}.delay_s").table
    assert first[f"lens_{loop}_delay_s"].tolist() == pytest.approx(first["lens_delay_s"].tolist())
    with pytest.raises(watsapi.InputError, match="Did you mean 'lens_delay_s'"):
        watsapi.compare(results, metric="lenz.delay_s")


@pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
def test_any_metric_of_an_application_is_worked_out_from_the_records():
    """On one node, the queries come back after 1, 2 and 3 s, and the batch's task after 13 s."""
    results = watsapi.simulate(
        {
            "sites": [{"name": "lab", "latency": 0, "bandwidth": 1e18}],
            "nodes": [{"name": "n", "speed": 1}],
            "workloads": [
                {"name": "query", "count": 3, "flops": 1, "priority": 1},
                {"name": "batch", "count": 1, "flops": 10},
            ],
        },
        repetitions=1,
    )
    name, p99 = "query.p99_response_s", 2 + 0.98 * (3 - 2)
    assert watsapi.compare(results, metric=name).table[name][0] == pytest.approx(p99)
    comparison = watsapi.compare(results, names={name: "Tail"})
    axes = comparison.figure(x="query.tasks", y=name).axes[0]
    assert axes.lines[0].get_xydata().tolist() == [pytest.approx([3, p99])]
    assert axes.get_ylabel() == "Tail"
    assert "2.98 & 13" in comparison.latex([name, "batch.p95_response_s"])
    for metric in results.by("application").columns.drop(["run_id", "application", "policy"]):
        assert comparison.latex([f"query.{metric}"])
    assert name not in {*comparison.table, *results.runs}
    with pytest.raises(watsapi.InputError, match=r"no metric 'quarry\.p99_response_s'"):
        watsapi.compare(results, metric="quarry.p99_response_s")
