"""Check the parameters that a scenario gives to a bundled policy."""

from watsapi.core.contracts.decider import PolicyError


def check_amounts(**parameters: object) -> None:
    for name, value in parameters.items():
        if not (isinstance(value, (int, float)) and value >= 0):
            raise PolicyError(f"{name} is {value!r}. Give a number, 0 or more, with no unit.")
