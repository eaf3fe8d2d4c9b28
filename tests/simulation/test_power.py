"""Speeds, sleep, carbon, sun and money, with values from arithmetic."""

import pytest

import watsapi
from watsapi import Policy

approx = pytest.approx
pytestmark = pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")

NODE = {"name": "n", "speed": 4, "idle_power": 1, "busy_power": 9}
LEVELS = [{"speed": 1, "busy_power": 2, "idle_power": 0.5}, {"speed": 2, "busy_power": 4}]
SLEEPY = NODE | {"sleep_after": 5, "boot_time": 2, "boot_power": 7, "off_power": 0.25}


def ticks(count, every, flops=4, **more):
    return {"count": count, "arrival": "periodic", "rate": 1 / every, "flops": flops, **more}


def run_of(scenario, **options):
    results = watsapi.simulate(scenario, **options)
    return results.runs.iloc[0], results


def orders(*script):
    """Return a policy that makes some (time, method, arguments) calls on the first worker."""

    class Scripted(Policy):
        def __init__(self):
            self.left = list(script)
            for time, *_ in script:
                self.wake_at(time)

        def on_timer(self):
            _, method, *arguments = self.left.pop(0)
            worker = self.all_workers()[0]
            getattr(self, method)(worker, *arguments)
            self.record(speed=worker.speed, wait=worker.expected_wait, is_on=worker.is_on)

        def choose(self, task, workers):
            self.record(
                speed=workers[0].speed, wait=workers[0].expected_wait, is_on=workers[0].is_on
            )
            return workers[0]

    return Scripted


@pytest.mark.parametrize(
    ("asked", "speed", "watts"), [(0, 1, 2), (1.5, 2, 4), (2, 2, 4), (99, 4, 9)]
)
def test_a_policy_gets_the_slowest_level_that_reaches_its_speed(scenario, asked, speed, watts):
    one = scenario(nodes=[NODE | {"levels": LEVELS}], workload={"count": 1, "flops": 8})
    run, _ = run_of(one, policy=orders((0, "set_speed", asked)))
    assert (run.makespan_s, run.energy_j) == approx((8 / speed, 8 / speed * watts))


@pytest.mark.parametrize("more", [{}, {"sharing": "time"}, {"queue": "shortest", "preempt": True}])
def test_a_change_of_speed_acts_on_a_running_task_and_on_the_views(scenario, more):
    """Of 8 flop, 4 are left after 1 s. They take 4 s at 1 flop/s."""
    one = scenario(nodes=[NODE | {"levels": LEVELS} | more], workload={"count": 1, "flops": 8})
    run, results = run_of(one, policy=orders((1, "set_speed", 1)))
    assert (run.makespan_s, run.energy_j) == approx((5, 9 + 4 * 2))
    assert results.recorded.iloc[-1][["speed", "wait"]].tolist() == approx([1, 4])


def test_an_order_takes_the_latency_of_the_route(scenario):
    """The task starts at 1 s, and the order from 1 s arrives at 2 s, when half of it is done."""
    far = scenario(
        nodes=[NODE | {"levels": LEVELS}], sites__latency=1, workload={"count": 1, "flops": 8}
    )
    assert run_of(far, policy=orders((1, "set_speed", 1)))[1].tasks.finish_s[0] == approx(2 + 4)


def test_an_order_is_lost_while_its_worker_is_down(scenario):
    class Early(Policy):
        def on_leave(self, worker):
            self.set_speed(worker, 1)

        def choose(self, task, workers):
            self.record(speed=workers[0].speed)
            return workers[0]

    failure = {"node": "n", "at": 2, "until": 3}
    down = scenario(nodes=[NODE | {"levels": LEVELS}], failures=[failure], workload=ticks(2, 10))
    run, results = run_of(down, policy=Early)
    assert (run.makespan_s, *results.recorded.speed) == approx((11, 4, 4))


