"""Measured devices, from the profiles of DewSim and EdgeDewSim."""

from typing import Any


def _on_battery(mflops: float, joules: int, idle_hours: float, busy_hours: float) -> dict[str, Any]:
    """Return a device's keys, given the hours that it takes from 99 % to empty."""
    idle, busy = (0.99 * joules / (hours * 3600) for hours in (idle_hours, busy_hours))
    return {"speed": mflops * 1e6, "battery": joules, "idle_power": idle, "busy_power": busy}


DEVICES = {
    "acer-a100": _on_battery(61.665, 40_680, 27.15, 7.28),
    "galaxy-tab-2": _on_battery(83.629, 53_280, 147.56, 19.60),
    "lg-l9": _on_battery(56.434, 29_520, 46.05, 4.26),
    "galaxy-s3": _on_battery(179.833, 28_728, 74.60, 6.13),
    "samsung-i5500": _on_battery(7.602, 15_840, 35.39, 9.76),
    "viewpad": _on_battery(17.070, 87_912, 26.92, 11.22),
    "slow-board": {"speed": 35.77e6},
    "fast-board": {"speed": 58.38e6},
}
