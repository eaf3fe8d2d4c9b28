import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from watsapi import InputError
from watsapi.workloads.generation import TaskSource

CLEAN = "arrival_s,flops,input_bytes\n0.5,10,100\n1.25,20,200\n"


@pytest.fixture
def draw(scenario):
    return lambda **workload: TaskSource(scenario(workload=workload)).draw(seed=1)


@pytest.mark.parametrize(
    ("quantity", "theory"),
    [
        ({"dist": "uniform", "min": "1kf", "max": "3kf"}, stats.uniform(1000, 2000)),
        ({"dist": "exponential", "mean": 5}, stats.expon(scale=5)),
        ({"dist": "normal", "mean": 200, "cv": 0.1}, stats.norm(200, 20)),
        ({"dist": "normal", "mean": 1, "std": 1}, stats.truncnorm(-1, math.inf, 1, 1)),
        (
            {"dist": "lognormal", "mean": 6, "cv": 1.0},
            stats.lognorm(math.sqrt(math.log(2)), scale=6 / math.sqrt(2)),
        ),
    ],
)
def test_sizes_follow_their_distribution(draw, quantity, theory):
    assert stats.kstest(draw(count=5000, flops=quantity).flops, theory.cdf).pvalue > 0.001


def test_an_empirical_distribution_draws_from_its_values(draw):
    flops = draw(count=3000, flops={"dist": "empirical", "values": [1, 1, 4]}).flops
    assert set(flops) == {1, 4}
    assert flops.mean() == pytest.approx(2, abs=0.1)


def test_deadlines_count_from_each_periodic_arrival(draw):
    tasks = draw(count=3, flops=1, arrival="periodic", rate=4, deadline="2s")
    assert tasks.arrival.tolist() == [0, 0.25, 0.5]
    assert tasks.deadline.tolist() == [2, 2.25, 2.5]


def test_varying_one_quantity_leaves_the_others_as_they_were(draw):
    same = {"count": 9, "arrival": "poisson", "rate": 1}
    fixed, drawn = draw(flops=1, **same), draw(flops={"dist": "exponential", "mean": 1}, **same)
    assert fixed.arrival.tolist() == drawn.arrival.tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", " , ").replace("\n", "\n\n"),
        "Monday's tasks\n,,\n" + CLEAN + ",,\n",
        'Note,Input bytes,Flops,Arrival (s)\n"b, late",200,20,1.25\na,100,1e1,0.5\n',
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(draw, write, text):
    write("t.csv", text)
    tasks = draw(trace="t.csv")
    assert np.column_stack([tasks.arrival, tasks.flops, tasks.input_bytes]).tolist() == [
        [0.5, 10, 100],
        [1.25, 20, 200],
    ]


def test_what_a_trace_leaves_out_comes_from_the_scenario(draw, write):
    write("t.csv", "arrival_s,flops,deadline_s,kind\n1,1,,small\n2,1,3,\n")
    tasks = draw(trace="t.csv", deadline=10, output="1kB")
    assert tasks.deadline.tolist() == [11, 3]
    assert tasks.output_bytes.tolist() == [1000, 1000]
    assert tasks.kind.tolist() == ["small", ""]
    assert draw(trace="t.csv", relative_deadlines=True).deadline.tolist() == [math.inf, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arrival_s,size\n0,1\n", "has no column flops"),
        ("arrival_s,flops\n", "has a header but no rows"),
        ("arrival_s,flops\n0,1\n\n-1,1\n", "line 4: arrival_s is negative"),
        ("arrival_s,flops\n0,nan\n", "line 2: flops is 'nan'"),
        ("arrival_s,flops\n0,5,1\n", "line 2: has more cells"),
        ('arrival_s,flops\n0,"1,500"\n', "line 2: '1,500' is ambiguous"),
        ("arrival_s;flops\n0,5;1.500\n", "line 2: '1.500' is ambiguous"),
        ("arrival_s,flops,deadline_s\n5,1,2\n", "line 2: .*relative_deadlines"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(draw, write, text, message):
    write("t.csv", text)
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        draw(trace="t.csv")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.text('0123456789,;.\n\r" -e\0x', max_size=30))
def test_any_trace_gives_sound_tasks_or_an_input_error(draw, write, rows):
    write("t.csv", f"arrival_s,flops\n{rows}")
    with suppress(InputError):
        tasks = draw(trace="t.csv")
        assert (np.diff(tasks.arrival, prepend=0) >= 0).all()
        assert (tasks.flops >= 0).all()
