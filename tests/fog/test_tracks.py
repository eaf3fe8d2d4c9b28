"""A fog's users on recorded tracks, and its cloudlets at the places of a table."""

import pytest

import watsapi

pytestmark = pytest.mark.filterwarnings("ignore:.*no effect")
ROAMING = {"users__roams": True, "users__cloudlet": None, "cloudlets__positions": "kiosks.csv"}


@pytest.mark.parametrize(("columns", "unit"), [("x,y", 1), ("longitude,latitude", 1e-5)])
def test_a_user_changes_cloudlet_halfway_between_two(fog, write, columns, unit):
    write("kiosks.csv", f"{columns}\n{-20 * unit},0\n{20 * unit},0\n")
    write("walk.csv", f"device,time_s,{columns}\nuser,0,{-20 * unit},0\nuser,70,{20 * unit},0\n")
    walk = fog(mobility={"model": "tracks", "file": "walk.csv"}, cloudlets__count=None, **ROAMING)
    placed = watsapi.simulate(walk).placement.query("module == 'far'")
    assert placed.cloudlet.tolist() == ["cloudlet-1", "cloudlet-2"]
    assert placed.time_s.tolist() == pytest.approx([0, 35])


def test_an_absent_user_senses_nothing_and_loses_nothing(fog, write):
    write("kiosks.csv", "x,y\n0,0\n90,0\n")
    write("walk.csv", "device,time_s,x,y\nuser,15,0,0\nuser,45,9,0\n")
    mobility = {"model": "tracks", "file": "walk.csv", "outside_track": "absent"}
    results = watsapi.simulate(fog(mobility=mobility, **ROAMING))
    assert (len(results.loops), results.runs.app_completion_rate[0]) == (3, 1)