def test_a_continuous_speed_draws_with_its_cube(scenario):
    one = scenario(nodes=[NODE | {"min_speed": 1}], workload={"count": 1, "flops": 6})
    run, _ = run_of(one, policy=orders((0, "set_speed", 3)))
    assert (run.makespan_s, run.energy_j) == approx((2, 2 * (1 + 8 * 0.75**3)))


def test_an_origins_estimate_of_energy_follows_its_speed(scenario):
    class Asking(Policy):
        def choose(self, task, workers):
            before = workers[0].energy(task)
            self.set_speed(workers[0], 2)
            self.record(before=before, after=workers[0].energy(task), slowest=workers[0].watts(0))
            return workers[0]

    own = {"count": 1, "flops": 8, "origin": "n"}
    _, results = run_of(scenario(nodes=[NODE | {"levels": LEVELS}], workload=own), policy=Asking)
    assert results.recorded.iloc[0, -3:].tolist() == approx([8 * 2, 3 * 4, 1.5])


def test_powersave_keeps_to_the_lowest_level_and_its_idle_power(scenario):
    slow = NODE | {"levels": LEVELS, "governor": "powersave"}
    run, _ = run_of(scenario(nodes=[slow], workload={"count": 1, "flops": 8}, horizon=10))
    assert (run.makespan_s, run.energy_j) == approx((8, 8 * 2 + 2 * 0.5))


def test_ondemand_follows_the_load_of_each_sample(scenario):
    """The first second does 1 flop, and the other 5 take until 2.25 s.

    A load of 0.25 then asks for 1 + 0.25 × 3 flop/s, and an idle second for the least.
    """
    node = NODE | {"levels": LEVELS, "governor": "ondemand", "sample_every": 1}
    _, results = run_of(scenario(nodes=[node], workload={"count": 1, "flops": 6}, horizon=1e7))
    steps = (
        results.power[["time_s", "speed", "watts"]].round(6).drop_duplicates("time_s", keep="last")
    )
    expected = [[0, 1, 2], [1, 4, 9], [2.25, 4, 1], [3, 2, 1], [4, 1, 0.5], [1e7, 1, 0.5]]
    assert steps.to_numpy().tolist() == expected


def test_least_work_left_counts_work_and_not_time(scenario, write):
    """At 1 flop/s, 5 of 8 flop are left after 3 s. So 4 flop go first, but not 6."""
    node = NODE | {"levels": LEVELS, "governor": "powersave", "queue": "shortest", "preempt": True}
    write("t.csv", "arrival_s,flops\n0,8\n3,6\n3,4\n")
    _, results = run_of(scenario(nodes=[node], workload={"trace": "t.csv"}))
    assert results.tasks.finish_s.tolist() == approx([12, 18, 7])


def test_an_idle_node_sleeps_and_a_task_boots_it(scenario):
    """Busy to 1 s, idle to 6, off to 20, booting to 22, busy to 23, idle to 28 and off to 30."""
    sleepy = scenario(nodes=[SLEEPY | {"rent": 2}], workload=ticks(2, 20), horizon=30)
    run, results = run_of(sleepy, policy=orders())
    assert results.tasks.start_s.tolist() == approx([0, 22])
    assert results.recorded[["is_on", "wait"]].to_numpy().tolist() == [[True, 0], [False, 2]]
    uses = results.energy.iloc[0][["computing_j", "idle_j", "booting_j", "off_j"]].tolist()
    assert uses == approx([2 * 8, 12 * 1, 2 * 7, 16 * 0.25])
    assert (run.energy_j, run.rent_cost, run.cost) == approx((46, 2 * 14, 2 * 14))


def test_a_task_at_the_last_moment_finds_its_node_on(scenario):
    assert run_of(scenario(nodes=[SLEEPY], workload=ticks(3, 6)))[0].makespan_s == approx(13)


