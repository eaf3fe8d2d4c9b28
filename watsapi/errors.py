"""The exceptions that Watsapi raises on purpose."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class WatsapiError(Exception):
    """Something went wrong, and the message says what to do about it."""


class InputError(WatsapiError):
    """A file, an option or an argument cannot be used. Commands exit with status 2."""


class MissingColumnError(InputError):
    """A table's header lacks a column that is required."""


class NewerFormatError(InputError):
    """A results folder comes from a later release."""


class RunError(WatsapiError):
    """A run failed after it had started. Commands exit with status 1."""


class WatsapiWarning(UserWarning):
    """A run went ahead, but its results may not mean what they seem to."""


def warn(text: str) -> None:
    """Show a warning. Python would show one only the first time that a process has it."""
    warnings.warn_explicit(text, WatsapiWarning, "watsapi", 0)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failure to import an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which comes with the {extra} extra. Install it with: "
            f"pip install 'watsapi[{extra}]', or in a clone: pip install -e '.[{extra}]'"
        ) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known word nearest to a wrong one, or lists them."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = list(by_folded.values())
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else '.'}"
