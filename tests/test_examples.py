"""Each example runs, and writes its report."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.*"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_writes_a_report_with_a_conclusion(example, tmp_path):
    text = example.read_text()
    if example.suffix == ".ipynb":
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        text = "\n".join("".join(cell["source"]) for cell in cells)
    (tmp_path / "example.py").write_text(text)
    steps = ["512"] * (example.stem == "learning")
    done = subprocess.run(
        [sys.executable, "example.py", *steps], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    # The notebook has a metric of its own, of which the report cannot know the better end.
    rival = "highest" if example.stem == "trace" else "next"
    assert f" for the {rival}, " in (tmp_path / f"{example.stem}.html").read_text()
