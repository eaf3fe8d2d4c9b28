"""A busy loop that stands in for any work of a stated size."""


def spin(flops: float) -> float:
    """Do this many floating-point operations, two to a turn of the loop."""
    value = 1.0
    for _ in range(int(flops / 2)):
        value = value * 0.5 + 1.0
    return value
