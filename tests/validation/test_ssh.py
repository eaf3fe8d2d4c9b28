"""Reaching nodes through real OpenSSH and Dropbear servers."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import paramiko
import pytest

import watsapi
from watsapi import RunError
from watsapi.errors import WatsapiWarning
from watsapi.validation.preflight import check
from watsapi.validation.ssh.connecting import Connector

pytestmark = pytest.mark.filterwarnings("error::watsapi.errors.WatsapiWarning")

IN_TURN = ["n-1", "n-2", "n-1", "n-2"]


def problem_at(lab, ssh, **keys):
    """Return what keeps a single node from taking part, if anything does."""
    return check(lab.inventory(ssh, names=["pi"], changes={"pi": keys})).nodes[0].problem


def completed_by(results):
    assert set(results.tasks.status) == {"completed"}
    return results.tasks.worker.tolist()


@pytest.mark.usefixtures("either_client")
def test_a_scenario_runs_on_openssh_and_is_called_measured(lab, scenario):
    server = lab.openssh()
    results = watsapi.validate(scenario(), testbed=lab.inventory(server.ssh), repetitions=2)
    assert completed_by(results) == IN_TURN * 2
    assert set(results.runs.source) == {"measured"}
    assert server.logins == 3, "one for each node, however many runs"


@pytest.mark.usefixtures("either_client")
def test_nodes_behind_a_jump_host_share_one_login_to_it(lab, scenario):
    front, back = lab.openssh(), lab.openssh()
    nodes = lab.inventory(back.ssh, changes={"*": {"jump": front.ssh}})
    assert completed_by(watsapi.validate(scenario(), testbed=nodes)) == IN_TURN
    assert (front.logins, back.logins) == (1, 3)


@pytest.mark.usefixtures("either_client")
def test_the_variables_that_send_env_names_reach_a_kernel(lab, scenario, write, monkeypatch):
    monkeypatch.setenv("LAB_COLOUR", "red")
    monkeypatch.setenv("LAB_SECRET", "kept")
    server = lab.openssh("AcceptEnv=LAB_*")
    (lab.ssh / "config").write_text("SendEnv LAB_C*\n")
    names = "[value for name, value in os.environ.items() if name.startswith('LAB_')]"
    write("seen.py", f"import os\ndef run(data):\n    return ' '.join({names}).encode()")
    own = scenario(workload={"count": 1, "flops": 1, "kernel": "seen.py:run", "keep_outputs": True})
    results = watsapi.validate(own, testbed=lab.inventory(server.ssh))
    assert [file.read_text() for file in results.folder.glob("outputs/*/*")] == ["red"]


def test_fifty_nodes_behind_one_jump_host_come_up_with_no_connection_dropped(lab):
    front, back = lab.openssh(), lab.openssh()
    names = [f"n-{number}" for number in range(50)]
    nodes = lab.inventory(back.ssh, names=names, changes={"*": {"jump": front.ssh}}, patience=120)
    assert [node.problem for node in check(nodes).nodes] == [None] * 50
    assert (front.logins, back.logins) == (1, 50)
    assert "MaxStartups" not in front.log.read_text() + back.log.read_text()


def test_data_that_is_overtaken_by_its_channels_close_does_not_break_the_jump_host(lab):
    front, back = lab.openssh(), lab.openssh()
    with closing(Connector(None)) as connector:
        first, second = (connector.open(back.ssh, front.ssh, trusted=False).transport for _ in "12")
        channel, late = first.sock, paramiko.Message()
        late.add_byte(paramiko.common.cMSG_CHANNEL_DATA)
        late.add_int(channel.remote_chanid)
        late.add_string(b"late")
        first.close()
        second.open_session().close()  # By now the jump host has seen the close.
        channel.transport._send_user_message(late)
        assert second.open_session().active


def test_aliases_include_and_proxyjump_are_read_from_the_users_ssh_config(lab):
    front, back = lab.openssh(), lab.openssh()
    lab.authorize(lab.key(lab.ssh / "lab key", kind="ecdsa"))
    (lab.ssh / "config").write_text(
        'Include lab.conf\nHost *\n HostName 127.0.0.1\n IdentityFile "~/.ssh/lab key"\n'
    )
    (lab.ssh / "lab.conf").write_text(
        f"Host gate\n Port {front.port}\nHost berry\n Port {back.port}\n ProxyJump gate\n"
    )
    assert problem_at(lab, "berry") is None
    assert (front.logins, back.logins) == (1, 1)


def test_an_inventory_can_bring_its_own_ssh_config_with_a_proxy_command(lab):
    front, back = lab.openssh(), lab.openssh()
    (lab.folder / "own.conf").write_text(
        f"Host berry\n HostName 127.0.0.1\n Port {back.port}\n"
        f" ProxyCommand ssh -o BatchMode=yes -i {lab.ssh}/id_ed25519 -W %h:%p ssh://{front.ssh}\n"
    )
    assert check(lab.inventory("berry", names=["pi"], ssh_config="own.conf")).ready
    assert (front.logins, back.logins) == (1, 1)


def test_a_key_that_only_the_ssh_agent_holds_logs_in(lab, monkeypatch, tmp_path_factory):
    server, key = lab.openssh(), lab.folder / "held"
    lab.authorize(lab.key(key))
    address = tmp_path_factory.mktemp("agent") / "socket"
    lab.start(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL)
    lab.wait_until(address.exists)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    assert "accepted none of your keys" in problem_at(lab, server.ssh)
    subprocess.run(["ssh-add", "-q", key], check=True)
    key.unlink()
    assert problem_at(lab, server.ssh) is None


def test_an_encrypted_keys_passphrase_is_asked_for_once_for_all_nodes(lab, monkeypatch):
    server, asked = lab.openssh(), lab.folder / "asked"
    lab.authorize(lab.key(lab.ssh / "id_ecdsa", "open sesame", "ecdsa"))
    assert "Load it with ssh-add" in problem_at(lab, server.ssh)
    helper = lab.script("askpass", f'echo "$1" >>{asked}; echo open sesame')
    monkeypatch.setenv("SSH_ASKPASS", str(helper))
    assert check(lab.inventory(server.ssh)).ready
    assert asked.read_text().count("Enter passphrase") == 1


def test_an_unknown_host_key_is_refused_unless_the_inventory_trusts_it(lab):
    server = lab.openssh(known=False)
    assert "is not in known_hosts" in problem_at(lab, server.ssh)
    assert server.logins == 0
    assert problem_at(lab, server.ssh, trust_host_key=True) is None
    assert not (lab.ssh / "known_hosts").exists()


@pytest.mark.parametrize("strictness", ["yes", "accept-new", "no"])
def test_a_changed_host_key_is_refused_before_logging_in(lab, strictness):
    server = lab.openssh(known=False)
    lab.know(server.port, lab.key(lab.folder / "former"))
    (lab.ssh / "config").write_text(f"StrictHostKeyChecking {strictness}\n")
    problem = problem_at(lab, server.ssh)
    assert problem.startswith("pi (")
    assert f"the host key of [127.0.0.1]:{server.port} has changed" in problem
    assert server.logins == 0


def test_trusting_a_node_does_not_extend_to_its_jump_host(lab):
    front, back = lab.openssh(known=False), lab.openssh(known=False)
    problem = problem_at(lab, back.ssh, jump=front.ssh, trust_host_key=True)
    assert f"jump host {front.ssh}: the host key" in problem
    assert front.logins == 0


def test_hashed_known_hosts_are_read_and_never_written(lab):
    server, known = lab.openssh(), lab.ssh / "known_hosts"
    subprocess.run(["ssh-keygen", "-H", "-f", known], check=True, capture_output=True)
    before = known.read_bytes()
    assert problem_at(lab, server.ssh) is None
    assert known.read_bytes() == before


@pytest.mark.usefixtures("either_client")
def test_dropbear_runs_a_scenario_directly_and_through_a_tunnel(lab, scenario):
    nodes = lab.inventory(lab.dropbear().ssh, changes={"n-2": {"tunnel": True}})
    assert completed_by(watsapi.validate(scenario(), testbed=nodes)) == IN_TURN


def test_no_sftp_is_asked_of_a_server(lab, scenario, write, monkeypatch):
    monkeypatch.delattr(paramiko.Channel, "invoke_subsystem")
    write("table.txt", "pushed")
    work = scenario(workload__command="grep pushed table.txt", workload__files=["table.txt"])
    assert (
        completed_by(watsapi.validate(work, testbed=lab.inventory(lab.dropbear().ssh))) == IN_TURN
    )


def test_a_bare_python_36_makes_the_same_masks_as_scikit_image(python36, lab, scenario):
    bare = lab.folder / "bare"
    subprocess.run([python36, "-m", "venv", "--without-pip", bare], check=True)
    python = str(bare / "bin/python")
    assert subprocess.run([python, "-c", "import numpy"], capture_output=True).returncode
    old = {"python": python}
    nodes = lab.inventory(lab.openssh().ssh, changes={"n-1": old, "n-2": old})
    # A mask that differs from scikit-image's fails the run.
    results = watsapi.validate(scenario(workload__kernel="otsu"), testbed=nodes)
    assert completed_by(results) == IN_TURN
    assert set(results.tasks.output_bytes) == {480 * 360 // 8}
    with pytest.raises(RunError, match=r"boss\): has Python 3\.6\.\d+, and a scheduler needs 3.7"):
        watsapi.validate(scenario(), testbed=lab.inventory(lab.openssh().ssh, changes={"*": old}))


@pytest.mark.usefixtures("either_client")
def test_tunnels_that_the_inventory_asks_for_carry_tasks_without_a_warning(lab, scenario):
    server = lab.openssh("LogLevel=DEBUG1")
    nodes = lab.inventory(server.ssh, changes={"*": {"tunnel": True}})
    large = scenario(workload__input="3MB", workload__output="3MB")
    results = watsapi.validate(large, testbed=nodes)
    assert completed_by(results) == IN_TURN
    assert set(results.tasks.output_bytes) == {3_000_000}
    assert server.log.read_text().count("server_request_direct_tcpip") == 2


def test_a_worker_that_cannot_reach_its_scheduler_falls_back_to_a_tunnel(
    lab, scenario, monkeypatch
):
    # The scheduler listens on one loopback address, and is said to be at another.
    listening = "watsapi.validation.ssh.testbed.SshTestbed.listening_host"
    monkeypatch.setattr(listening, lambda *_: "127.0.0.1")
    nodes = lab.inventory(lab.openssh().ssh, changes={"boss": {"address": "127.0.0.2"}})
    with pytest.warns(WatsapiWarning, match=r"n-1 .* cannot reach .*boss\) directly"):
        results = watsapi.validate(scenario(nodes__count=1), testbed=nodes)
    assert completed_by(results) == ["n-1"] * 4


@pytest.mark.usefixtures("either_client")
def test_a_server_that_forbids_tunnels_is_named_with_the_setting_to_change(lab, scenario):
    nodes = lab.inventory(lab.openssh("AllowTcpForwarding=no").ssh, changes={"*": {"tunnel": True}})
    with pytest.raises(RunError, match=r"server of n-1 .* opens no tunnel .* AllowTcpForwarding"):
        watsapi.validate(scenario(nodes__count=1), testbed=nodes)


@pytest.mark.usefixtures("either_client")
def test_what_a_login_script_prints_does_not_disturb_the_agent(lab):
    chatty = lab.script("chatty", f'echo Welcome; echo Beware >&2; exec {sys.executable} "$@"')
    assert problem_at(lab, lab.openssh().ssh, python=str(chatty)) is None


def test_check_lists_every_node_with_its_own_problem(lab, command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        changes = {
            "off": {"ssh": f"127.0.0.1:{unused.getsockname()[1]}"},
            "empty": {"python": "/no/python"},
            "lost": {"tmp": "/no/folder"},
        }
        nodes = lab.inventory(lab.openssh().ssh, names=["good", *changes], changes=changes)
        done = command("check", "--testbed", nodes, "--json")
    good, off, empty, lost = json.loads(done.stdout)["nodes"]
    assert done.returncode == 1
    assert (good["ready"], good["python"]) == (True, sys.version.split()[0])
    assert [node["reachable"] for node in (good, off, empty, lost)] == [True, False, True, True]
    assert "cannot reach 127.0.0.1" in off["problem"]
    assert "set `python` in the inventory" in empty["problem"]
    assert "name another folder as `tmp`" in lost["problem"]


def test_check_with_a_scenario_finds_a_library_that_the_kernel_lacks(lab, scenario, write, command):
    nodes = lab.inventory(lab.openssh().ssh)
    write("k.py", "import absent_library\ndef run(data): return data")
    lacking = check(nodes, scenario(workload__kernel="k.py:run"))
    assert ["absent_library" in (node.problem or "") for node in lacking.nodes] == [0, 1, 1]
    done = command("check", "plain.toml", "--testbed", nodes)
    assert done.returncode == 0
    assert "3 of 3 nodes can take part" in done.stdout
