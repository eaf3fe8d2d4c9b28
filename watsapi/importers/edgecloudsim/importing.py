"""Turn EdgeCloudSim's configuration, applications and edge devices into a scenario."""

from collections import Counter
from math import ceil, gcd
from pathlib import Path
from statistics import median
from typing import Any
from xml.etree.ElementTree import Element

from watsapi.errors import InputError
from watsapi.file_reports import FileReport, as_notes
from watsapi.importers.edgecloudsim.files import Document, Settings
from watsapi.importers.writing import check_out, write_scenario
from watsapi.scenario.base import FORMAT, Origin
from watsapi.scenario.loading import load_from
from watsapi.scenario.wireless import Mobility

POLICIES = {
    "SINGLE_TIER": "ecs-single-tier",
    "TWO_TIER": "ecs-two-tier",
    "TWO_TIER_WITH_EO": "ecs-two-tier-eo",
}
# EdgeCloudSim's devices first become active after this long.
FIRST_ACTIVITY_S = 10
# EdgeCloudSim has no limit on a wired link's rate.
WIRE = {"latency": 0, "bandwidth": "1Tbps"}
ASSUMED_MBPS = {"wlan_bandwidth": 200, "wan_bandwidth": 15}
ASSUMED_MIPS = 10_000
ASSUMED_DWELL_S = Mobility.model_fields["dwell"].default
TRANSFERS = (
    "Transfers are flows that share links, where EdgeCloudSim has a formula that is several times "
    "quicker. Scenarios that use the cloud will therefore differ."
)
Table = dict[str, Any]


def import_edgecloudsim(config: Path, out: Path, *, overwrite: bool = False) -> list[str]:
    """Write the scenario to `out`, and return what its user should know."""
    check_out(out, overwrite=overwrite)
    importer = _Importer(config)
    table = importer.scenario()
    load_from(Origin(f"{config}, as a scenario", table, out.parent))
    notes = [*importer.notes(), TRANSFERS]
    write_scenario(table, out, f"EdgeCloudSim's {config.name}", notes)
    return notes


