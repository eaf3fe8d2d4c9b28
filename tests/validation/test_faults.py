"""What goes wrong on real nodes. The `lab` fixture checks that nothing is left on them after."""

import select
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress

import pytest

import watsapi
from watsapi import Results, RunError
from watsapi.core.node_queue import FIFO, PLAIN
from watsapi.errors import WatsapiWarning
from watsapi.validation.fleet import Fleet
from watsapi.validation.inventory import read_inventory
from watsapi.validation.node.messages import Compute, Delivered, Result
from watsapi.validation.node.peers import Listener, Peer, call
from watsapi.validation.node.wire import in_background, read_exactly
from watsapi.validation.ssh.testbed import SshTestbed
from watsapi.workloads.kernels.loading import Job

pytestmark = pytest.mark.usefixtures("either_client")

PATIENCE_S = 4
# Round robin gives n-2 tasks 1 and 3 of each run, so its third task is task 1 of the second run.
FAULTY = """\
import os, signal, subprocess, time

def run(data):
    if "/n-2/" in os.getcwd():
        with open({count!r}, "a") as file:
            file.write("x")
        if os.path.getsize({count!r}) == 3:
            subprocess.Popen(["sleep", "200"], start_new_session=True)
            open({struck!r}, "w").close()
            {fault}
    return b"done"
"""
KILL_THE_AGENT = "os.kill(os.getppid(), signal.SIGKILL); time.sleep(200)"
# On a busy machine the agent's threads go on for a moment, in which no result may reach them.
STOP_THE_AGENT = "os.kill(os.getppid(), signal.SIGSTOP); time.sleep(2)"
HANG = "time.sleep(200)"


@pytest.fixture
def struck(tmp_path):
    """A file that appears when the fault strikes."""
    return tmp_path / "struck"


@pytest.fixture
def faulty(scenario, write, tmp_path, struck):
    """Load two runs, in the second of which n-2 starts a daemon and then does `fault`, once."""

    def faulty(fault, **changes):
        paths = {"count": str(tmp_path / "count"), "struck": str(struck)}
        write("faulty.py", FAULTY.format(fault=fault, **paths))
        return scenario(workload__kernel="faulty.py:run", sweep__repetitions=2, **changes)

    return faulty


def fail_then_resume(lab, work, nodes, message, mend=lambda: None):
    """Return the statuses of the failed run's tasks, having seen only that run made again."""
    out = lab.folder / "out"
    with pytest.raises(RunError, match=rf"(?s)1 of 2 runs failed.*\nn-2: .*{message}"):
        watsapi.validate(work, testbed=nodes, out=out)
    broken = Results(out)
    assert broken.runs.status.tolist() == ["completed", "failed"]
    first, second = broken.tasks_of([0]), broken.tasks_of([1])
    assert second.task.tolist() == [0, 1, 2, 3], "nothing is resubmitted unasked"
    lab.assert_nodes_are_clean()
    mend()
    resumed = watsapi.validate(work, testbed=nodes, out=out)
    assert resumed.tasks.status.tolist() == ["completed"] * 8
    assert resumed.tasks_of([0]).equals(first)
    return second.status.tolist()


def test_a_dead_worker_is_named_and_the_same_command_resumes(lab, faulty):
    nodes = lab.inventory(lab.openssh().ssh)
    statuses = fail_then_resume(lab, faulty(KILL_THE_AGENT), nodes, "the worker died")
    assert statuses[:3] == ["completed", "worker_died", "completed"]


def test_a_hung_worker_is_named_and_the_same_command_resumes(lab, faulty):
    nodes = lab.inventory(lab.openssh().ssh, patience=PATIENCE_S)
    statuses = fail_then_resume(lab, faulty(STOP_THE_AGENT), nodes, "fell silent")
    assert statuses[:3] == ["completed", "worker_silent", "completed"]