def test_a_policy_switches_a_node_off_once_it_is_idle_and_on_ahead_of_a_task(scenario):
    node = NODE | {"boot_time": 2}
    policy = orders((0.5, "switch_off"), (9, "switch_on"), (12, "switch_off"))
    run, results = run_of(scenario(nodes=[node], workload=ticks(2, 10), horizon=20), policy=policy)
    assert results.tasks.start_s.tolist() == approx([0, 11])
    assert results.recorded.wait.tolist() == approx([0, 0.5, 2, 1, 0])
    assert run.energy_j == approx(9 + 2 * 9 + 9)


def test_switching_off_does_not_overtake_the_task_that_was_sent_with_it(scenario):
    class Once(Policy):
        def choose(self, task, workers):
            self.switch_off(workers[0])
            return workers[0]

    slow = scenario(nodes=[NODE | {"boot_time": 9}], sites__bandwidth=1, horizon=9)
    run, _ = run_of(slow, policy=Once, set={"workload": {"count": 1, "flops": 4, "input": 3}})
    assert (run.makespan_s, run.energy_j) == approx((4, 3 + 9))


def test_a_policy_that_waits_for_a_boot_is_asked_again(scenario):
    class Patient(Policy):
        def choose(self, task, workers):
            self.switch_on(workers[0])
            return workers[0] if workers[0].is_on else None

    _, results = run_of(scenario(nodes=[SLEEPY], workload=ticks(2, 20)), policy=Patient)
    assert results.tasks.dispatch_s.tolist() == approx([0, 22])


def test_a_node_that_is_down_draws_its_off_power(scenario):
    failure = {"node": "n", "at": 2, "until": 6}
    down = scenario(nodes=[NODE | {"off_power": 0.5}], failures=[failure], horizon=10)
    assert run_of(down, set={"workload": ticks(1, 1)})[0].energy_j == approx(9 + 5 + 4 * 0.5)


@pytest.mark.parametrize("call", ["set_speed(w, -1)", "set_speed(w, '1Gf')", "switch_off('n')"])
def test_a_wrong_order_is_named(scenario, call):
    class Wrong(Policy):
        def choose(self, task, workers):
            eval(f"self.{call}", {"self": self, "w": workers[0]})

    with pytest.raises(watsapi.WatsapiError, match=rf"{call[:9]}\w*\(\) got"):
        watsapi.simulate(scenario(), policy=Wrong)


def test_carbon_and_prices_follow_their_tables_and_the_sun_comes_first(scenario, write):
    """The node draws 9 W for 4 s and then 1 W. From 1 s on, the sun gives 3 W."""
    write("grid.csv", "time_s,g\n0,3600\n2,7200\n8,0\n")
    write("sun.csv", "time_s,watts\n0,0\n1,3\n9,3\n")
    keys = {"sites.carbon": "grid.csv", "sites.electricity_price": 3.6e6, "horizon": 10}
    lit = scenario(
        nodes=[NODE | {"solar": "sun.csv", "price": 2}], workload=ticks(1, 1, 16), **keys
    )
    run, _ = run_of(lit)
    assert (run.energy_j, run.solar_j, run.carbon_g) == approx((42, 15, (9 + 6 + 2 * 12) / 1000))
    assert (run.electricity_cost, run.computing_cost, run.cost) == approx((27, 8, 35))


def test_forecasts_have_their_error_and_the_past_has_none(scenario, write):
    class Looking(Policy):
        def choose(self, task, workers):
            for time in range(2000):
                self.record(seen=workers[0].carbon_at(time), price=workers[0].price_at(time))
            return workers[0]

    write("grid.csv", "time_s,g\n" + "".join(f"{time},100\n" for time in range(2000)))
    keys = {"sites.carbon": "grid.csv", "sites.electricity_price": 0.3, "forecast_error": 0.1}
    run, results = run_of(scenario(nodes=[NODE], workload=ticks(2, 1000), **keys), policy=Looking)
    first, second = results.recorded.seen.to_numpy().reshape(2, -1)
    assert (first.mean(), first.std()) == approx((100, 10), abs=0.7)
    assert second.tolist() == [100] * 1001 + first[1001:].tolist()
    assert set(results.recorded.price) == {0.3}
    assert run.carbon_g == approx(run.energy_j / 3.6e4)


