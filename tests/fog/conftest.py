import pytest

import watsapi

# A sensor feeds a module on the device, which feeds a placed one, which answers an actuator.
SMALL = """
kind = "fog"
duration = 100

[cloud]
speed = 100

[[gateways]]
name = "gateway"
latency = 0.5
bandwidth = 100

[[cloudlets]]
name = "cloudlet"
count = 2
speed = 10
latency = 0.25
bandwidth = 100
idle_power = 1
busy_power = 3

[[applications]]
name = "app"
sensors = [{ name = "eye", every = 10, latency = 0.01 }]
actuators = [{ name = "hand", latency = 0.02 }]
modules = [{ name = "near", runs_on = "device" }, { name = "far", reserves = 6, state = 200 }]
edges = [
  { source = "eye", target = "near", instructions = 1 },
  { source = "near", target = "far", instructions = 5, size = 20 },
  { source = "far", target = "hand", size = 10 },
]
loops = [{ name = "see", path = ["eye", "near", "far", "hand"] }]

[[users]]
name = "user"
application = "app"
cloudlet = "cloudlet-1"
speed = 4
latency = 0.1
bandwidth = 100
"""


@pytest.fixture
def fog(write):
    def fog(**changes):
        dotted = {key.replace("__", "."): value for key, value in changes.items()}
        return watsapi.load(write("small.toml", SMALL), dotted)

    return fog
