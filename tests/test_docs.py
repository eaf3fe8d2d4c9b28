"""The manual's examples run. Blocks marked `text` need something that a test does not have."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import watsapi

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml|csv)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES if BLOCK.search(page.read_text())]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")
@pytest.mark.parametrize("page", RUNNABLE, ids=name)
def test_a_pages_examples_run_in_order_and_without_a_warning(page, tmp_path):
    """A block with a file name after its language is saved under that name."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            (tmp_path / file).write_text(text)
        elif language == "toml" and "[workload]" in text and "[[sites]]" in text:
            (tmp_path / "example.toml").write_text(text)
            assert watsapi.simulate(tmp_path / "example.toml").runs.completed.all()
        elif language != "toml":
            program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run(
                [*program, text], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
            )
            assert done.returncode == 0, f"{text}\n{done.stderr.decode()}"
            # Other tests run meanwhile, so the machine may really be too loaded.
            said = re.sub(r"Warning: .*too loaded", "", done.stderr.decode())
            assert "Warning: " not in said, f"{text}\n{said}"
    is_guide = page.parent.name == "guides"
    for figure in re.findall(r"!\[.*\]\((.+)\)", page.read_text()) if is_guide else ():
        assert (tmp_path / figure).exists()
        if os.environ.get("KEEP_FIGURES"):
            shutil.copy(tmp_path / figure, page.parent)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_index_has_every_page_and_the_readme_is_short():
    index = (ROOT / "docs" / "README.md").read_text()
    listed = {ROOT / "docs" / page for page in re.findall(r"^\| \[.+?\]\((.+?)\)", index, re.M)}
    assert listed == set(ROOT.glob("docs/*/*.md"))
    assert len((ROOT / "README.md").read_text().split()) < 700


def test_the_citation_has_this_version():
    assert f"\nversion: {watsapi.__version__}\n" in (ROOT / "CITATION.cff").read_text()