def test_an_empty_device_comes_back_at_its_restart_charge(scenario, write):
    """10 J last for 5 s at 2 W. From 20 s, 4 W bring 4 J in 1 s, and fill the rest in 3 s."""
    write("sun.csv", "time_s,watts\n0,0\n20,4\n30,4\n")
    node = NODE | {"idle_power": 2, "busy_power": 2, "battery": 10, "restart_charge": 0.4}
    sunny = scenario(nodes=[node | {"solar": "sun.csv"}], workload=ticks(2, 10), horizon=30)
    run, results = run_of(sunny)
    assert results.tasks.start_s.tolist() == approx([0, 21])
    events = results.devices.query("event != 'charge'")
    assert events.event.tolist() == ["joined", "depleted", "recharged", "joined", "end"]
    assert events.time_s.tolist() == approx([0, 5, 21, 21, 30])
    assert results.power.query("charge > 0.9999 and time_s > 1").time_s.min() == approx(24)
    assert (run.energy_j, run.solar_j) == approx((10 + 9 * 2, 10 + 9 * 2))


def test_a_lower_speed_goes_more_slowly_down_a_measured_curve(scenario, write):
    """The curves come to 1 W and 10 W, and 2 W go down the busy one at a fifth of its pace."""
    write("idle.csv", "time_s,charge\n0,1\n100,0\n")
    write("busy.csv", "time_s,charge\n0,1\n2,0.5\n10,0\n")
    node = {
        "name": "n",
        "speed": 4,
        "battery": 100,
        "idle_curve": "idle.csv",
        "busy_curve": "busy.csv",
    }
    node |= {"levels": [{"speed": 1, "busy_power": 2}], "governor": "powersave"}
    assert run_of(scenario(nodes=[node], workload=ticks(1, 1, 10)))[0].energy_j == approx(50)


@pytest.mark.parametrize("workflow", [None, [{"name": "x", "input": 2e9, "output": 1e9}]])
def test_a_link_takes_money_and_energy_for_its_bytes(scenario, workflow):
    sites = [
        {"name": name, "latency": 0, "bandwidth": 1e9, "carbon": g}
        for name, g in [("a", 1e6), ("b", 0)]
    ]
    link = {"between": ["a", "b"], "latency": 0, "bandwidth": 1e9}
    sizes = {"workflow": workflow} if workflow else {"input": 2e9, "output": 1e9}
    apart = scenario(
        sites=sites,
        links=[link | {"price_per_gb": 0.1, "joules_per_gb": 12}],
        nodes=[{"name": "n", "site": "b", "speed": 1}],
        scheduler__site="a",
        workload={"count": 2, "flops": 1, **sizes},
    )
    run, results = run_of(apart)
    assert (run.traffic_cost, run.cost, run.energy_j, run.carbon_g) == approx((0.6, 0.6, 72, 10))
    assert results.energy.network_j.tolist() == approx([72])


def test_without_a_horizon_a_comparison_says_that_the_windows_differ(scenario):
    def notes(**keys):
        slow = scenario(nodes=[NODE | {"levels": LEVELS}], workload=ticks(1, 1), **keys)
        results = watsapi.simulate(slow, policy=["round-robin", "slowest-in-time"])
        return " ".join(watsapi.compare(results).notes)

    assert "unlike windows, from 1 s to 4 s" in notes()
    assert "window" not in notes(horizon=5)


def test_a_run_without_tasks_has_the_energy_of_its_horizon(scenario):
    idle = scenario(
        nodes=[NODE], workload={"arrival": "poisson", "rate": 1e-9, "duration": 1, "flops": 1}
    )
    run, _ = run_of(idle, set={"horizon": 100})
    assert (run.tasks, run.energy_j) == (0, 100)
