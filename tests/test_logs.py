"""Others' logs: importing them, calibrating from them, and explaining an error by replay."""

import json

import pandas as pd
import pytest

import watsapi
from watsapi import InputError

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
LAB = """
name = "lab"
sites = [{ name = "lab", latency = "2ms", bandwidth = "10MBps" }]
nodes = [{ name = "pi", site = "lab", count = 3, speed = "1Gf" }]
workload = { count = 45, flops = { dist = "uniform", min = "0.2Gf", max = "2Gf" }, input = "100kB", output = "50kB" }
"""  # noqa: E501
HIDDEN = {"nodes.speed": [0.6e9, 1.3e9, 2.1e9], "nodes.overhead": 0.15, "scheduler.overhead": 0.04}
FULL = "worker task flops input_bytes output_bytes arrival_s dispatch_s start_s finish_s return_s"
FIRST = "from watsapi import Policy\nclass Mine(Policy):\n def choose(s, t, w): return w[t.id % {}]"


@pytest.fixture
def lab(write):
    return write("lab.toml", LAB)


@pytest.fixture
def logged(lab, tmp_path):
    def logged(changes, columns=FULL, policy="round-robin", ran=None, **options):
        tasks = watsapi.simulate(lab, set=changes, policy=ran or policy, **options).tasks
        tasks.rename(columns={"run_id": "run"})[columns.split()].to_csv(tmp_path / "log.csv")
        return watsapi.import_log(
            tmp_path / "log.csv", scenario=lab, policy=policy, out=tmp_path / "real"
        )

    return logged


def test_a_workers_overhead_holds_its_core_before_each_task(scenario):
    plain, slow = (watsapi.simulate(scenario(nodes__overhead=s), workers=1) for s in (0, 0.5))
    assert slow.runs.makespan_s[0] - plain.runs.makespan_s[0] == pytest.approx(len(slow.tasks) / 2)
    seconds = [(r.tasks.finish_s - r.tasks.start_s).tolist() for r in (plain, slow)]
    assert seconds[0] == pytest.approx(seconds[1])


@pytest.mark.parametrize(
    "columns", [FULL, "worker flops start_s finish_s", "worker task flops finish_s"]
)
def test_hidden_figures_are_recovered_and_predict_another_policy(lab, logged, columns):
    found = watsapi.calibrate(lab, results=logged(HIDDEN, columns))
    assert found.nodes[0].speed == pytest.approx(HIDDEN["nodes.speed"], rel=0.03)
    assert found.nodes[0].overhead == pytest.approx(0.15, rel=0.03)
    assert found.scheduler.overhead == pytest.approx(0.04, rel=0.03)
    predicted, real = (
        watsapi.simulate(model, policy="edf").runs.makespan_s[0]
        for model in (found, watsapi.load(lab, HIDDEN))
    )
    assert predicted == pytest.approx(real, rel=0.03)


def test_our_own_results_give_the_bandwidth_and_the_noise_too(lab):
    hidden = HIDDEN | {"sites.bandwidth": 2e6, "noise.task": 0.1}
    results = watsapi.simulate(lab, set=hidden, policy="edf", workers=[2, 3], repetitions=2)
    found = watsapi.calibrate(lab, results=results)
    assert found.sites[0].bandwidth == pytest.approx(2e6, rel=0.03)
    assert found.noise.task == pytest.approx(0.1, rel=0.2)


def test_what_a_log_cannot_tell_apart_is_said(lab, logged, command, tmp_path):
    real = logged(HIDDEN | {"workload.flops": 1e9}, "worker flops finish_s")
    with pytest.warns(match="cannot tell nodes.overhead from the speed of .* several sizes"):
        watsapi.calibrate(lab, results=real, out=tmp_path / "found.toml")
    assert "cannot tell" in (tmp_path / "found.toml").read_text()
    done = command("calibrate", lab, "--from", real.folder, "--out", tmp_path / "found.toml")
    assert "Fitted by simulating" in done.stdout
    assert ("cannot tell" in done.stdout, "cannot tell" in done.stderr) == (False, True)


@pytest.mark.parametrize(
    ("cause", "changes", "ran"),
    [
        ("speed", {"nodes.speed": 0.7e9}, None),
        ("decisions", {}, "earliest-finish"),
        ("model", {"scheduler.overhead": 0.6}, None),
        (None, {}, None),
    ],
)
def test_a_replay_names_the_cause_that_was_planted(lab, logged, cause, changes, ran):
    real = logged(changes, ran=ran)
    [accuracy] = watsapi.compare(watsapi.simulate(lab), real).accuracy
    parts = accuracy.causes.table.iloc[0]
    assert accuracy.main_cause == cause
    assert parts.sum() == pytest.approx(accuracy.cases.makespan_error[0])
    assert parts.drop(cause or []).abs().max() < 0.02


def test_a_scenario_that_was_just_calibrated_is_not_sent_to_be_calibrated(lab, logged, tmp_path):
    real, file = logged({"nodes.speed": 0.7e9}), tmp_path / "calibrated.toml"
    calibrated = watsapi.calibrate(lab, results=real, out=file)
    again = watsapi.simulate(file, out=tmp_path / "again").folder
    for model in lab, calibrated, file, again:
        simulated = watsapi.simulate(model, set={"nodes.speed": 2e9})
        [accuracy] = watsapi.compare(simulated, real).accuracy
        assert ("calibrate" in accuracy.causes.statement) == (model is lab)


