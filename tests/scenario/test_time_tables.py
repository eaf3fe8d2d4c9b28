"""Tables of carbon, prices and sun, as they are downloaded."""

import pytest

import watsapi
from watsapi.errors import InputError, WatsapiWarning

pytestmark = pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")
NODE = {"name": "n", "speed": 1, "idle_power": "1kW", "busy_power": "1kW"}
HOURS = "time,carbon\n2026-03-01T00:00Z,100\n2026-03-01T01:00Z,200\n2026-03-01T02:00Z,400\n"


@pytest.fixture
def bill(scenario, write):
    """Return the sum of a table's values over three hours, at 1 kWh in each."""

    def bill(text, key="carbon", options=None, **keys):
        write("grid.csv", text)
        keys = {"horizon": "3h", f"sites.{key}": {"file": "grid.csv", **(options or {})}, **keys}
        run = watsapi.simulate(scenario(nodes=[NODE], **keys)).runs.iloc[0]
        return run.carbon_g if key == "carbon" else run.electricity_cost

    return bill


@pytest.mark.parametrize(
    "text",
    [
        HOURS,
        "time_s,g\n0,100\n3600,200\n7200,400\n",
        "Time series\n\nDatetime (UTC);Zone;gCO₂eq/kWh\n2026-03-01 02:00:00;DE;400,0\n"
        "2026-03-01 01:00:00;DE;200,0\n\n2026-03-01 00:00:00;DE;100,0\n",
        "from,to,actual\n2026-03-01T01:00+01:00,x,100\n2026-03-01T01:00Z,x,200\n"
        "2026-03-01T04:00+02:00,x,400\n",
        "Date,Time,tCO2/MWh\n2026-03-01,00:00,0.1\n2026-03-01,01:00,0.2\n2026-03-01,02:00,0.4\n",
        "Datum von;g\n01.03.2026 00:00;100\n01.03.2026 01:00;200\n01.03.2026 02:00;400\n",
        "Date,kgCO2/kWh\n01.03.2026 00:00,0.1\n01.03.2026 01:00,0.2\n01.03.2026 02:00,0.4\n",
    ],
)
def test_tables_in_other_forms_give_the_same_carbon(bill, text):
    assert bill(text) == pytest.approx(700)


def test_prices_by_the_mwh_may_be_negative_and_in_local_time(bill):
    """Berlin's clocks went back on that night, so 02:00 comes twice."""
    rows = [
        f"25.10.2026 0{h}:00 - 25.10.2026 0{h + 1}:00,{p}\n"
        for h, p in [(1, 9), (2, 90), (2, -20), (3, 30)]
    ]
    text = "MTU (CET/CEST),Day-ahead Price [EUR/MWh]\n" + "".join(rows)
    found = bill(
        text, "electricity_price", {"time_zone": "Europe/Berlin"}, start="2026-10-25T00:00Z"
    )
    assert found == pytest.approx(0.1)
    with pytest.warns(WatsapiWarning) as said:
        bill(text, "electricity_price")
    assert sum("time_zone" in str(warning.message) for warning in said) == 2


@pytest.mark.parametrize(
    ("text", "total", "warning"),
    [
        (HOURS.replace("200", "N/A"), 600, "rows without a value"),
        (HOURS.replace("T02", "T05") + "2026-03-01T06:00Z,1\n", 500, "gaps .1. of up to 14400 s"),
        (HOURS.rpartition("2026")[0], 500, "first 7,200 s, and its last value, 200, holds on"),
    ],
)
def test_gaps_and_an_early_end_hold_the_value_before_with_a_warning(bill, text, total, warning):
    with pytest.warns(WatsapiWarning, match=warning):
        assert bill(text) == pytest.approx(total)


def test_one_of_several_columns_must_be_named(bill):
    text = "time_s,carbon direct,carbon LCA\n0,1,2\n9000,1,2\n"
    with pytest.raises(InputError, match="could be any of carbon_direct, carbon_lca"):
        bill(text)
    assert bill(text, options={"column": "Carbon LCA", "scale": 10}) == pytest.approx(60)


def test_a_dated_trace_and_a_table_share_their_clock(bill, write):
    write("tasks.csv", "arrival_s,flops\n2026-03-01T01:30Z,1\n")
    with pytest.warns(WatsapiWarning, match="clock times"):
        assert bill(HOURS, workload={"trace": "tasks.csv"}, horizon="1h") == pytest.approx(300)


@pytest.mark.parametrize(
    ("text", "keys", "problem"),
    [
        ("time_s,g\n60,1\n", {}, "does not cover the run's start at 0 s"),
        (HOURS, {"start": "2027-01-01"}, "does not cover the run's start at 2027-01-01"),
        ("time_s,g\n0,1\n5,-1\n", {}, "line 3: g is below 0"),
        ("time,g\n03/01/2026,1\n", {}, "line 2: time is '03/01/2026'"),
        ("a,b\n0,1\n", {}, "has no column of times"),
        (HOURS, {"nodes.solar": "-5W"}, "solar: should be greater than or equal to 0"),
        (HOURS, {"nodes.off_power": -1}, "off_power: should be greater than or equal to 0"),
        (HOURS, {"nodes.levels": [{"speed": 2, "busy_power": 1}]}, "above the node's speed of 1"),
        (HOURS, {"nodes.min_speed": 2}, "above the node's speed of 1"),
        (HOURS, {"nodes.levels": [{"speed": 0.5}]}, "levels.0.busy_power: is missing"),
    ],
)
def test_what_cannot_be_right_is_refused_with_its_place(bill, text, keys, problem):
    with pytest.raises(InputError, match=problem):
        bill(text, **keys)


def test_a_site_without_carbon_is_warned_of(scenario):
    nodes = [NODE | {"carbon": 1}, NODE | {"name": "other"}]
    with pytest.warns(WatsapiWarning, match="none for other, whose electricity counts as 0"):
        watsapi.simulate(scenario(nodes=nodes))


def test_the_hour_that_comes_twice_keeps_its_order_in_a_table_from_the_newest_down(bill):
    rows = [f"2026-10-25 0{hour}:00,{g}\n" for hour, g in [(3, 800), (2, 400), (2, 200), (1, 100)]]
    options = {"time_zone": "Europe/Berlin"}
    assert bill("time,g\n" + "".join(rows), options=options, horizon="2h") == pytest.approx(300)


def test_a_table_of_several_zones_is_refused(bill):
    rows = [f"2026-03-01T0{hour}:00Z,{zone},1\n" for hour in range(3) for zone in ("DE", "FR")]
    with pytest.raises(InputError, match="rows for each zone: DE, FR"):
        bill("time,zone,g\n" + "".join(rows))


def test_a_scale_on_top_of_a_unit_gets_a_warning(bill):
    with pytest.warns(WatsapiWarning, match="and scale multiplies that by 0.5"):
        assert bill(HOURS.replace("carbon", "kg/kWh"), options={"scale": 0.5}) == 350e3
