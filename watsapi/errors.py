"""The exceptions that Watsapi raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class WatsapiError(Exception):
    """Something went wrong, and the message says what to do about it."""


class InputError(WatsapiError):
    """A file, an option or an argument cannot be used. Commands exit with status 2."""


class RunError(WatsapiError):
    """A run failed after it had started. Commands exit with status 1."""


class WatsapiWarning(UserWarning):
    """A run went ahead, but its results may not mean what they seem to."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known word nearest to a wrong one, or lists them."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = list(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else '.'}"
