"""Inventories, written or imported. Nothing here opens a connection."""

import json

import pytest
import tomli_w

from watsapi import InputError
from watsapi.experiment.planning.options import planned
from watsapi.validation.inventory import read_inventory
from watsapi.validation.iotlab import import_iotlab


def machine(name, **keys):
    return {"name": name, "ssh": "127.0.0.1", "site": "here"} | keys


@pytest.fixture
def cast(write, scenario):
    """Say which of some machines plays the scheduler, n-1 and n-2."""

    def cast(*machines, workers=None, **settings):
        path = write("nodes.toml", tomli_w.dumps({**settings, "nodes": machines}))
        with planned(scenario(), {"workers": workers}) as plan:
            parts = read_inventory(path).cast(plan.cases)
        return [parts.pop(name).name for name in sorted(parts, key=lambda n: (n[:2] == "n-", n))]

    return cast


def test_machines_play_nodes_in_order_with_the_scheduler_first(cast):
    assert cast(*map(machine, "abcd")) == ["a", "b", "c"]


def test_names_and_roles_come_before_order(cast):
    assert cast(machine("n-2"), machine("a"), machine("b", role="scheduler")) == ["b", "a", "n-2"]
    assert cast(machine("a", role="worker"), machine("b"), machine("c")) == ["b", "a", "c"]


def test_fewer_workers_need_fewer_machines(cast):
    assert cast(machine("a"), machine("b"), workers=1) == ["a", "b"]


@pytest.mark.parametrize(
    ("machines", "message"),
    [
        ([machine("a"), machine("b")], "no node left in 'here' to be the worker 'n-2'"),
        ([machine("a", site="hera")], "site 'here'. Did you mean 'hera'"),
        ([machine("a"), machine("n-1", site="far")], "'n-1' is in 'far' here"),
        ([machine("a"), machine("n-1", role="scheduler")], "'n-1' may only be a scheduler"),
        ([machine("a"), machine("a")], "nodes: .*'a'"),
        ([machine("a", pyton="python3")], "Did you mean 'python'"),
        ([machine("a", role="boss")], "role"),
        ([{"name": "a", "site": "here"}], "ssh: is missing"),
        ([machine("a", ssh="-oProxyCommand=true")], "is no SSH destination"),
        ([machine("a", ssh="a; true")], "is no SSH destination"),
        ([machine("a", jump="gate,$(true)")], "is no SSH destination"),
        ([machine("a", ssh="127.0.0.1:70000")], "there is no port 70000"),
    ],
)
def test_a_mistake_is_explained_with_the_files_name(cast, machines, message):
    with pytest.raises(InputError, match=rf"nodes\.toml: .*{message}"):
        cast(*machines)


def test_an_ssh_config_that_does_not_exist_is_refused(cast):
    with pytest.raises(InputError, match=r"ssh_config: .*absent does not exist"):
        cast(machine("a"), ssh_config="absent")


def listing(*nodes):
    """Return what `iotlab-experiment get -n` prints, for (host, architecture, state) triples."""
    items = [
        {
            "network_address": f"{host}.iot-lab.info",
            "archi": archi,
            "site": host.split(".")[1],
            "state": state,
            "uid": "b564",
        }
        for host, archi, state in nodes
    ]
    return json.dumps({"items": items})


EXPERIMENT = listing(
    ("a8-1.grenoble", "a8:at86rf231", "Alive"),
    ("a8-2.grenoble", "a8:at86rf231", "Suspected"),
    ("a8-3.grenoble", "a8:at86rf231", "Alive"),
    ("m3-4.grenoble", "m3:at86rf231", "Alive"),
    ("rpi3-1.saclay", "rpi3:at86rf233", "Busy"),
)


def test_an_iotlab_experiment_becomes_working_nodes_behind_front_ends(write, command, tmp_path):
    write("n.json", EXPERIMENT)
    deployed = ["a8-1.grenoble.iot-lab.info", "rpi3-1.saclay.iot-lab.info"]
    write("d.json", json.dumps({"0": deployed, "1": ["a8-3.grenoble.iot-lab.info"]}))
    done = command(
        "import-iotlab",
        "n.json",
        "--deployment",
        "d.json",
        "--login",
        "ada",
        "--out",
        "my lab.toml",
    )
    assert done.stdout.splitlines() == [
        "Left out a8-2.grenoble: it is suspected.",
        "Left out a8-3.grenoble: it was not deployed.",
        "Left out m3-4.grenoble: it does not run Linux.",
        "Wrote my lab.toml. Next: watsapi check --testbed 'my lab.toml'",
    ]
    machines = read_inventory(tmp_path / "my lab.toml").machines
    assert [(m.ssh, m.jump, m.site, m.role, m.trust_host_key) for m in machines] == [
        ("ada@grenoble.iot-lab.info", None, "grenoble", "scheduler", False),
        ("ada@saclay.iot-lab.info", None, "saclay", "scheduler", False),
        (
            "root@node-a8-1.grenoble.iot-lab.info",
            "ada@grenoble.iot-lab.info",
            "grenoble",
            None,
            True,
        ),
        ("root@node-rpi3-1.saclay.iot-lab.info", "ada@saclay.iot-lab.info", "saclay", None, True),
    ]


@pytest.mark.parametrize(
    ("text", "login", "message"),
    [
        ("Unauthorized", "ada", "Save the output of `iotlab-experiment get -n`"),
        (listing(("m3-1.lille", "m3:at86rf231", "Alive")), "ada", "lists no working A8"),
        (listing(("a8-1;true.lille", "a8", "Alive")), "ada", "is no address like"),
        (EXPERIMENT, "ada; true", "is no user name"),
    ],
    ids=["not JSON", "no Linux", "bad address", "bad login"],
)
def test_an_import_that_cannot_work_writes_nothing(write, tmp_path, text, login, message):
    with pytest.raises(InputError, match=message):
        import_iotlab(write("n.json", text), login, tmp_path / "lab.toml")
    assert not (tmp_path / "lab.toml").exists()


def test_an_import_replaces_an_inventory_only_when_told_to(write):
    nodes, out = write("n.json", EXPERIMENT), write("lab.toml", "mine")
    with pytest.raises(InputError, match="--overwrite"):
        import_iotlab(nodes, "ada", out)
    assert out.read_text() == "mine"
    import_iotlab(nodes, "ada", out, overwrite=True)
    assert len(read_inventory(out).machines) == 2 + 3
