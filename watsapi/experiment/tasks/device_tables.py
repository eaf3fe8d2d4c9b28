"""The tables and files about a run's devices: their events, their tracks and their origins."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from math import nan
from operator import itemgetter

import numpy as np

from watsapi.core.contracts.task import LEFT
from watsapi.core.events import JOINED
from watsapi.experiment.tasks.cases import TaskRun
from watsapi.platforms.connections import file_name, spell_connections
from watsapi.platforms.devices.device import Device, DeviceSpec
from watsapi.platforms.devices.mobility import DWELL
from watsapi.results.layout import ACCESS_POINTS, CONNECTIONS, DEVICES, ORIGINS, TRACKS
from watsapi.results.rows import Finished, Rows

MOST_TRACK_POINTS = 600
MOST_ORIGINS_TRACKED = 24
History = Sequence[tuple[int, float, str, float]]


def add_devices(finished: Finished, run: TaskRun, history: History) -> None:
    """Add the devices' events. Only the first repetition also keeps where they were."""
    workers, devices = run.case.deployment.workers, run.case.deployment.devices
    finished.tables[DEVICES] = Rows.of(DEVICES, [(workers[w].name, *rest) for w, *rest in history])
    if run.repetition:
        return
    moving = {
        i: spec for i, spec in devices.items() if spec.movement and spec.movement.model != DWELL
    }
    origins = [index for index, spec in moving.items() if not spec.serves_others]
    for index in origins[MOST_ORIGINS_TRACKED:]:
        del moving[index]
    finished.files.update(_connection_traces(run, moving, history))
    if tracks := list(_tracks(run, moving, until=max(row[1] for row in history))):
        finished.tables[TRACKS] = Rows.of(TRACKS, tracks)
    for spec in devices.values():
        if spec.access_points and spec.radio:
            rows = [(p.site, p.x, p.y, spec.radio.range) for p in spec.access_points]
            finished.tables[ACCESS_POINTS] = Rows.of(ACCESS_POINTS, rows)
            break


def add_origins(finished: Finished, run: TaskRun, joules: Mapping[str, float], end: float) -> None:
    rows = [
        (node.name, joules.get(node.name, nan), _hand_overs(node.device, run.seed, end))
        for node in run.case.deployment.workers
        if node.is_origin
    ]
    finished.tables[ORIGINS] = Rows.of(ORIGINS, rows)
    if used := [energy for _, energy, _ in rows if energy == energy]:
        finished.metrics["origin_energy_j"] = float(np.mean(used))
    finished.metrics["hand_overs"] = sum(count for *_, count in rows)


def _hand_overs(spec: DeviceSpec | None, seed: int, end: float) -> int:
    if not (spec and spec.movement and spec.access_points[1:]):
        return 0
    stays = groupby(filter(None, Device(spec, seed).itinerary.sites(0.0, end)))
    return max(len(list(stays)) - 1, 0)


def _connection_traces(
    run: TaskRun, moving: Mapping[int, DeviceSpec], history: History
) -> dict[str, bytes]:
    """Spell out when moving devices were in range, for use as `connections` or in EdgeDewSim."""
    traces: dict[int, list[tuple[float, bool]]] = {index: [] for index in moving}
    for worker, time, event, _ in history:
        if worker in traces and event in (JOINED, LEFT):
            traces[worker].append((time, event == JOINED))
    return {
        f"{CONNECTIONS}/run-{run.id}/{file_name(moving[i].name)}": spell_connections(t).encode()
        for i, t in traces.items()
    }


def _tracks(
    run: TaskRun, moving: Mapping[int, DeviceSpec], until: float
) -> Iterator[tuple[str, float, float, float, str | None]]:
    """Yield places at even steps while a device is there, and at each change of access point."""
    steps = np.linspace(0, until, min(int(until) + 2, MOST_TRACK_POINTS)).tolist()
    for spec in moving.values():
        device = Device(spec, run.seed)
        assert spec.movement
        assert device.track
        first, last = spec.movement.presence
        visits = takewhile(lambda visit: visit[0] <= until, device.itinerary)
        changes = [next(stay)[0] for _, stay in groupby(visits, itemgetter(1))]
        for time in sorted({*steps, *changes[:MOST_TRACK_POINTS]}):
            if first <= time <= last:
                site = device.itinerary.site(min(time, last - 1e-9))
                yield spec.name, time, *device.track.place(time), site
