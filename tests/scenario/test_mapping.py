import pytest

from watsapi import InputError
from watsapi.platforms.rate_traces import read_rates


def test_a_cell_with_a_unit_may_have_a_decimal_comma(write):
    rows, _ = read_rates(
        write("rates.csv", "time_s;bandwidth\n0;1,5kBps\n1;2,5kBps\n2;1,250kBps\n")
    )
    assert rows == [(0, 1500), (1, 2500), (2, 1250)]


@pytest.mark.parametrize(
    "text", ['time_s,bandwidth\n0,"1,500kBps"', "time_s;bandwidth\n0;1.500kBps"]
)
def test_a_cell_with_a_unit_is_refused_if_it_may_group_thousands(write, text):
    with pytest.raises(InputError, match=r"line 2: '1.500' is ambiguous"):
        read_rates(write("rates.csv", text))