class _Importer:
    def __init__(self, config: Path) -> None:
        self._config, self._settings = config, Settings(config)
        self._apps = Document(config, "applications", "application")
        self._devices = Document(config, "edge_devices", "datacenter")
        self._setting, self._number = self._settings.number, self._apps.number
        self._applications = [a for a in self._apps.records if self._number(a, "usage_percentage")]
        unused = [a for a in self._apps.records if a not in self._applications]
        self._apps.pass_over(*unused)
        self._apps.report.leave_out("applications with a usage_percentage of 0", len(unused))
        if not self._applications:
            raise InputError(f"{self._apps.path}: no usage_percentage is above 0. Raise one.")
        self._widths = {a: self._width(a) for a in self._applications}
        self._common_width = gcd(*self._widths.values())

    def notes(self) -> list[str]:
        """Name what `scenario` assumed, and whatever it did not ask for."""
        files: list[Settings | Document] = [self._settings, self._apps, self._devices]
        for file in files:
            file.account_for_the_rest()
        return as_notes(file.report for file in files)

    def scenario(self) -> Table:
        applications, places = self._applications, self._devices.records
        names = [f"place-{number}" for number in range(1, len(places) + 1)]
        least, most = (
            int(self._setting(f"{end}_number_of_mobile_devices")) for end in ("min", "max")
        )
        lan = WIRE | {"latency": self._setting("lan_internal_delay")}
        wan = {
            "latency": self._setting("wan_propagation_delay"),
            "bandwidth": self._rate("wan_bandwidth"),
        }
        cloud_share = {
            self._name(a): self._number(a, "prob_cloud_selection") / 100 for a in applications
        }
        policies = self._policies()
        table: Table = {
            "format": FORMAT,
            "name": self._config.stem,
            "sites": [
                *map(self._site, names, places),
                {"name": "lan", **WIRE},
                {"name": "cloud", **WIRE},
            ],
            "links": [
                {"between": [name, other], **figures}
                for other, figures in [("lan", lan), ("cloud", wan)]
                for name in names
            ],
            "radio": {
                "access_points": names,
                "hand_over": "lose",
                "levels": [{"signal": -50, "bandwidth": self._rate("wlan_bandwidth")}],
            },
            "mobility": {"model": "dwell"},
            "nodes": [
                {"name": "device", "count": least} | self._machine("mobile"),
                *(
                    group
                    for name, place in zip(names, places, strict=True)
                    for group in self._edge(name, place)
                ),
                *self._cloud(),
            ],
            "scheduler": {
                "site": "lan",
                "load_reports": "instant",
                "sees_workers": False,
                "policy": policies[0],
            },
            "workload": {
                "origin": "device",
                "duration": f"{self._setting('simulation_time'):.12g}min",
                "warmup_time": f"{self._setting('warm_up_period'):.12g}min",
            },
            "workloads": list(map(self._workload, applications)),
            "sweep": {
                "policy": policies,
                "nodes.device.count": list(
                    range(least, most + 1, int(self._setting("mobile_device_counter_size")) or 1)
                ),
            },
        }
        if two_tier := [policy for policy in policies if "two-tier" in policy]:
            table["scheduler"] |= {"policy": two_tier[0], "params": {"cloud_share": cloud_share}}
        self._tell_of_widths()
        return table

    def _policies(self) -> list[str]:
        scenarios, fits = (
            self._settings.words(key) for key in ("simulation_scenarios", "orchestrator_policies")
        )
        report = self._settings.report
        if others := [name for name in scenarios if name not in POLICIES]:
            clause = f"the scenarios {', '.join(others)} are left out, as they are Java code."
            report.leave_out("simulation_scenarios", len(others), clause)
        if others := [name for name in fits if name != "NEXT_FIT"]:
            clause = f"servers are chosen by NEXT_FIT, and not by {', '.join(others)}."
            report.leave_out("orchestrator_policies", len(others), clause)
        if not (policies := [POLICIES[name] for name in scenarios if name in POLICIES]):
            report.assume(f"no scenario has a policy here, so {', '.join(POLICIES)} are run.")
        return policies or list(POLICIES.values())

    def _site(self, name: str, place: Element) -> Table:
        """Return the site of a datacenter, which is an access point of its own.

        That agrees with EdgeCloudSim if the `wlan_id`s count from 0. Other ids are reported.
        """
        devices = self._devices
        level = int(devices.number(place, "location/attractiveness")) + 1
        x, y = (devices.number(place, f"location/{axis}_pos", is_signed=True) for axis in "xy")
        number = devices.records.index(place)
        if devices.optional(place, "location/wlan_id", number) != number:
            devices.report.leave_out("location.wlan_id")
        key = f"attractiveness_L{level}_mean_waiting_time"
        dwell = self._setting(key) or _assumed(self._settings.report, key, ASSUMED_DWELL_S, "s")
        return {"name": name, **WIRE, "x": x, "y": y, "dwell": dwell}

    def _edge(self, site: str, place: Element) -> list[Table]:
        sizes = Counter(map(self._size, place.iter("VM")))
        for host in place.iter("host"):
            self._check_room(host)
        return [
            {"name": f"vm-{site}{f'-size-{size}' * (size > 1)}", "site": site, "count": count}
            | self._virtual_machine("edge", cores, mips, 100)
            for size, ((cores, mips), count) in enumerate(sizes.items(), 1)
        ]

    def _size(self, vm: Element) -> tuple[int, float]:
        number, report = self._devices.number, self._devices.report
        mips = number(vm, "mips") or _assumed(report, "a VM's mips", ASSUMED_MIPS, "MIPS")
        return int(number(vm, "core")), mips

    def _check_room(self, host: Element) -> None:
        """Warn if a host's VMs do not fit on it. Its own figures matter for nothing else."""
        for tag, total in ("core", sum), ("mips", max), ("ram", sum), ("storage", sum):
            asked = total([0, *(self._devices.optional(vm, tag, 0) for vm in host.iter("VM"))])
            if asked > self._devices.optional(host, tag, asked):
                clause = f"some VMs ask for more <{tag}> than their host has. They all run here."
                self._devices.report.leave_out(f"host.{tag}", 1, clause)

    def _cloud(self) -> list[Table]:
        count = int(
            self._setting("number_of_host_on_cloud_datacenter")
            * self._setting("number_of_vm_on_cloud_host")
        )
        machine = self._machine("cloud")
        if not (count and machine):
            return []
        return [{"name": "cloud", "site": "cloud", "count": count} | machine]

    def _machine(self, where: str) -> Table:
        """Return the keys of a cloud or mobile VM, or none if it cannot compute.

        Tasks state their needs in percent of an edge VM, so its capacity is given in that unit.
        """
        cores, mips = (self._setting(f"{what}_for_{where}_vm") for what in ("core", "mips"))
        needs = [
            [self._number(a, f"vm_utilization_on_{tier}") for tier in ("edge", where)]
            for a in self._applications
        ]
        if not (cores and mips):
            return {}
        ratios = [edge / own for edge, own in needs if edge and own] or [1.0]
        if max(ratios) > 1.001 * min(ratios):
            self._apps.report.assume(
                f"applications take shares of a {where} VM that are out of proportion to those of "
                "an edge VM. The median proportion is used for all."
            )
        tier = "cloud" if where == "cloud" else "device"
        return self._virtual_machine(tier, int(cores), mips, round(100 * median(ratios), 6))

    def _virtual_machine(self, tier: str, cores: int, mips: float, room: float) -> Table:
        """Return the keys of a VM.

        Cores that every task takes together count as one, and the VM keeps its total speed.
        """
        places = cores / self._common_width
        speed = mips * places / ceil(places) if cores else mips
        sharing = {"sharing": "time", "when_full": "refuse", "resources": {"cpu": room}}
        return {"tier": tier, "cores": ceil(places), "speed": f"{speed:.12g}MIPS", **sharing}

    def _width(self, application: Element) -> int:
        """Return the number of cores on each of which a task runs its whole length."""
        if (width := int(self._apps.optional(application, "required_core", 1))) < 1:
            problem = f"{self._name(application)} needs a required_core of 1 or more"
            raise InputError(f"{self._apps.path}: {problem}.")
        return width

    def _tell_of_widths(self) -> None:
        common, report = self._common_width, self._apps.report
        if common > 1:
            report.assume(
                f"required_core has every task work on {common} cores at once, so each {common} "
                "cores of a VM become one."
            )
        if wider := [self._name(a) for a, width in self._widths.items() if width > common]:
            report.assume(
                f"required_core multiplies the work of {', '.join(wider)}. That work stays on one "
                "core here, so it takes longer than in EdgeCloudSim while a VM has cores to spare."
            )

    def _workload(self, application: Element) -> Table:
        def exponential(tag: str, unit: str, times: int = 1) -> Table | int:
            mean = self._number(application, tag) * times
            return {"dist": "exponential", "mean": f"{mean:.12g}{unit}"} if mean else 0

        gap, active, idle = (
            self._number(application, t)
            for t in ("poisson_interarrival", "active_period", "idle_period")
        )
        if not (gap and active):
            raise InputError(
                f"{self._apps.path}: {self._name(application)} needs a poisson_interarrival "
                "and an active_period above 0."
            )
        cpu = self._number(application, "vm_utilization_on_edge")
        return {
            "name": self._name(application),
            "share": self._number(application, "usage_percentage") / 100,
            "arrival": "poisson",
            "rate": 1 / gap,
            **({"active": active, "idle": idle} if idle else {}),
            "start": {"dist": "uniform", "min": FIRST_ACTIVITY_S, "max": FIRST_ACTIVITY_S + active},
            "flops": exponential(
                "task_length", "MI", self._widths[application] // self._common_width
            ),
            "input": exponential("data_upload", "kB"),
            "output": exponential("data_download", "kB"),
            **({"needs": {"cpu": cpu}} if cpu else {}),
        }

    def _name(self, application: Element) -> str:
        return application.get("name", "").strip().lower().replace("_", "-")

    def _rate(self, key: str) -> str:
        mbps = self._setting(key) or _assumed(self._settings.report, key, ASSUMED_MBPS[key], "Mbps")
        return f"{mbps:g}Mbps"


def _assumed(report: FileReport, figure: str, value: float, unit: str) -> float:
    report.assume(f"{figure} is 0, for a model that is Java code. {value:,g} {unit} is assumed.")
    return value