def test_a_node_behind_a_cut_link_is_named_and_cleans_up_by_itself(lab, faulty, struck):
    server = lab.openssh()

    def carry(near):
        """Pass bytes on. Once cut, drop them, and keep each end from seeing the other close."""
        with near, socket.create_connection(("127.0.0.1", server.port)) as far, suppress(OSError):
            while not struck.exists():
                for end in select.select([near, far], [], [], 0.05)[0]:
                    if not (data := end.recv(65536)):
                        return
                    (far if end is near else near).sendall(data)
            lab.wait_until(lambda: not struck.exists(), 200)

    def accept():
        with suppress(OSError):
            while True:
                in_background(carry, link.accept()[0])

    with socket.create_server(("127.0.0.1", 0)) as link:
        in_background(accept)
        port = link.getsockname()[1]
        lab.know(port, server.key)
        distant = {"n-2": {"ssh": f"127.0.0.1:{port}", "tunnel": True}}
        nodes = lab.inventory(server.ssh, changes=distant, patience=PATIENCE_S)
        statuses = fail_then_resume(lab, faulty(HANG), nodes, "link to it is cut", struck.unlink)
        link.shutdown(socket.SHUT_RDWR)
    assert statuses[:3] == ["completed", "worker_silent", "completed"]


@pytest.mark.parametrize(
    ("fault", "message", "status"),
    [
        ("1 / 0", r'faulty\.py", line 10, in run.*ZeroDivisionError', "kernel_error"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "killed by signal 9", "kernel_error"),
        (HANG, r"raise workload\.timeout", "timed_out"),
    ],
    ids=["raises", "crashes", "hangs"],
)
def test_a_kernel_that_fails_costs_one_task(lab, faulty, fault, message, status):
    work = faulty(fault, workload__timeout=PATIENCE_S)
    statuses = fail_then_resume(lab, work, lab.inventory(lab.openssh().ssh), message)
    assert statuses == ["completed", status, "completed", "completed"]


