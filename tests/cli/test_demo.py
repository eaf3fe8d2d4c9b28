import json
from pathlib import Path


def test_the_demo_ends_with_a_report_on_calibrated_and_emulated_runs(command, tmp_path):
    done = command("demo", "--out", "demo")
    assert done.returncode == 0, done.stderr
    report = Path(done.stdout.splitlines()[-1].removeprefix("Report: ")).read_text()
    for words in "Error of the simulation", "model without overhead", "Speed-up", "Timelines":
        assert words in report
    assert "The policies rank the same" in report
    before, after = done.stdout.split("Running it over SSH")[-2:]
    assert "90 % for a real run" in before
    assert "The 90 % intervals of the makespan hold" in after
    assert "90 % interval for a real run" in report
    manifest = json.loads((tmp_path / "demo/demo-intersite-simulated/manifest.json").read_text())
    assert manifest["scenario"]["scheduler"]["wait_for_ack"], "only calibration sets this"
