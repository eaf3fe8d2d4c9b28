import re

import pytest

import watsapi
from watsapi import InputError
from watsapi.importers.dewsim.importing import import_dewsim

FILES = {
    "runs/study.cnf": """\
        # A phone and a board
        ;networkEnergyManagementEnable: true
        ;loadBalancing: some.package.RRProxy
        ;nodeFile
        sim_input/nodes.cnf
        ;batteryFile
        sim_input/phone/idle.cnf; a
        ;batteryFullCpuUsageFile
        sim_input/phone/busy.cnf; a
        ;cpuFile
        sim_input/phone/cpu.cnf; a
        ;jobsEvent
        #sim_input/old.cnf
        sim_input/jobs.cnf
        ;wifiSignalStrength
        -50; a
        -85; b
        ;userActivity
        sim_input/screen.cnf; a
        """,
    "nodes.cnf": "b;2000;1;Inf\na;1000;1;50;1000\n",
    "jobs.cnf": "# id;ops;arrival\n3;99000;2000;0;0\n1;1000;0;10240;0\n"
    "500;END_JOB_BURST\n2;1000;1000;10240;0",
    "phone/idle.cnf": "ADD_NODE;1\nNEW_BATTERY_STATE_NODE;0;1;10000000\nLEFT_NODE;1000000000\n",
    "phone/busy.cnf": "NEW_BATTERY_STATE_NODE;0;1;10000000\nLEFT_NODE;20000\nLEFT_NODE;90000\n",
    "phone/cpu.cnf": "NEW_CPU_STATE_NODE;0;CPU_USAGE;0.5\n",
}


@pytest.fixture
def imported(write, tmp_path):
    def imported(old="", new="", change=str, **options):
        for name, text in FILES.items():
            write(f"sim_input/{name}", change(text.replace(old, new)))
        out = tmp_path / "out/study.toml"
        notes = import_dewsim(tmp_path / "sim_input/runs/study.cnf", out, **options)
        return notes, out

    return imported


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: "\ufeff" + text.replace("        ", "").replace("\n", " \r\n\r\n"),
        lambda text: "My title\n" + text.lower(),
        lambda text: text.replace("0.5", "0,5").replace("sim_input/", "sim_input\\"),
    ],
    ids=["clean", "windows", "title-and-lower-case", "comma-and-backslash"],
)
def test_a_configuration_becomes_a_scenario_that_runs_as_worked_out_by_hand(imported, change):
    notes, out = imported(change=change)
    tasks = watsapi.simulate(out).tasks
    assert tasks.worker.tolist() == ["a", "b", "a"]
    assert tasks.finish_s[:2].tolist() == pytest.approx([0.125 + 2, 1 + 0.225 + 0.5])
    # Half a charge lasts 10 s of work, less the 0.0999 J of 1,000 that the radio took.
    assert tasks.status[2] == "depleted_running"
    assert tasks.end_s[2] == pytest.approx(0.125 + 10 - 20 * 0.0999 / 1000, abs=1e-4)
    assert [note.lower() for note in notes] == [
        "in study.cnf, these are not used: ;useractivity (1)."
    ]


@pytest.mark.parametrize("row", ["a;1000;1;1000", "a;1000;1;1000;Model", "a;1000;1;100;1000"])
def test_older_node_files_start_where_the_battery_file_does(imported, row):
    _, out = imported("a;1000;1;50;1000", row)
    phone = watsapi.load(out).nodes[0]
    assert (phone.battery, phone.charge) == (1000, 1)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (";userActivity", ";colour: blue\n;userActivity", "study.cnf, .*;colour \\(1\\)"),
        ("RRProxy", "RRProxy 35", "study.cnf, .*arguments of ;loadBalancing"),
        ("-85; b", "-85; b; 7", "study.cnf, .*further cells under ;wifiSignalStrength"),
        ("-85; b", "-85; b\n-80; b", "study.cnf, .*that a later row replaces \\(1\\)"),
        (";nodeFile", ";loadBalancing: RandomProxy\n;nodeFile", "a later ;loadBalancing"),
        ("50;1000", "50;1000;blue", "nodes.cnf, .*column 6 \\(1\\)"),
        ("1;Inf", "1;Inf\nb;9;1;Inf", "nodes.cnf, .*a later row replaces \\(1\\)"),
        ("10240;0", "10240;0;9", "jobs.cnf, .*column 6 \\(2\\)"),
        ("ADD_NODE;1", "CHARGER;1", "idle.cnf, .*rows of CHARGER \\(1\\)"),
        ("LEFT_NODE;20000", "LEFT_NODE;20000;4", "busy.cnf, .*column 3 \\(1\\)"),
        ("CPU_USAGE;0.5", "CPU_USAGE;0.5;hot", "cpu.cnf, .*column 5 \\(1\\)"),
    ],
)
def test_what_a_file_has_beyond_its_format_is_named(imported, old, new, named):
    assert re.search(named, "\n".join(imported(old, new)[0]))


def test_the_java_variant_of_bpa_is_selected_and_named(imported):
    notes, out = imported("RRProxy", "BatchProcessingLoadBalancing")
    assert watsapi.load(out).scheduler.policy == "dewsim-bpa"
    assert "multiplies by charge" in notes[0]


def test_an_unknown_scheduler_can_be_replaced(imported):
    _, out = imported("RRProxy", "StealerProxy", policy="eseas")
    assert watsapi.load(out).scheduler.policy == "eseas"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("RRProxy", "StealerProxy", "study.cnf, line 3: names StealerProxy.* --policy"),
        ("sim_input/jobs.cnf", "sim_input/job.cnf", "line 14: there is no file sim_input/job.cnf"),
        ("busy.cnf; a", "busy.cnf; c", "nodes.cnf, line 2: a has a battery, but no row under"),
        ("3;99000", "3;lots", "jobs.cnf, line 2: ops is 'lots'"),
        ("3;99000", "3;99,000", "jobs.cnf, line 2: '99,000' is ambiguous"),
        ("b;2000", "b;fast", "nodes.cnf, line 1: flops is 'fast'"),
        (";nodeFile", ";nodes", "has no ;nodeFile"),
    ],
)
def test_what_cannot_be_imported_is_refused_and_nothing_is_written(
    imported, tmp_path, old, new, message
):
    with pytest.raises(InputError, match=message):
        imported(old, new)
    assert not (tmp_path / "out").exists()


def test_a_folder_is_not_overwritten_and_no_tables_are_left_beside_it(imported, tmp_path):
    (tmp_path / "out/study.toml").mkdir(parents=True)
    with pytest.raises(InputError, match="is a folder"):
        imported(overwrite=True)
    assert not (tmp_path / "out/study-files").exists()
