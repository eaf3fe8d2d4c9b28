"""Parse a platform file as leniently as SimGrid does, and write it again with the same lines."""

import re
from collections.abc import Iterator
from copy import deepcopy
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from watsapi.errors import InputError

_DOCTYPE = '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
# SimGrid skips comments and declarations wherever they stand and whatever they hold, and needs no
# space before an attribute. So the former are blanked for expat, and each value gets a space.
_LENIENCIES = re.compile(
    r"""(?P<kept><!\[CDATA\[.*?]]>|=\s*(?:"[^"<]*"|'[^'<]*')|<\w+(?=(?:id|src)\s*=))"""
    r"|<!--.*?-->|<\?.*?\?>|<!DOCTYPE[^>]*>|[\f\v]",
    re.DOTALL,
)


class XmlTree:
    """A platform file's elements. `lines` has the line on which each of them starts."""

    def __init__(self, text: str, name: str) -> None:
        self.lines: dict[Element, int] = {}
        builder, parser, written = TreeBuilder(), expat.ParserCreate(), 1

        def data(text: str) -> None:
            nonlocal written
            builder.data(text)
            written += text.count("\n")

        def start(tag: str, attributes: dict[str, str]) -> None:
            data("\n" * (parser.CurrentLineNumber - written))  # Make up for breaks within tags.
            self.lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

        parser.StartElementHandler, parser.EndElementHandler = start, builder.end
        parser.CharacterDataHandler = data
        try:
            parser.Parse(_LENIENCIES.sub(_strictly, text), True)
        except expat.ExpatError as error:
            why = expat.ErrorString(error.code)
            raise InputError(
                f"{name}: line {error.lineno}: this is not well-formed XML ({why}). Mend it."
            ) from None
        self.root = builder.close()
        if self.root.tag != "platform":
            raise InputError(
                f"{name}: holds <{self.root.tag}>, not SimGrid's <platform>. Check the path."
            )

    def all(self, *tags: str) -> list[Element]:
        return [element for element in self.root.iter() if element.tag in tags]

    def zones(self, routing: str) -> list[Element]:
        zones = self.all("zone", "AS")
        return [zone for zone in zones if zone.get("routing", "").lower() == routing]

    def drop(self, element: Element) -> None:
        """Take out an element's tags, but not the line breaks in and after it."""
        element.attrib.clear()
        element.tag = None  # type: ignore[assignment]

    def to_bytes(self, elements: int | None = None) -> bytes:
        """Return the file as SimGrid wants it, or only its first so many `elements`."""
        root, above = self.root, "\n" * (self.lines[self.root] - 1)
        if elements is not None:
            root = deepcopy(root)
            for element in [*root.iter()][elements:]:
                self.drop(element)
                element.text = None
        return f"{_DOCTYPE}{above}{tostring(root, encoding='unicode')}\n".encode()


def _strictly(match: re.Match[str]) -> str:
    return (match["kept"] or "\n" * match[0].count("\n")) + " "


def props_of(element: Element) -> dict[str, str]:
    """Return an element's properties. Of two with one id, SimGrid keeps the first."""
    props: dict[str, str] = {}
    for prop in element.iterfind("prop"):
        props.setdefault(prop.get("id", ""), prop.get("value", ""))
    return props


def hosts_of(element: Element) -> Iterator[str]:
    """Yield the names of the hosts that a host, a peer, a cluster or a cabinet stands for."""
    if element.tag in ("host", "peer"):
        yield element.get("id", "")
    for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", element.get("radical", "")):
        for number in range(int(first), int(last or first) + 1):
            yield f"{element.get('prefix', '')}{number}{element.get('suffix', '')}"
