"""Check the parameters that a scenario gives to a bundled policy."""

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.units import TIME


def check_amounts(**parameters: object) -> None:
    for name, value in parameters.items():
        if not (isinstance(value, (int, float)) and value >= 0):
            raise PolicyError(f"{name} is {value!r}. Give a number, 0 or more, with no unit.")


def whole(name: str, value: float) -> int:
    """Return a parameter that is a count, which may be written as 10.0."""
    check_amounts(**{name: value})
    if value % 1:
        raise PolicyError(f"{name} is {value!r}. Give a whole number.")
    return int(value)


def seconds(name: str, value: object) -> float:
    """Return a parameter that is a time: a number of seconds, or a text such as "50ms"."""
    try:
        time = value if isinstance(value, (int, float)) else TIME.parse(value)
    except ValueError as error:
        raise PolicyError(f"{name}: {error}") from None
    check_amounts(**{name: time})
    return time
