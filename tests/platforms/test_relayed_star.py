import pytest

import watsapi

STAR = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="star" routing="Full">
  <host id="hub" speed="1f"/><host id="left" speed="1f"/><host id="right" speed="1f"/>
  <link id="l" bandwidth="1GBps" latency="0"/><link id="r" bandwidth="1GBps" latency="0"/>
  <route src="hub" dst="left"><link_ctn id="l"/></route>
  <route src="hub" dst="right"><link_ctn id="r"/></route>
</zone></platform>"""


def test_only_direct_files_need_a_route_between_workers(write):
    fork = [{"name": name, "flops": 2, "parents": ["a"]} for name in "bc"]
    scenario = {
        "platform": {"file": str(write("star.xml", STAR))},
        "scheduler": {"node": "hub", "data": "relayed"},
        "workload": {"workflow": [{"name": "a", "flops": 1, "output": 1}, *fork]},
    }
    policies = ["round-robin", "heft", "cpop", "peft", "contention-aware"]
    runs = watsapi.simulate(scenario, policy=policies).runs
    assert runs.makespan_s.tolist() == pytest.approx([1 + 2] * len(policies))
    with pytest.raises(watsapi.InputError, match="no route leads from 'left' to 'right'"):
        watsapi.simulate(scenario, set={"scheduler.data": "direct"})
