"""Say in one line why SimGrid refuses a user's platform file, and where."""

import re
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path

from watsapi.platforms.own_xml import OwnXml, write_once

_PLACE = re.compile(r"Parse error at .*?\.xml:(\d+): (Invalid XML \(.*?\): )?")
_STOPPED = "SimGrid stopped: "


def refusal(own: OwnXml, complaint: str, complaint_of: Callable[[Path], str]) -> str:
    """Put a line number to SimGrid's complaint, which seldom has one.

    The element at fault ends the shortest beginning of the file that gets the same complaint.
    """
    tree, elements = own.tree, [*own.tree.root.iter()]
    if re.search("TOO OLD|(old|ancient) XML", complaint):
        line = tree.lines[tree.root]
        return f"line {line}: this format is older than version 4. Run simgrid_update_xml on it."
    if place := _PLACE.search(complaint):
        return f"line {place[1]}: {complaint.replace(place[0], '')}"
    if "Segmentation fault" in complaint:  # So does any beginning without a zone.
        return complaint if tree.all("zone", "AS", "cluster") else "it has no zone. Add one."

    def is_refused(last: int) -> bool:
        file = write_once(own.file.parent, "beginning", ".xml", tree.to_bytes(last + 1))
        return complaint_of(file) == complaint

    element = elements[bisect_left(range(len(elements) - 1), True, key=is_refused)]
    line, name = tree.lines[element], element.get("id", "")
    if element in tree.root.findall("config/prop"):
        why = complaint.removeprefix(_STOPPED)
        why = why.replace(f"Bad config key: {name}", "it has no such setting.")
        return f"line {line}: mend or remove {name}, which this SimGrid refuses: {why}"
    if "Not a valid model" in complaint:
        return f"line {line}: SimGrid knows no routing {element.get('routing')!r}. Try 'Full'."
    for profile in own.all_profiles:
        is_here = profile.kind != "state" and name in (profile.owner, profile.trace)
        if is_here and (flaw := profile.flaw()):
            return f"line {line}: {flaw}. Mend that profile."
    return f"line {line}: {complaint}"