def test_a_users_policy_is_run_again_only_when_asked(lab, logged, write, tmp_path):
    mark = tmp_path / "ran"
    file = write("mine.py", f"open({str(mark)!r}, 'w')\n{FIRST.format(3)}")
    policy = f"{file}:Mine"
    real = logged({}, policy=policy, ran=f"{write('other.py', FIRST.format(2))}:Mine")
    simulated = watsapi.simulate(lab, policy=policy)
    for replay in None, True:
        mark.unlink(missing_ok=True)
        assert watsapi.compare(simulated, real, replay=replay).accuracy[0].main_cause == "decisions"
        assert mark.exists() == bool(replay)


def test_the_verdict_leads_with_the_judged_metric_and_the_real_spread(lab, write, logged):
    write("lab.toml", LAB.replace("count = 45", "count = 45, deadline = 12"))
    real = logged({"nodes.speed": 0.8e9}, f"run {FULL}", repetitions=3)
    [accuracy] = watsapi.compare(watsapi.simulate(lab, repetitions=3), real).accuracy
    assert accuracy.headline[0].startswith("Success rate error")
    rates = real.runs.success_rate
    assert accuracy.summary.spread.iloc[0] == pytest.approx(rates.std() / rates.mean())


def test_fit_takes_a_log_of_runs_on_several_numbers_of_workers(logged):
    rounds = {"scheduler.dispatch": "rounds", "workload.flops": 1e9, "workload.count": 12}
    real = logged(rounds, "run worker finish_s", workers=[1, 2, 3])
    assert real.runs.workers.tolist() == [1, 2, 3]
    assert watsapi.fit(real).single_time_s == pytest.approx(1, rel=0.03)


def test_a_log_has_its_own_names_units_and_clock(lab, write, command, tmp_path):
    write(
        "log.csv",
        "Exported jobs\nHost;Began;Ended (ms);Sent kB\n"
        "PI-2;2026-03-01T10:00:01Z;1772359203500;1,5\n\npi-1;2026-03-01 11:00:00+01:00;;2\n",
    )
    names = ["worker=Host", "start_s=began", "finish_s=Ended (ms):ms", "input_bytes=Sent kB:kB"]
    flags = ["--scenario", lab, "--policy", "random", "--out", "real"]
    done = command("import-log", "log.csv", *flags, *(f"--column={name}" for name in names))
    assert done.returncode == 0, done.stderr
    real = watsapi.Results(tmp_path / "real")
    assert real.tasks[["worker", "start_s", "input_bytes"]].values.tolist() == [
        ["pi-1", 0, 2000],
        ["pi-2", 1, 1500],
    ]
    assert real.tasks[["flops", "arrival_s", "return_s"]].isna().all(axis=None)
    run = real.runs.loc[0]
    assert (run.source, run.makespan_s, run.completion_rate) == ("measured", 3.5, 0.5)
    assert pd.isna(run.mean_response_s)
    assert command("compare", "real", "--out", "report.html").returncode == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("pi-1,0,1\npi-2,5,4", "line 3: finish_s is before start_s. Put all times on one clock"),
        ("pi-1,0,1\npi-9,0,1", "line 3: the scenario has no worker 'pi-9'.*Add it"),
        ("pi-1,0,\npi-2,0,", "line 2: no task of this run has a finish_s. Fill in"),
    ],
)
def test_a_wrong_log_is_refused_with_its_line(lab, write, tmp_path, rows, message):
    log = write("log.csv", f"worker,start_s,finish_s\n{rows}")
    with pytest.raises(InputError, match=message):
        watsapi.import_log(log, scenario=lab, policy="random", out=tmp_path / "real")
    assert not (tmp_path / "real").exists()


def test_an_execution_gives_the_overhead_that_explains_its_makespan(lab, write, tmp_path):
    jobs = [{"name": f"t{i}", "runtime": 4, "machine": "cloudy"} for i in range(6)]
    log = write("run.json", json.dumps({"workflow": {"makespan": 14, "jobs": jobs}}))
    real = watsapi.import_log(log, scenario=lab, policy="edf", out=tmp_path / "real")
    assert "cloudy, are not nodes" in real.manifest["notes"][1]
    with pytest.warns(match="cannot tell scheduler.overhead from nodes.overhead"):
        found = watsapi.calibrate(lab, results=real)
    assert found.nodes[0].overhead == pytest.approx(14 / 2 - 4, rel=0.01)
    again = watsapi.simulate(found, policy="edf", set={"workload": {"workflow": log}})
    assert watsapi.compare(again, real).accuracy[0].worst_makespan_error < 0.01


def test_a_late_start_is_not_taken_for_an_overhead(lab, write, tmp_path):
    rows = [f"pi-{task % 3 + 1},1e9,{5 + task // 3},{6 + task // 3}" for task in range(45)]
    log = write("log.csv", "\n".join(["worker,flops,start_s,finish_s", *rows]))
    real = watsapi.import_log(log, scenario=lab, policy="round-robin", out=tmp_path / "real")
    found = watsapi.calibrate(lab, results=real)
    assert watsapi.simulate(found, set={"workload.flops": 1e9}).runs.makespan_s[0] < 15.1


def test_an_empty_run_or_return_gets_a_note(lab, write, tmp_path):
    log = write("l.csv", "run,worker,finish_s,return_s\n1,pi-1,2,3\n,pi-2,3,4\n1,pi-2,9,\n")
    results = watsapi.import_log(log, scenario=lab, policy="round-robin", out=tmp_path / "o")
    notes = " ".join(results.manifest["notes"])
    assert "first on line 3, have no run" in notes
    assert "first on line 4, have a finish_s but no return_s" in notes
    assert results.runs.makespan_s.tolist() == [9, 4]
