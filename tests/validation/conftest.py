"""Real SSH servers on loopback, and a made-up user whose home is in the test's folder."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import tomli_w

SERVERS = Path(sys.prefix) / "servers"
LOOPBACK = "127.0.0.1"
USER = "tester"
# As root, sshd would want a system user and a folder in /run. So it is told that it is not.
UID, GID = (os.getuid(), os.getgid()) if os.getuid() else (4242, 4242)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


class Server:
    """A listening process, with the public half of its host key."""

    def __init__(self, port, key, log):
        self.port, self.key, self.log = port, key, log
        self.ssh = f"{USER}@{LOOPBACK}:{port}"

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")


class Lab:
    """`ssh` is the user's ~/.ssh. Every server logs in to `node_home`, with the user's key."""

    wait_until = staticmethod(wait_until)

    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.home, self.node_home = folder / "home", folder / "node-home"
        self.ssh, self._libraries = self.home / ".ssh", next(SERVERS.glob("usr/lib/*-linux-*"))
        self._tmps, self.client = [], "auto"
        for home in self.home, self.node_home:
            home.mkdir(mode=0o700, parents=True)
            (home / ".ssh").mkdir(mode=0o700)
        self.authorize(self.key(self.ssh / "id_ed25519"))

    def key(self, path, passphrase="", kind="ed25519"):
        run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path)
        return Path(f"{path}.pub").read_text()

    def authorize(self, public_key):
        """Make this the only key that the servers accept."""
        file = self.node_home / ".ssh/authorized_keys"
        file.write_text(public_key)
        file.chmod(0o600)

    def know(self, port, key):
        with (self.ssh / "known_hosts").open("a") as file:
            file.write(f"[{LOOPBACK}]:{port} {key.strip()}\n")

    def script(self, name, text):
        path = self.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def openssh(self, *settings, known=True, authority=None):
        port = _free_port()
        host_key = self.folder / f"host-{port}"
        key = self.key(host_key)
        if authority:
            run("ssh-keygen", "-s", authority, "-h", "-I", "host", "-n", LOOPBACK, host_key)
            settings += (f"HostCertificate={host_key}-cert.pub",)
        settings += (f"ListenAddress={LOOPBACK}:{port}", "PidFile=none", "StrictModes=no")
        settings += ("PasswordAuthentication=no", "KbdInteractiveAuthentication=no")
        command = [SERVERS / "usr/sbin/sshd", "-De", "-f", os.devnull, "-h", host_key]
        return self._serve([*command, *(f"-o{line}" for line in settings)], port, key, known)

    def dropbear(self):
        port = _free_port()
        host_key = self.folder / f"host-{port}"
        making = [SERVERS / "usr/bin/dropbearkey", "-t", "ed25519", "-f", host_key]
        printed = run(*making, env={"LD_LIBRARY_PATH": str(self._libraries)})
        key = next(line for line in printed.splitlines() if line.startswith("ssh-ed25519"))
        command = [SERVERS / "usr/sbin/dropbear", "-F", "-E", "-s", "-r", host_key]
        command += ["-p", f"{LOOPBACK}:{port}", "-P", self.folder / f"pid-{port}"]
        return self._serve(command, port, key, known=True)

    def start(self, command, **options):
        """Start a process that ends with the test."""
        process = self._cleanup.enter_context(subprocess.Popen(command, **options))
        self._cleanup.callback(process.kill)
        return process

    def inventory(self, ssh, *, names=("boss", "n-1", "n-2"), changes=None, **settings):
        """Write an inventory of nodes at `ssh`. `changes` has keys by node name, or "*" for all."""
        changes, nodes = changes or {}, []
        for name in names:
            tmp = self.folder / "tmp" / name
            tmp.mkdir(parents=True, exist_ok=True)
            self._tmps.append(tmp)
            node = {"name": name, "ssh": ssh, "site": "here", "tmp": str(tmp)}
            nodes.append(
                node | {"python": sys.executable} | changes.get("*", {}) | changes.get(name, {})
            )
        path = self.folder / "nodes.toml"
        path.write_text(
            tomli_w.dumps({"client": self.client, **settings, "nodes": nodes}), encoding="utf-8"
        )
        return path

    def leftovers(self):
        """Return the processes and files that sessions on the servers have left."""
        found = [path for tmp in self._tmps for path in tmp.iterdir()]
        found += [path for path in self.node_home.iterdir() if path.name != ".ssh"]
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                variables = (process / "environ").read_bytes().split(b"\0")
                if os.fsencode(f"HOME={self.node_home}") in variables:
                    found.append((process / "cmdline").read_bytes())
        return found

    def assert_nodes_are_clean(self):
        with suppress(AssertionError):
            wait_until(lambda: not self.leftovers())
        assert self.leftovers() == []

    def account(self, home, uid, gid):
        """Return the variables under which a program finds the made-up user, and no other."""
        passwd, group = self.folder / f"{home.name}.passwd", self.folder / f"{home.name}.group"
        passwd.write_text(f"{USER}:x:{uid}:{gid}::{home}:/bin/sh\n")
        group.write_text(f"{USER}:x:{gid}:\n")
        return {
            "LD_PRELOAD": str(self._libraries / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(passwd),
            "NSS_WRAPPER_GROUP": str(group),
        }

    def _serve(self, command, port, key, known):
        variables = self.account(self.node_home, UID, GID)
        variables["LD_LIBRARY_PATH"] = str(self._libraries)
        if os.getuid() != UID:
            variables["LD_PRELOAD"] += f":{self._libraries / 'libuid_wrapper.so'}"
            variables["UID_WRAPPER"] = "1"
            for kind in "RES":
                variables[f"UID_WRAPPER_INITIAL_{kind}UID"] = str(UID)
                variables[f"UID_WRAPPER_INITIAL_{kind}GID"] = str(GID)
        log = self.folder / f"log-{port}"
        with log.open("w") as file:
            process = self.start(command, env=variables, stdin=subprocess.DEVNULL, stderr=file)

        def is_up():
            assert process.poll() is None, log.read_text()
            return any(sign in log.read_text() for sign in ("listening", "Not backgrounding"))

        wait_until(is_up)
        if known:
            self.know(port, key)
        return Server(port, key, log)


def _free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A place to start servers. Every test that uses it also proves that nodes are left clean."""
    if not (SERVERS / "usr/sbin/sshd").exists() or not shutil.which("ssh"):
        pytest.skip("needs OpenSSH's client, and the servers that `make test` unpacks on Debian")
    with ExitStack() as cleanup:
        lab = Lab(tmp_path / "lab", cleanup)
        # ssh takes the home folder from the user database, and not from HOME.
        account = lab.account(lab.home, os.getuid(), os.getgid())
        line = ["env", *(f"{name}={value}" for name, value in account.items()), shutil.which("ssh")]
        ssh = lab.script("ssh", f'exec {shlex.join(line)} "$@"')
        monkeypatch.setenv("PATH", str(ssh.parent), prepend=os.pathsep)
        monkeypatch.setenv("HOME", str(lab.home))
        for name in "SSH_AUTH_SOCK", "SSH_ASKPASS":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
        yield lab
        lab.assert_nodes_are_clean()


@pytest.fixture(params=["auto", "ssh"])
def either_client(request, lab):
    lab.client = request.param


def _old_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for python in filter(None, found):
        with suppress(OSError, subprocess.CalledProcessError):
            return run(python, "-c", "import sys; print(sys.executable)").strip()
    return pytest.skip(f"needs python{version} on PATH, or among pyenv's versions")


# Being session-wide, these look before `lab` changes the home folder.
@pytest.fixture(scope="session")
def python36():
    return _old_python("3.6")


@pytest.fixture(scope="session")
def python37():
    return _old_python("3.7")
