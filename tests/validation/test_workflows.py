"""Workflows over SSH."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")
STAGES = """
def shout(data):
    return data.upper()

def join(data):
    return b"+".join(data.parts)
"""
PIPELINE = {
    "workflow": [
        {"name": "first", "kind": "loud"},
        {"name": "left", "parents": ["first"]},
        {"name": "right", "parents": ["first"], "kind": "loud"},
        {"name": "last", "parents": ["right", "left"]},
    ],
    "flops": 0.02,
    "inputs": "in",
    "keep_outputs": True,
    "kernels": {"loud": "stages.py:shout", "last": "stages.py:join"},
    "commands": {"left": "tr A-Z b-za"},
}


@pytest.fixture
def pipeline(scenario, write):
    write("stages.py", STAGES)
    write("in/one", "abc")
    write("in/two", "hal")
    return lambda **changes: scenario(**{"workload": PIPELINE, "sites__bandwidth": 1e9} | changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"sweep__policy": ["round-robin", "heft"]},
        {"scheduler__data": "relayed", "sweep__policy": ["round-robin", "heft"]},
        {"workload__origin": "n-1", "nodes__count": 3},
        {"workload__origin": "n-1", "scheduler__data": "relayed"},
    ],
    ids=str,
)
def test_real_kernels_are_fed_with_their_parents_outputs(pipeline, changes):
    if "workload__origin" in changes:
        changes = changes | {"nodes__serves_others": True}
    results = watsapi.validate(pipeline(**changes))
    for run in results.runs.run_id:
        outputs = {f.name: f.read_bytes() for f in results.folder.glob(f"outputs/run-{run}/*")}
        assert outputs == {"00000-one-last.out": b"ABC+bcd", "00001-two-last.out": b"HAL+ibm"}


def test_padded_files_and_failures_are_as_in_simulation(scenario):
    chain = {"workflow": {"shape": "chain", "layers": 3}, "flops": 0.3, "output": 1000}
    failing = scenario(
        sites__bandwidth=1e8,
        workload=chain,
        failures=[{"node": "n-2", "at": 0.45}],
        scheduler__resubmit=1,
        sweep__policy=["round-robin", "heft"],
    )
    simulated, real = watsapi.simulate(failing), watsapi.validate(failing)
    columns = ["name", "worker", "status", "input_bytes"]
    assert real.tasks[columns].equals(simulated.tasks[columns])
    assert real.runs.bytes_moved.tolist() == simulated.runs.bytes_moved.tolist() == [2000, 1000]


def test_calibration_measures_each_task_and_its_output(pipeline):
    calibrated = watsapi.calibrate(pipeline(workload__flops=0.2), repetitions=1, hold_out=False)
    assert [task.output for task in calibrated.workload.workflow] == [3, 3, 3, 7]
    assert [t.flops for t in calibrated.workload.workflow] == pytest.approx([0.2] * 4, rel=0.2)


@pytest.mark.parametrize("file", ["shared.py", "importer.py"])
def test_kernels_whose_files_would_overwrite_each_other_are_refused(pipeline, write, file):
    write("a/shared.py", "run = bytes.upper")
    write("b/shared.py", "run = bytes.lower")
    write("b/importer.py", "from shared import run")
    work = {"kernel": "a/shared.py:run", "kernels": {"last": f"b/{file}:run"}}
    with pytest.raises(watsapi.InputError, match=r"would both be shared\.py on a node"):
        watsapi.validate(pipeline(workload=PIPELINE | work))
