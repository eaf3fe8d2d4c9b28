"""Users' text stays text, in every file that holds it."""

import csv
from xml.etree import ElementTree

import pytest

import watsapi

NAME = "=1+1 <b>&amp; \"q\" 'r' {{ 7*7 }} $x_1$ %d"


@pytest.fixture
def results(scenario):
    devices = [{"name": NAME, "count": 2, "speed": 1, "device": "lg-l9"}]
    named = scenario(name=NAME, sites__name=NAME, nodes=devices, mobility={"model": "random-walk"})
    return watsapi.simulate(named, workers=[1, 2], set={"radio.range": 100})


def test_names_come_back_as_they_were_typed(results):
    assert set(results.runs.scenario) == {NAME}
    assert set(results.tasks.worker) == set(results.devices.worker) == {f"{NAME}-1", f"{NAME}-2"}


def test_the_report_and_its_exports_hold_names_as_text(results, tmp_path):
    comparison = watsapi.compare(results)
    assert "<b>" not in comparison.report(tmp_path / "report.html").read_text()
    folder = comparison.export(tmp_path / "paper")
    for file in [results.folder / "runs.csv", *folder.glob("*.csv")]:
        with file.open(encoding="utf-8") as rows:
            assert not any(cell.startswith("=") for row in csv.reader(rows) for cell in row)
    figure = "".join(ElementTree.parse(folder / "devices-figure-1.svg").getroot().itertext())
    assert "{{ 7*7 }}" in figure
    assert (folder / "devices-figure-1.pdf").read_bytes().startswith(b"%PDF")
    assert r"\$x\_1\$ \%d" in (folder / "results-table-1.tex").read_text()


def test_a_fogs_names_are_safe_in_its_xml_and_its_placements(tmp_path):
    changes = {"users.camera.name": NAME, "cloud.name": f"@{NAME}", "moved": 0, "duration": "50ms"}
    found = watsapi.simulate("fog-rush-hour", policy="cloud-only", set=changes)
    assert {f"{NAME}-1", f"@{NAME}"} <= set(found.placement.node)
    with (found.folder / "placement.csv").open(encoding="utf-8") as rows:
        assert not any(cell.startswith(("=", "@")) for row in csv.reader(rows) for cell in row)
