import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watsapi.core.units import BANDWIDTH, FLOPS, SIZE, TIME


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (TIME, "0.5ms", 0.0005),
        (TIME, " 2 min ", 120),
        (TIME, "1e3us", 0.001),
        (TIME, 3, 3),
        (SIZE, "173kB", 173_000),
        (SIZE, "2KiB", 2048),
        (SIZE, "8kb", 1000),
        (BANDWIDTH, "100Mbps", 12_500_000),
        (BANDWIDTH, "100MBps", 100_000_000),
        (FLOPS, "1.5Gf", 1_500_000_000),
    ],
)
def test_units_become_si(dimension, text, value):
    assert dimension.parse(text) == value


@pytest.mark.parametrize(
    ("dimension", "text", "message"),
    [
        (SIZE, "10KB", "unclear.*kB.*KiB"),
        (BANDWIDTH, "10mbps", "unclear.*MBps or Mbps"),
        (TIME, "5Mf", "not a unit of a time"),
        (TIME, "0,5ms", "not a time"),
        (TIME, True, "not a time"),
        (TIME, math.inf, "not finite"),
        (TIME, "1e999s", "not finite"),
        (FLOPS, 10**400, "not finite"),
    ],
)
def test_wrong_and_unclear_units_are_refused(dimension, text, message):
    with pytest.raises(ValueError, match=message):
        dimension.parse(text)


@given(st.text("0123456789.eE+- kMBbpsfi,_") | st.text() | st.floats() | st.integers())
def test_any_value_gives_a_finite_number_or_a_value_error(value):
    for dimension in TIME, SIZE, BANDWIDTH, FLOPS:
        with suppress(ValueError):
            assert math.isfinite(dimension.parse(value))
