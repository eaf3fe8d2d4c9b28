"""An instance's queue and migration, event by event."""

from watsapi.core.contracts.placement import HostSpec
from watsapi.core.fog.layout import Layout, Update
from watsapi.core.fog.serving import Forward, Handle, Lose, SendState, Serving, Settle
from watsapi.core.power import UNPOWERED
from watsapi.core.way import Leg


def hosts(cores):
    return [HostSpec(n, "cloudlet", 1, cores, (), True, None, UNPOWERED, 0, (), 1) for n in "ab"]


def busy_on_a(here=None):
    layout = Layout(lambda *ends: Leg(1, 1, 0, ["wire"] * (len(set(ends)) - 1)), hosts(1))
    serving = Serving("a", layout, here)
    assert named(serving.receive(0, "first")) == [(Handle, "first")]
    assert serving.receive(0, "second") == []
    return serving, layout


def named(commands):
    return [(type(command), *command) for command in commands]


def test_an_instance_finishes_its_message_and_stands_still_while_its_state_crosses():
    serving, layout = busy_on_a()
    assert serving.migrate(1, "b", restarts=False) == []
    assert named(serving.finish(2, "first")) == [(SendState, "b", False)]
    assert serving.receive(3, "third") == []
    assert named(serving.settle(4, "b")) == [(Settle, "b"), (Handle, "second")]
    assert [reading[:2] for reading in layout.readings(None, 5)] == [("a", 2), ("b", 1)]


def test_an_instance_whose_state_is_cut_off_loses_what_it_holds_and_starts_afresh():
    serving, layout = busy_on_a()
    serving.migrate(1, "b", restarts=False)
    serving.finish(2, "first")
    layout.apply(Update(switches=[("wire", True)]), 3)
    assert named(serving.follow_failures(3)) == [(Lose, "second"), (Settle, "b")]
    assert named(serving.receive(4, "third")) == [(Handle, "third")]


def test_a_real_node_passes_messages_on_and_the_next_waits_for_the_state():
    old, layout = busy_on_a(here="a")
    new = Serving("a", layout, here="b")
    assert named(old.migrate(1, "b", restarts=False)) == [(Forward, "second")]
    assert new.migrate(1, "b", restarts=False) + new.receive(1, "second") == []
    assert named(old.finish(2, "first")) == [(SendState, "b", False)]
    assert named(new.settle(3, "b")) == [(Settle, "b"), (Handle, "second")]


def test_an_instance_with_two_threads_works_on_two_messages_and_migrates_after_both():
    layout = Layout(lambda *ends: Leg(1, 1, 0, []), hosts(2))
    serving = Serving("a", layout, threads=2)
    assert [named(serving.receive(0, item)) for item in "xyz"] == [
        [(Handle, "x")],
        [(Handle, "y")],
        [],
    ]
    assert serving.migrate(1, "b", restarts=False) + serving.finish(2, "x") == []
    assert named(serving.finish(4, "y")) == [(SendState, "b", False)]
    assert layout.readings(["a"], 4)[0].busy_s == 3
