"""Sum the table of power up by node, and by what the energy went into."""

import pandas as pd

from watsapi.core.power import BOOTING, DOWN, OFF, ON

USES = ("computing_j", "idle_j", "booting_j", "off_j", "network_j")


def energy_by_use(power: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each node of each run, with its joules by what they went into.

    `idle_j` is what a node would have drawn while on without any work. Down counts as off.
    """
    rest = power["watts"] - power["computing_watts"] - power["network_watts"]
    by_state = (rest * power["state"].isin(own) for own in ([ON], [BOOTING], [OFF, DOWN]))
    watts = [power["computing_watts"], *by_state, power["network_watts"], power["watts"]]
    joules = pd.DataFrame(dict(zip([*USES, "energy_j"], watts, strict=True)), dtype=float)
    joules = joules.mul(power["duration_s"].astype(float), axis="index")
    return joules.groupby([power["run_id"], power["node"]], sort=False).sum().reset_index()
