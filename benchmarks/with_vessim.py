"""A server's week in LEAF, whose watts then go into a Vessim microgrid with a solar panel.

Argument: a folder with jobs.csv, carbon.csv and sun.csv. Prints the joules, the grams of carbon,
and the last charge of a battery that takes the grid's place.
"""

import json
import sys
from pathlib import Path

import pandas as pd
import simpy
import vessim
from leaf.application import Task
from leaf.infrastructure import Node
from leaf.power import PowerMeter, PowerModelNode

folder, figures = Path(sys.argv[1]), json.loads(sys.argv[2])
STEP_S, END_S = 60, figures["horizon"]


def job(environment, node, arrival, seconds):
    yield environment.timeout(arrival)
    task = Task(cu=1)
    task.allocate(node)
    yield environment.timeout(seconds)
    task.deallocate()


def watts_in_leaf():
    model = PowerModelNode(max_power=figures["busy_power"], static_power=figures["idle_power"])
    environment, node = simpy.Environment(), Node("server", figures["cores"], model)
    for row in pd.read_csv(folder / "jobs.csv").itertuples():
        environment.process(job(environment, node, row.arrival_s, row.flops))
    meter = PowerMeter(node, measurement_interval=STEP_S)
    environment.process(meter.run(environment))
    environment.run(until=END_S + 1)
    watts = [float(measurement) for measurement in meter.measurements]
    return pd.Series(watts, range(0, END_S + 1, STEP_S))


def trace(values):
    return vessim.Trace(values.set_axis(pd.to_timedelta(values.index, unit="s")))


def table(name):
    return trace(pd.read_csv(folder / name, index_col=0).iloc[:, 0])


watts = watts_in_leaf()
environment = vessim.Environment("2020-06-01", STEP_S)
battery = vessim.SimpleBattery("battery", figures["battery"] / 3600, initial_soc=1)
for name, store in ("grid", vessim.GridConnection()), ("island", battery):
    actors = [vessim.Consumer("server", trace(watts)), vessim.Producer("panel", table("sun.csv"))]
    spill = [vessim.GridConnection(max_import=0)] * (store is battery)
    signals = {"carbon": table("carbon.csv")}
    environment.add_microgrid(actors, [store, *spill], grid_signals=signals, name=name)
recorder = vessim.Recorder(custom_metrics={"carbon": vessim.GridImportEmissions("grid", "carbon")})
environment.add_controller(recorder)
environment.run(until=END_S)
print(
    json.dumps(
        [
            watts.iloc[:-1].sum() * STEP_S,
            recorder.metrics["microgrids"]["grid"]["carbon"],
            battery.soc(),
        ]
    )
)
