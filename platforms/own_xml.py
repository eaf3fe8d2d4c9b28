"""What a user's platform XML says besides its hosts and routes, and the files that it names."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

from watsapi.errors import InputError
from watsapi.files import read_text
from watsapi.platforms.devices.availability import Outage
from watsapi.scenario.base import AnyScenario

_FILE_ATTRIBUTE = re.compile(rb"""(\s(?:\w+_)?file\s*=\s*)(["'])(.*?)\2""")
_STATE = re.compile(
    rb"""\sstate_file\s*=\s*(["']).*?\1|<trace_connect\b(?![^>]*["'](SPEED|BANDWIDTH|LATENCY)["'])[^>]*>"""
    rb"""(\s*</trace_connect>)?"""
)
_UNUSED_PROPERTIES = {
    "wattage_range": "links use no energy here",
    "wattage_off": "a host that is down is charged its idle power",
}


class OwnXml:
    """`file` is a copy for SimGrid to load, beside copies of the profiles that it names.

    SimGrid would look for those in the working folder first. `config` has the file's settings.
    A host that SimGrid turns off loses its actors, so the copy has no state profiles: they are
    `outages`, by the ("host" or "link", name) that they belong to.
    """

    def __init__(self, scenario: AnyScenario, xml: bytes, scratch: Path) -> None:
        self._scenario, options = scenario, scenario.platform
        self._key = "platform.file" if options.file else "platform.template"
        self.name = str(options.file or options.template)
        self._root = ElementTree.Element("platform")
        with suppress(ElementTree.ParseError):  # SimGrid will say where it is wrong.
            self._root = ElementTree.fromstring(xml)
        self.config = {
            prop.get("id", ""): prop.get("value", "") for prop in self._root.iterfind("config/prop")
        }
        self.outages = dict(self._read_states(scratch))
        xml = _STATE.sub(b"", xml)
        copies = {name.encode(): self._copy(name, scratch).encode() for name in self._named()}
        xml = _FILE_ATTRIBUTE.sub(lambda m: m[1] + m[2] + copies.get(m[3], m[3]) + m[2], xml)
        self.file = write_once(scratch, "platform", ".xml", xml)
        self._name_what_is_unused()

    def warn(self, problem: str) -> None:
        self._scenario.warn(self._key, f"in {self.name}, {problem}")

    def profiles(self, kind: str) -> list[str]:
        """Return the hosts or links that have a profile of their "speed" or "latency"."""
        kinds = {kind, "availability"} if kind == "speed" else {kind}
        named = [
            e.get("id", "") for e in self._root.iter() if {f"{k}_file" for k in kinds} & {*e.attrib}
        ]
        connected = self._root.iter("trace_connect")
        return named + [e.get("element", "") for e in connected if e.get("kind") == kind.upper()]

    def wattages(self) -> Iterator[tuple[str, list[float]]]:
        """Yield each host's watts when idle, perhaps when barely busy, and with all cores busy."""
        for element in (*self._root.iter("host"), *self._root.iter("cluster")):
            for prop in element.iterfind("prop[@id='wattage_per_state']"):
                try:
                    state = prop.get("value", "").split(",")[int(element.get("pstate", "0"))]
                    watts = [float(value) for value in state.split(":")]
                except (ValueError, IndexError):
                    watts = []
                if len(watts) in (2, 3):
                    yield from ((host, watts) for host in _hosts(element))
                else:
                    self.warn(
                        f"the wattage of {element.get('id')} is not idle:busy, so is ignored."
                    )

    def _read_states(self, scratch: Path) -> Iterator[tuple[tuple[str, str], Outage]]:
        def text_of(file: str) -> str:
            return read_text(scratch / self._copy(file, scratch))

        texts = {
            (element.tag, element.get("id", "")): text_of(file)
            for element in self._root.iter()
            if (file := element.get("state_file"))
        }
        for trace, connect in product(self._root.iter("trace"), self._root.iter("trace_connect")):
            kind = connect.get("kind", "HOST_AVAIL")
            if connect.get("trace") == trace.get("id") and kind.endswith("_AVAIL"):
                text = text_of(file) if (file := trace.get("file")) else trace.text or ""
                subject = kind[:4].lower(), connect.get("element", "")
                texts[subject] = f"PERIODICITY {trace.get('periodicity', 0)}\n{text}"
        for (tag, name), text in texts.items():
            try:
                yield ("link" if tag == "link" else "host", name), _outage(name, text)
            except ValueError:
                self.warn(
                    f"the state profile of {name} is ignored: give rows of a time and 0 or 1."
                )

    def _named(self) -> set[str]:
        attributes = (item for element in self._root.iter() for item in element.attrib.items())
        return {value for key, value in attributes if key.endswith("file") and value}

    def _copy(self, name: str, scratch: Path) -> str:
        origin, entry = self._scenario.origin, f"{name} of {self.name}"
        beside = origin.used.get(self.name, origin.folder / self.name).parent
        places = [origin.elsewhere.get(entry), beside / name, origin.folder / name, Path(name)]
        if not (found := next((p for p in places if p and os.path.isfile(p)), None)):
            problem = f"{self.name} names {name}, which is not beside it. Put it there."
            raise self._scenario.error(self._key, problem)
        origin.used[entry] = found.absolute()
        try:
            return write_once(scratch, "profile", ".txt", found.read_bytes()).name
        except OSError as error:
            raise InputError(f"{found}: {error.strerror}. Mend that.") from None

    def _name_what_is_unused(self) -> None:
        if self._root.find(".//disk") is not None:
            self.warn("the disks have no effect, as tasks read and write none.")
        for key, why in _UNUSED_PROPERTIES.items():
            if self._root.find(f".//prop[@id='{key}']") is not None:
                self.warn(f"{key} has no effect, as {why}.")
        if self._scenario.platform.network_model == "pipelined" and self.profiles("latency"):
            self.warn(
                f"the latency profile of {self.profiles('latency')[0]} has no effect, as the "
                "pipelined model keeps each route's first latency. Use CM02."
            )


def _outage(name: str, profile: str) -> Outage:
    changes, period, pause = [], 0.0, -1.0
    for words in filter(None, (re.split("[#%]", line)[0].split() for line in profile.splitlines())):
        first, second = words
        if first == "PERIODICITY":
            period = float(second)
        elif first == "LOOPAFTER":
            pause = float(second)
        else:
            changes.append((float(first), float(second) <= 0))
    if pause >= 0 and changes:
        period = changes[-1][0] + pause
    return Outage(name, name, sorted(changes, key=lambda c: c[0]), max(period, 0.0) * bool(changes))


def write_once(folder: Path, stem: str, suffix: str, data: bytes) -> Path:
    """Name a file by its contents, so that equal ones are shared."""
    path = folder / f"{stem}-{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
    if not path.exists():
        path.write_bytes(data)
    return path


def _hosts(element: ElementTree.Element) -> Iterator[str]:
    if element.tag == "host":
        yield element.get("id", "")
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", element.get("radical", "")):
        for number in range(int(first), int(last or first) + 1):
            yield f"{element.get('prefix', '')}{number}{element.get('suffix', '')}"
