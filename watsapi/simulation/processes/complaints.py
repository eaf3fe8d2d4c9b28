"""Cut what SimGrid says when it stops down to one line."""

import re
from textwrap import shorten

MOST_CHARACTERS = 400
_PREFIX = re.compile(r"^(\[[^]]*\] *)+(\S+:\d+: *)?(\[\w+/\w+\] *)?", re.MULTILINE)
_LISTING = re.compile(r"Backtrace|Existing (config keys|netpoints)|Current backtrace")


def complaint(text: str) -> str:
    """Leave out the log's prefixes, a C++ backtrace, and lists of all settings or hosts."""
    said = _PREFIX.sub("", _LISTING.split(text)[0])
    # SimGrid means the opposite of what it says of a route's unknown end.
    said = said.replace("' does name a node", "' does not name a node")
    return shorten(said, MOST_CHARACTERS, placeholder=" …")
