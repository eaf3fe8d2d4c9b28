"""Two real phones: calibrate on each round-robin run, and predict the next day's pull run.

The measurements are those of the LiveDewStream project (github.com/matieber/livedewstream).
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import pandas as pd
import tomli_w

import watsapi

RESULTS = "src/dewscn/dogs_finder_app/results"
PHONES = ["samsung_SM_A305G", "Xiaomi_Redmi_Note_7"]
# A frame counts as 1 Gflop. A phone's time for a job includes fetching its frames.
SCENARIO = {
    "name": "phones",
    "sites": [{"name": "lab", "latency": 0, "bandwidth": "1Gbps"}],
    "nodes": [{"name": name, "site": "lab", "speed": "1Gf"} for name in PHONES],
    "workload": {
        "count": 34,
        "flops": {"dist": "sequence", "values": [30e9] * 33 + [10e9]},
        "arrival": "periodic",
        "rate": 1,
    },
}


def write_log(run, path, flops=1e9):
    """Make a row of each job's frames. The run began its elapsed time before the last frame.

    Return the seconds that a frame took. Each counts as so many `flops`.
    """
    names = ["worker", "end", "frame", "success", "start"]
    frames = pd.read_csv(run / "results.csv", usecols=range(5), names=names, skiprows=1)
    frames["number"] = frames.frame.str.extract(r"(\d+)").astype(int)
    jobs = frames.groupby(["worker", "start"], as_index=False).agg(
        end=("end", "max"), frames=("end", "size"), task=("number", "min")
    )
    elapsed = pd.read_csv(run / "elapsed_times.csv", index_col="stage").elapsed_millis
    jobs[["start", "end"]] -= jobs.end.max() - elapsed["SCN_EXEC_TIME"]
    jobs.assign(arrival_s=jobs.task // 30, flops=jobs.frames * flops).to_csv(path, index=False)
    return (jobs.end - jobs.start).sum() / 1000 / jobs.frames.sum()


def run_of(clone, number):
    [run] = (clone / RESULTS).glob(f"scn{number:03}*/*/")
    return run


def imported(clone, number, policy, folder, flops=1e9):
    write_log(run_of(clone, number), folder / "log.csv", flops)
    columns = {"start_s": "start:ms", "finish_s": "end:ms"}
    where = {"scenario": folder / "phones.toml", "out": folder / str(number), "overwrite": True}
    return watsapi.import_log(folder / "log.csv", policy=policy, columns=columns, **where)


def intervals(clone, folder):
    """Calibrate on three settings under both policies, and predict the fourth's pull run.

    A setting's frame counts as 1 Gflop for each second that it took under round-robin.
    """
    flops = [1e9 * write_log(run_of(clone, n), folder / "log.csv") for n in range(1, 5)]
    logs = [
        imported(clone, number + 1, "round-robin" if number < 4 else "edf", folder, work)
        for number, work in enumerate(flops * 2)
    ]
    for setting, work in enumerate(flops):
        seen = [log for number, log in enumerate(logs) if number % 4 != setting]
        model = watsapi.calibrate(folder / "phones.toml", results=seen)
        changes = {"workload.flops.values": [30 * work] * 33 + [10 * work]}
        predicted = watsapi.simulate(model, policy="edf", repetitions=20, set=changes)
        [case] = watsapi.compare(predicted).table.itertuples()
        print(
            f"Setting {setting + 1}: {case.makespan_s:.0f} s ({case.makespan_s_low:.0f} to "
            f"{case.makespan_s_high:.0f}), real {logs[setting + 4].runs.makespan_s[0]:.0f} s"
        )


def study(clone, setting, folder):
    seen = imported(clone, setting, "round-robin", folder)
    unseen = imported(clone, setting + 4, "edf", folder)  # Without deadlines, edf is pull.
    calibrated = watsapi.calibrate(folder / "phones.toml", results=seen)
    simulated = watsapi.simulate(calibrated, policy=["round-robin", "edf"], repetitions=20)
    comparison = watsapi.compare(simulated, seen, unseen, metric="makespan_s")
    pushed, pulled = (accuracy.cases.iloc[0] for accuracy in comparison.accuracy)
    columns = ["simulated_makespan_s", "real_makespan_s"]
    return {
        **pulled[[*columns, "makespan_error"]],
        **comparison.accuracy[1].causes.table.iloc[0],
        "same order": len({pulled[name] < pushed[name] for name in columns}) == 1,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="your clone of it, at commit 55e469d")
    clone = parser.parse_args().clone
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        Path(name, "phones.toml").write_text(tomli_w.dumps(SCENARIO))
        table = pd.DataFrame([study(clone, setting, Path(name)) for setting in range(1, 5)])
        intervals(clone, Path(name))
    print(table.round(3).to_string(), f"\nMedian error: {table.makespan_error.abs().median():.1%}")
