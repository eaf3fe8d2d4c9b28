"""Read EdgeCloudSim's properties and XML files, and account for what was not asked for."""

import math
import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from watsapi.errors import InputError
from watsapi.file_reports import FileReport
from watsapi.files import read_utf8_or_latin1, read_xml

_PROPERTY = re.compile(r"(?m)^[ \t]*([^\s=:#!][^\s=:]*)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$")
# EdgeCloudSim takes these settings to be 0 when they are missing.
_OPTIONAL = re.compile(
    r"(wan|gsm)_propagation_delay|lan_internal_delay|(man|wan|gsm)_bandwidth|wlan_range|\w+ern_bound"
)
_HARMLESS_SETTINGS = re.compile(
    r"\w+_check_interval|(deep_)?file_log_enabled|(ram|storage)_for_(cloud|mobile)_vm"
    r"|attractiveness_L[123]_mean_waiting_time"
)
# EdgeCloudSim's results use no prices, and only its fuzzy orchestrator reads delay_sensitivity.
_HARMLESS_XML = re.compile(
    r"name|arch|os|vmm|costPer(Bw|Sec|Mem|Storage)|delay_sensitivity|hosts|VMs|ram|storage"
    r"|\{.*\}\w*[sS]chemaLocation"
)


class Settings:
    """A `.properties` file, which remembers the keys that were asked for."""

    def __init__(self, path: Path) -> None:
        text = re.sub(r"(?m)^[ \t]*[#!].*", "", read_utf8_or_latin1(path))
        self._values: dict[str, str] = dict(_PROPERTY.findall(re.sub(r"\\\n[ \t]*", "", text)))
        self._used: set[str] = set()
        self.report = FileReport(path, "EdgeCloudSim settings", {"settings": len(self._values)})

    def words(self, key: str) -> list[str]:
        self._used.add(key)
        return re.findall(r"[^,\s]+", self._values.get(key, "").upper())

    def number(self, key: str) -> float:
        self._used.add(key)
        if key not in self._values and _OPTIONAL.fullmatch(key):
            self.report.assume(f"{key} is missing, and is 0 as in EdgeCloudSim.")
            return 0.0
        return _figure(self._values.get(key), f"{self.report.path}: {key}")

    def account_for_the_rest(self) -> None:
        """Report the settings that were never read, unless they cannot change a result.

        EdgeCloudSim's own samples misspell the keys of the delays, which it then takes to be 0.
        """
        for key, value in self._values.items():
            meant = key.replace("propogation", "propagation")
            is_default = _OPTIONAL.fullmatch(meant) and re.fullmatch(r"0*\.?0*", value)
            if key in self._used or is_default or _HARMLESS_SETTINGS.fullmatch(key):
                continue
            advice = f"{key} is not used, nor by EdgeCloudSim. To have it act, spell it {meant}."
            self.report.leave_out(key, 1, advice * (meant in self._used))


class Document:
    """One of the two XML files, which remembers the elements that were asked for.

    Beside `default_config2.properties`, the applications are in `applications2.xml` if that exists.
    """

    def __init__(self, config: Path, stem: str, record: str) -> None:
        number = config.stem[len(config.stem.rstrip("0123456789")) :]
        path = config.with_name(f"{stem}{number}.xml")
        self.path = path if path.is_file() else config.with_name(f"{stem}.xml")
        self._root, self._used = read_xml(self.path), set[Element]()
        self.records = list(self._root.iter(record))
        if not self.records:
            raise InputError(f"{self.path}: has no <{record}>. Give EdgeCloudSim's own file.")
        self.report = FileReport(self.path, "EdgeCloudSim XML", {f"{record}s": len(self.records)})
        if self.path.stem != stem:
            self.report.assume(f"the {record}s are taken to be those of {config.name}.")

    def number(self, parent: Element, path: str, *, is_signed: bool = False) -> float:
        place = f"{self.path}: <{path}> of a <{parent.tag}>"
        self._used.update(parent.findall(path)[:1])
        return _figure(parent.findtext(path), place, is_signed=is_signed)

    def optional(self, parent: Element, path: str, default: float) -> float:
        return default if parent.find(path) is None else self.number(parent, path)

    def pass_over(self, *elements: Element) -> None:
        """Note that these, and all within them, cannot change a result or have been named."""
        self._used.update(part for element in elements for part in element.iter())

    def account_for_the_rest(self) -> None:
        for parent in self._root.iter():
            leaves = [child.tag for child in parent if not len(child) and child not in self._used]
            for name in *parent.attrib, *leaves:
                if not _HARMLESS_XML.fullmatch(name):
                    self.report.leave_out(f"{parent.tag}.{name}")


def _figure(text: str | None, place: str, *, is_signed: bool = False) -> float:
    """Parse a number as Java writes it, which may be with a `d` or an `f` at the end."""
    with suppress(ValueError):
        number = float(re.sub(r"[dDfF]\s*$", "", text or ""))
        if math.isfinite(number) and (is_signed or number >= 0):
            return number
    found = "is missing" if text is None else f"is {text.strip()[:40]!r}"
    raise InputError(f"{place} {found}. Write a number{', 0 or more' * (not is_signed)}.")
