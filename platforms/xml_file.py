"""The XML file that SimGrid loads for a scenario of any kind, and the settings that go with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from watsapi.files import decoded, read_unzipped
from watsapi.platforms.devices.radio import AIRTIME_RATE
from watsapi.platforms.own_xml import OwnXml, write_once
from watsapi.platforms.rendering import render, render_own
from watsapi.scenario.base import AnyScenario

_MODEL = "network/model"
# SimGrid's default, lazy update overlooks some of the links of transfers that set out together.
_EXACT = {"network/optim": "Full"}
# SimGrid's default model, LV08, mimics TCP and multiplies latencies by 13. Ours is plain, so that
# stated latencies and bandwidths mean what they say.
_PLAIN = {_MODEL: "CM02", "network/crosstraffic": "0", "network/TCP-gamma": "1e18", **_EXACT}
_SETTINGS = {
    "CM02": _PLAIN,
    "uncontended": _PLAIN,  # Our template makes its links fat pipes.
    "pipelined": _PLAIN | {"network/latency-factor": "0"},  # Actors add the latency afterwards.
    "LV08": {_MODEL: "LV08", **_EXACT},
}


# A file has so many spare hosts, each pair of which can stand for a route that a run adds.
FOR_DETOURS, FOR_CHANNELS = 1000, 120


class XmlFile:
    """The platform file of a scenario, which is written into `scratch`.

    `text` is the XML as the user would know it, and `path` the file that SimGrid loads. `own` is
    set if the XML is the user's. `left_out` has the links of the routes that the file lacks, by the
    sites at their ends.
    """

    def __init__(self, scenario: AnyScenario, scratch: Path, bundled: str, **values: Any) -> None:
        options = scenario.platform
        self.pipelined = options.network_model == "pipelined"
        self.is_uncontended = options.network_model == "uncontended"
        self.settings = _SETTINGS[options.network_model]
        self.own: OwnXml | None = None
        self.left_out: Mapping[str, Mapping[str, list[str]]] = {}
        spare = (
            FOR_DETOURS
            if options.reroute_after is not None
            else FOR_CHANNELS * bool(values.get("channels"))
        )
        values = {"scenario": scenario, "channels": [], **values}
        values |= {"spare_hosts": spare, "airtime_rate": AIRTIME_RATE}
        if options.file:  # SimGrid takes bytes as they come, whatever encoding the file declares.
            text = decoded(read_unzipped(scenario.path("platform.file", options.file)))
        elif options.template:
            text = render_own(scenario, "platform.template", options.template, values)
        else:
            self.text = render(bundled, **values).encode()
            self.path = write_once(scratch, "platform", ".xml", self.text)
            return
        own = self.own = OwnXml(scenario, text, scratch)
        self.text, self.path = text.encode(), own.file
        sharing = own.sharing()
        if self.is_uncontended and sharing - {"FATPIPE"}:
            own.warn('its links are still shared. Give them sharing_policy="FATPIPE".')
        self.is_uncontended = sharing == {"FATPIPE"}
        if options.leaves_the_model_to_its_xml:
            model = own.config.get(_MODEL, "CM02")
            self.settings = _SETTINGS.get(model, {}) | own.config
        for key in own.config.keys() & self.settings.keys():
            if own.config[key] != self.settings[key]:
                own.report.leave_out(
                    f"config.{key}",
                    1,
                    f"{key} = {own.config[key]} has no effect, as platform.network_model is set. "
                    "Remove that key to use the file's.",
                )
