"""Turn EdgeCloudSim's configuration, applications and edge devices into a scenario."""

import re
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any
from xml.etree.ElementTree import Element

import tomli_w

from watsapi.errors import InputError
from watsapi.files import read_text, read_xml
from watsapi.scenario.base import FORMAT, Origin
from watsapi.scenario.loading import load_from
from watsapi.scenario.saving import write_toml

POLICIES = {
    "SINGLE_TIER": "ecs-single-tier",
    "TWO_TIER": "ecs-two-tier",
    "TWO_TIER_WITH_EO": "ecs-two-tier-eo",
}
# Its devices first become active after this long, and it has no limit on a wired link's rate.
FIRST_ACTIVITY_S = 10
WIRE = {"latency": 0, "bandwidth": "1Tbps"}
ASSUMED_MBPS = {"wlan_bandwidth": 200, "wan_bandwidth": 15}
Table = dict[str, Any]


def import_edgecloudsim(config: Path, out: Path, *, overwrite: bool = False) -> list[str]:
    """Write the scenario to `out`, and return what its user should know."""
    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out}: exists. Choose another --out, or replace it with --overwrite.")
    reader = _Reader(config)
    table = reader.scenario()
    load_from(Origin(f"{config}, as a scenario", table, out.parent))
    heading = "\n".join([f"Imported from EdgeCloudSim's {config.name}.", *reader.notes])
    write_toml(tomli_w.dumps(table), out, heading)
    return reader.notes


