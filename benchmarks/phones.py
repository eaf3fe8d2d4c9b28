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


def write_log(run, path):
    """Make a row of each job's frames. The run began its elapsed time before the last frame."""
    names = ["worker", "end", "frame", "success", "start"]
    frames = pd.read_csv(run / "results.csv", usecols=range(5), names=names, skiprows=1)
    frames["number"] = frames.frame.str.extract(r"(\d+)").astype(int)
    jobs = frames.groupby(["worker", "start"], as_index=False).agg(
        end=("end", "max"), frames=("end", "size"), task=("number", "min")
    )
    elapsed = pd.read_csv(run / "elapsed_times.csv", index_col="stage").elapsed_millis
    jobs[["start", "end"]] -= jobs.end.max() - elapsed["SCN_EXEC_TIME"]
    jobs.assign(arrival_s=jobs.task // 30).to_csv(path, index=False)


def imported(clone, number, policy, folder):
    [run] = (clone / RESULTS).glob(f"scn{number:03}*/*/")
    write_log(run, folder / "log.csv")
    columns = {"start_s": "start:ms", "finish_s": "end:ms", "flops": "frames:Gf"}
    where = {"scenario": folder / "phones.toml", "out": folder / str(number)}
    return watsapi.import_log(folder / "log.csv", policy=policy, columns=columns, **where)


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
    print(table.round(3).to_string(), f"\nMedian error: {table.makespan_error.abs().median():.1%}")
