import shutil
import subprocess
import sys
from pathlib import Path

import watsapi


def test_a_clone_without_symbolic_links_is_told_so(tmp_path):
    (tmp_path / "watsapi").mkdir()
    shutil.copy(watsapi.__file__, tmp_path / "watsapi")
    Path(tmp_path, "watsapi/workloads").write_text("../workloads")
    done = subprocess.run(
        [sys.executable, "-S", "-c", "import watsapi"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "git clone -c core.symlinks=true" in done.stderr


def test_another_system_simulates_without_the_calls_of_linux(scenario, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for name in "sched_getaffinity", "sched_setaffinity", "sched_setscheduler":
        monkeypatch.delattr(f"os.{name}")
    monkeypatch.setitem(sys.modules, "fcntl", None)
    assert watsapi.simulate(scenario()).runs.completion_rate.tolist() == [1]
