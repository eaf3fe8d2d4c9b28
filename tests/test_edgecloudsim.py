import pytest

import watsapi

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
FIGURES |= {"vm_utilization_on_mobile": 0}
PLACE = (
    "<datacenter><location><x_pos>{}</x_pos><y_pos>0</y_pos><attractiveness>0</attractiveness>"
    "</location><VM><core>2</core><mips>300</mips></VM></datacenter>"
)


@pytest.fixture
def config(write):
    figures = "".join(f"<{tag}>{value}</{tag}>" for tag, value in FIGURES.items())
    write("applications.xml", f'<a><application name="MAP_APP">{figures}</application></a>')
    write("edge_devices.xml", f"<e>{PLACE.format(1)}{PLACE.format(2)}</e>")
    return write("town.properties", SETTINGS)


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
    config.write_text(SETTINGS.replace("wan_propagation_delay", "#"))
    done = command("import-edgecloudsim", config, "--out", "town.toml")
    assert done.returncode == 2
    assert "wan_propagation_delay is missing" in done.stderr