def test_lost_tasks_go_to_another_worker_if_the_scenario_asks(lab, faulty):
    work = faulty(KILL_THE_AGENT, scheduler__resubmit=True)
    with pytest.warns(WatsapiWarning, match="got over a fault: n-2: the worker died"):
        results = watsapi.validate(work, testbed=lab.inventory(lab.openssh().ssh))
    attempts = results.tasks.query("run_id == 1 and task == 1")
    assert attempts[["worker", "status"]].to_numpy().tolist() == [
        ["n-2", "worker_died"],
        ["n-1", "completed"],
    ]
    assert results.runs.completed.tolist() == [4, 4]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_a_stopped_controller_leaves_nothing_and_resumes(
    lab, faulty, struck, command, tmp_path, monkeypatch, number
):
    faulty(HANG)
    monkeypatch.setenv("TMPDIR", str(lab.folder))
    arguments = ["validate", "plain.toml", "--testbed", lab.inventory(lab.openssh().ssh)]
    arguments += ["--out", "out", "--repetitions", "2", "--set", "workload.kernel=faulty.py:run"]
    controller = lab.start(
        [sys.executable, "-m", "watsapi", *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lab.wait_until(struck.exists)
    assert lab.leftovers()
    controller.send_signal(number)
    said = controller.communicate()[1]
    if number == signal.SIGINT:
        assert said.strip() == "Stopped. Finished runs are kept, and the same command resumes."
        assert controller.returncode == 130
    lab.assert_nodes_are_clean()
    first = Results(tmp_path / "out").tasks
    assert "2 measured runs, 8 of 8 tasks completed" in command(*arguments).stdout
    assert Results(tmp_path / "out").tasks_of([0]).equals(first)


@pytest.mark.parametrize("fault", ["ctrl-c", "agent"])
def test_a_preempted_kernel_is_not_left_standing(lab, scenario, write, struck, tmp_path, fault):
    """The urgent task runs only while the first is stopped. The fault strikes then."""
    kill = KILL_THE_AGENT if fault == "agent" else HANG
    urgent = f"if data: open({str(struck)!r}, 'w'); {kill}"
    write("k.py", f"import os, signal, time\ndef run(data):\n {urgent}\n {HANG}")
    write("t.csv", "arrival_s,flops,priority,input_bytes\n0,1,0,0\n0.3,1,1,1\n")
    work = "workload={trace='t.csv', kernel='k.py:run', columns={priority='priority'}}"
    changes = [work, "nodes.queue=priority", "nodes.preempt=true"]
    scenario()
    line = ["validate", "plain.toml", "--testbed", lab.inventory(lab.openssh().ssh), "--out", "out"]
    controller = lab.start(
        [sys.executable, "-m", "watsapi", *line, "--workers=1", *(f"--set={c}" for c in changes)],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lab.wait_until(struck.exists)
    if fault == "ctrl-c":
        controller.send_signal(signal.SIGINT)
    assert controller.wait() == (130 if fault == "ctrl-c" else 1)
    lab.assert_nodes_are_clean()


def test_a_refused_key_names_the_node_and_the_remedy(lab, scenario):
    nodes = lab.inventory(lab.openssh().ssh, changes={"n-2": {"ssh": f"x{lab.openssh().ssh}"}})
    with pytest.raises(RunError, match=r"n-2 .* Permission denied.*ssh-copy-id"):
        watsapi.validate(scenario(), testbed=nodes)


@pytest.mark.parametrize(
    ("size", "when"), [("8k", "did not start"), ("1m", "while copying model.bin")]
)
def test_a_full_disk_names_the_node_and_is_left_empty(lab, scenario, write, size, when):
    disk, left = lab.folder / "tmp/n-2", lab.folder / "left"
    if subprocess.run(["sh", "-c", f"unshare -Urm mount -t tmpfs none {lab.home}"]).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    inside = f'mount -t tmpfs -o size={size} none {disk}; "$@"; ls -A {disk} >{left}'
    python = lab.script(
        "cramped", f'exec unshare -Urm sh -c {shlex.quote(inside)} - {sys.executable} "$@"'
    )
    nodes = lab.inventory(lab.openssh().ssh, changes={"n-2": {"python": str(python)}})
    write("model.bin", "x" * 2_000_000)
    work = scenario(workload__command="true", workload__files=["model.bin"])
    with pytest.raises(RunError, match=r"n-2 .*No space left on device.* Make room") as caught:
        watsapi.validate(work, testbed=nodes)
    assert when in str(caught.value)
    lab.assert_nodes_are_clean()
    assert left.read_text() == ""


@pytest.fixture
def agent(lab, struck):
    """The agent on a node whose every task makes the file `struck`."""
    inventory = read_inventory(lab.inventory(lab.openssh().ssh, names=["pi"]))
    with closing(Fleet(SshTestbed(inventory, {"pi": inventory.machines[0]}))) as fleet:
        agent = fleet.agent("pi")
        kernel = {"command": ["touch", str(struck)]}
        cores = {"cores": 1, "shares_time": False, "discipline": FIFO}
        agent.ask("start_kernel", kernel=kernel, **cores, pace=None, timeout=90)
        yield agent


def test_a_worker_runs_nothing_for_a_scheduler_without_the_secret(agent, struck):
    task = Compute(0, Job(0, 0, "", "", 90, (), ()), PLAIN, (), False, 0, 0, 0, None, None, False)
    calling = {"host": "127.0.0.1", "secret": "right", "name": "pi"}

    def pretend():
        with closing(Peer(impostor.accept()[0])) as peer, suppress(OSError, EOFError):
            peer.connection.sendall(bytes(16 + 32))  # A challenge, and a guess at the proof.
            peer.send({"welcome": True})
            peer.send(task)
            read_exactly(peer.connection.recv, 1 << 20)

    with socket.create_server(("127.0.0.1", 0)) as impostor:
        pretending = in_background(pretend)
        refusal = agent.ask("work_for", port=impostor.getsockname()[1], **calling)
        pretending.join()
    assert refusal == "the other end does not know this run's secret"
    assert not struck.exists()

    with closing(Listener("127.0.0.1", "right")) as genuine:
        assert agent.ask("work_for", port=genuine.port, **calling) is None
        genuine.peers["pi"].send(task)
        assert [type(genuine.peers["pi"].receive()[0]) for _ in "12"] == [Delivered, Result]
    assert struck.exists()


def test_a_scheduler_drops_a_caller_without_the_secret_and_goes_on_listening(agent):
    port = agent.ask("listen", host="127.0.0.1", secret="right")
    with pytest.raises((EOFError, ConnectionError)):
        call("127.0.0.1", port, "wrong", "stranger")
    with pytest.raises(RunError, match="stranger"):
        agent.ask("time_round_trips", name="stranger", count=0, size=0)
    with closing(call("127.0.0.1", port, "right", "friend")):
        assert agent.ask("time_round_trips", name="friend", count=0, size=0) == []