class _Reader:
    def __init__(self, config: Path) -> None:
        self.notes: list[str] = []
        self._config = config
        self._settings = dict(re.findall(r"(?m)^\s*(\w+)\s*[=:][ \t]*(.*?)\s*$", read_text(config)))
        self._used: set[str | Element] = set()
        self._files = [config.with_name(f"{name}.xml") for name in ("applications", "edge_devices")]
        self._roots = list(map(read_xml, self._files))

    def scenario(self) -> Table:
        applications = [
            a for a in self._all(0, "application") if self._number(a, "usage_percentage")
        ]
        places = self._all(1, "datacenter")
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
                {"name": "device", "count": least} | self._machine("mobile", applications),
                *(
                    group
                    for name, place in zip(names, places, strict=True)
                    for group in self._edge(name, place)
                ),
                *self._cloud(applications),
            ],
            "scheduler": {"site": "lan", "load_reports": "instant", "policy": policies[0]},
            "workload": {
                "origin": "device",
                "duration": f"{self._setting('simulation_time'):g}min",
                "warmup_time": f"{self._setting('warm_up_period'):g}min",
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
        self._name_the_rest()
        return table

    def _policies(self) -> list[str]:
        scenarios, fits = (
            self._words(key) for key in ("simulation_scenarios", "orchestrator_policies")
        )
        if others := [name for name in scenarios if name not in POLICIES]:
            self.notes.append(
                f"Left out, as they are Java code: the scenarios {', '.join(others)}."
            )
        if others := [name for name in fits if name != "NEXT_FIT"]:
            self.notes.append(f"Servers are chosen by NEXT_FIT, and not by {', '.join(others)}.")
        return [POLICIES[name] for name in scenarios if name in POLICIES] or list(POLICIES.values())

    def _site(self, name: str, place: Element) -> Table:
        level = int(self._number(place, "location/attractiveness")) + 1
        x, y = (self._number(place, f"location/{axis}_pos") for axis in "xy")
        dwell = self._setting(f"attractiveness_L{level}_mean_waiting_time")
        return {"name": name, **WIRE, "x": x, "y": y, "dwell": dwell}

    def _edge(self, site: str, place: Element) -> list[Table]:
        sizes = Counter(
            (int(self._number(vm, "core")), self._number(vm, "mips")) for vm in place.iter("VM")
        )
        return [
            {"name": f"vm-{site}{f'-size-{number}' * (number > 1)}", "site": site, "count": count}
            | _virtual_machine("edge", cores, mips, 100)
            for number, ((cores, mips), count) in enumerate(sizes.items(), 1)
        ]

    def _cloud(self, applications: list[Element]) -> list[Table]:
        count = int(
            self._setting("number_of_host_on_cloud_datacenter")
            * self._setting("number_of_vm_on_cloud_host")
        )
        machine = self._machine("cloud", applications)
        return (
            [{"name": "cloud", "site": "cloud", "count": count} | machine]
            if count and machine
            else []
        )

    def _machine(self, where: str, applications: list[Element]) -> Table:
        """A task needs a percentage of an edge VM, so other VMs are sized in that unit."""
        cores, mips = (self._setting(f"{what}_for_{where}_vm") for what in ("core", "mips"))
        needs = [
            [self._number(a, f"vm_utilization_on_{tier}") for tier in ("edge", where)]
            for a in applications
        ]
        if not (cores and mips):
            return {}
        ratios = [edge / own for edge, own in needs if own] or [1.0]
        if max(ratios) > 1.001 * min(ratios):
            self.notes.append(
                f"Applications take shares of a {where} VM that are out of proportion to those of "
                "an edge VM. The median proportion is used for all."
            )
        tier = "cloud" if where == "cloud" else "device"
        return _virtual_machine(tier, int(cores), mips, round(100 * median(ratios), 6))

    def _workload(self, application: Element) -> Table:
        def exponential(tag: str, unit: str) -> Table | int:
            mean = self._number(application, tag)
            return {"dist": "exponential", "mean": f"{mean:g}{unit}"} if mean else 0

        gap, active, idle = (
            self._number(application, t)
            for t in ("poisson_interarrival", "active_period", "idle_period")
        )
        if not (gap and active):
            raise InputError(
                f"{self._files[0]}: {self._name(application)} needs a poisson_interarrival "
                "and an active_period above 0."
            )
        return {
            "name": self._name(application),
            "share": self._number(application, "usage_percentage") / 100,
            "arrival": "poisson",
            "rate": 1 / gap,
            **({"active": active, "idle": idle} if idle else {}),
            "start": {"dist": "uniform", "min": FIRST_ACTIVITY_S, "max": FIRST_ACTIVITY_S + active},
            "flops": exponential("task_length", "MI"),
            "input": exponential("data_upload", "kB"),
            "output": exponential("data_download", "kB"),
            "needs": {"cpu": self._number(application, "vm_utilization_on_edge")},
        }

    def _name_the_rest(self) -> None:
        leaves = (
            e for root in self._roots for e in root.iter() if not len(e) and e not in self._used
        )
        rest = [key for key in self._settings if key not in self._used]
        read = {part.tag for part in self._used if not isinstance(part, str)}
        rest += dict.fromkeys(element.tag for element in leaves if element.tag not in read)
        self.notes.append(f"Left out, as nothing here needs them: {', '.join(rest)}.")
        self.notes.append(
            "Transfers are flows that share links, where EdgeCloudSim has a formula that is "
            "several times quicker. Scenarios that use the cloud will therefore differ."
        )

    def _all(self, file: int, tag: str) -> list[Element]:
        if not (found := self._roots[file].findall(tag)):
            raise InputError(f"{self._files[file]}: has no <{tag}>. Give EdgeCloudSim's own file.")
        return found

    def _name(self, application: Element) -> str:
        return application.get("name", "").strip().lower().replace("_", "-")

    def _words(self, key: str) -> list[str]:
        self._used.add(key)
        return re.findall(r"[^,\s]+", self._settings.get(key, "").upper())

    def _rate(self, key: str) -> str:
        if not (mbps := self._setting(key)):
            mbps = ASSUMED_MBPS[key]
            self.notes.append(f"{key} is 0, for a model that is Java code. {mbps} Mbps is assumed.")
        return f"{mbps:g}Mbps"

    def _setting(self, key: str) -> float:
        self._used.add(key)
        return _figure(self._settings.get(key), f"{self._config}: {key}")

    def _number(self, parent: Element, path: str) -> float:
        element, file = parent.find(path), self._files[parent.tag != "application"]
        self._used.add(parent if element is None else element)
        return _figure(parent.findtext(path), f"{file}: <{path}> of a <{parent.tag}>")


def _figure(text: str | None, place: str) -> float:
    if text is None or not re.fullmatch(r"\s*\d+\.?\d*([eE][+-]?\d)?\s*", text):
        found = "is missing" if text is None else f"is {text.strip()[:40]!r}"
        raise InputError(f"{place} {found}. Write a number, 0 or more.")
    return float(text)


def _virtual_machine(tier: str, cores: int, mips: float, room: float) -> Table:
    sharing = {"sharing": "time", "when_full": "refuse", "resources": {"cpu": room}}
    return {"tier": tier, "cores": cores, "speed": f"{mips:g}MIPS", **sharing}
