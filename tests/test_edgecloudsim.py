import pytest

import watsapi
from watsapi.importers.edgecloudsim import import_edgecloudsim

SETTINGS = """
# A town of two places.
simulation_time=1
warm_up_period=0.1
min_number_of_mobile_devices=2
max_number_of_mobile_devices=6
mobile_device_counter_size=4
wan_propagation_delay=0.2
lan_internal_delay=0.01
wlan_bandwidth=80
wan_bandwidth=0
number_of_host_on_cloud_datacenter=1
number_of_vm_on_cloud_host=2
core_for_cloud_vm=2
mips_for_cloud_vm=900
core_for_mobile_vm=0
mips_for_mobile_vm=0
attractiveness_L1_mean_waiting_time=40
simulation_scenarios=SINGLE_TIER,TWO_TIER,FUZZY
orchestrator_policies=NEXT_FIT
colour=blue
"""
FIGURES = {"usage_percentage": 100, "prob_cloud_selection": 100, "poisson_interarrival": 4}
FIGURES |= {"active_period": 9, "idle_period": 3, "data_upload": 7, "data_download": 0}
FIGURES |= {"task_length": 50, "vm_utilization_on_edge": 20, "vm_utilization_on_cloud": 5}
FIGURES |= {"vm_utilization_on_mobile": 0, "required_core": 1, "delay_sensitivity": 0}
PLACE = (
    "<datacenter><location><x_pos>{}</x_pos><y_pos>0</y_pos><attractiveness>0</attractiveness>"
    "</location><costPerBw>1</costPerBw><host><core>4</core>"
    "<VM vmm='Xen'><core>2</core><mips>300</mips><ram>9</ram></VM></host></datacenter>"
)


@pytest.fixture
def config(write):
    figures = "".join(f"<{tag}>{value}</{tag}>" for tag, value in FIGURES.items())
    write("applications.xml", f'<a><application name="MAP_APP">{figures}</application></a>')
    write("edge_devices.xml", f"<e>{PLACE.format(1)}{PLACE.format(2)}</e>")
    return write("town.properties", SETTINGS)


@pytest.fixture
def imported(config, tmp_path):
    """Import the town with (old, new) changes to its files, and return its notes and scenario."""

    def imported(*changes):
        for path in list(tmp_path.iterdir()):
            for old, new in changes:
                path.write_text(path.read_text().replace(old, new))
        notes = import_edgecloudsim(config, tmp_path / "town.toml")
        return "\n".join(notes[:-1]), watsapi.load(tmp_path / "town.toml")

    return imported


def test_an_import_has_the_files_figures_and_names_what_it_leaves_out(command, config, tmp_path):
    done = command("import-edgecloudsim", config, "--out", "town.toml")
    assert all(word in done.stdout for word in ("FUZZY", "colour", "15 Mbps is assumed"))
    scenario = watsapi.load(tmp_path / "town.toml")
    assert scenario.sweep.keys == {"nodes.device.count": [2, 6]}
    assert (scenario.workload.rate, scenario.workload.flops.mean) == (0.25, 50e6)
    assert [group.resources.cpu for group in scenario.nodes] == [None, 100, 100, 400]
    shares = watsapi.simulate(scenario).runs.groupby("policy")["tier.cloud"].mean()
    assert shares.to_dict() == {"ecs-single-tier": 0, "ecs-two-tier": 1}


def test_a_missing_setting_is_named(command, config):
    config.write_text(SETTINGS.replace("wlan_bandwidth", "#"))
    done = command("import-edgecloudsim", config, "--out", "town.toml")
    assert done.returncode == 2
    assert "wlan_bandwidth is missing" in done.stderr


def test_what_cannot_change_a_result_gets_no_note(imported):
    logging = "file_log_enabled=true\ngsm_bandwidth=0\n! colour=blue"
    notes, _ = imported(
        ("colour=blue", logging), (",FUZZY", ""), ("wan_bandwidth=0", "wan_bandwidth=1")
    )
    assert not notes


def test_an_unknown_field_of_each_file_is_named_with_its_count(imported):
    notes, _ = imported(
        ("colour=blue", "my.colour blue"),
        ("<task_length>", "<gpus>1</gpus><task_length>"),
        ("vmm=", "pinned='yes' vmm="),
        ("<core>4", "<core>1"),
    )
    for named in "my.colour (1)", "application.gpus (1)", "VM.pinned (2)", "more <core> than":
        assert notes.count(named) == 1


@pytest.mark.parametrize(("width", "cores", "mips"), [(1, 4, 300), (2, 2, 300), (8, 1, 150)])
def test_tasks_that_require_several_cores_leave_fewer_to_share(imported, width, cores, mips):
    """Of 4 cores, each of n tasks gets 300 MIPS x min(1, 4 / (n x width)) for its 50 MI."""
    notes, scenario = imported(("<core>2", "<core>4"), ("_core>1", f"_core>{width}"))
    assert (scenario.nodes[1].cores, scenario.nodes[1].speed) == (cores, mips * 1e6)
    assert scenario.workload.flops.mean == 50e6
    assert ("required_core" in notes) == (width > 1)


def test_an_application_that_requires_more_cores_than_others_brings_that_much_work(
    imported, tmp_path
):
    first = (tmp_path / "applications.xml").read_text()[3:-4]
    second = first.replace("MAP", "WIDE").replace("_core>1", "_core>3")
    notes, scenario = imported(("</a>", f"{second}</a>"))
    assert [workload.flops.mean for workload in scenario.workloads] == [50e6, 150e6]
    assert "required_core multiplies the work of wide-app" in notes


def test_a_misspelt_delay_is_0_as_in_edgecloudsim_and_is_named(imported):
    notes, scenario = imported(("propagation", "propogation"))
    assert scenario.links[-1].latency == 0
    assert "spell it wan_propagation_delay" in notes


def test_figures_that_java_code_supplies_are_assumed_and_named(imported):
    notes, scenario = imported(("<mips>300", "<mips>0"), ("time=40", "time=0"), ("e>20", "e>0"))
    assert (scenario.nodes[1].speed, scenario.sites[0].dwell) == (1e10, 300)
    assert all(f"{figure} is assumed" in notes for figure in ("10,000 MIPS", "300 s"))


def test_a_numbered_configuration_takes_the_files_of_its_number(config, write, tmp_path):
    write("edge_devices2.xml", f"<e>{PLACE.format(-1)}</e>")
    import_edgecloudsim(config.rename(tmp_path / "town2.properties"), tmp_path / "town.toml")
    assert [site.x for site in watsapi.load(tmp_path / "town.toml").sites] == [-1, None, None]
