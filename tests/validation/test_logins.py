"""`check` logs in exactly where ssh does, and a scheduler runs on an old front end."""

import json
import os
import pwd
import subprocess
import tomllib

import pytest
import tomli_w

import watsapi
from watsapi.validation.preflight import check

pytestmark = pytest.mark.filterwarnings("ignore::watsapi.errors.WatsapiWarning")


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


class SetUps:
    """Each method prepares a server and the user's files, and returns the server."""

    def __init__(self, lab, monkeypatch, short):
        self.lab, self.monkeypatch, self.short = lab, monkeypatch, short
        self.key, self.authority = lab.ssh / "id_ed25519", lab.folder / "authority"
        self.signer, self.lines = lab.key(self.authority), []

    def _agent(self, key):
        address = self.short / "agent"
        self.lab.start(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL)
        self.lab.wait_until(address.exists)
        self.monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
        run("ssh-add", key)

    def _certified(self, key, *more):
        run("ssh-keygen", "-s", self.authority, "-I", "user", "-n", "tester", *more, key)

    def _takes_certificates(self):
        self.lab.authorize(f"cert-authority {self.signer}")
        return self.lab.openssh()

    def host_certificate(self):
        (self.lab.ssh / "known_hosts").write_text(f"@cert-authority * {self.signer}")
        return self.lab.openssh(known=False, authority=self.authority)

    def known_hosts_command(self):
        server = self.lab.openssh(known=False)
        script = self.lab.script("keys", f"echo '[127.0.0.1]:{server.port} {server.key.strip()}'")
        self.lines.append(f"KnownHostsCommand {script}")
        return server

    def no_check_for_localhost(self):
        self.lines.append("NoHostAuthenticationForLocalhost yes")
        return self.lab.openssh(known=False)

    def certificate_file(self):
        self._certified(self.key)
        (self.lab.ssh / "id_ed25519-cert.pub").rename(self.lab.folder / "mine.pub")
        self.lines.append(f"CertificateFile {self.lab.folder}/mine.pub")
        return self._takes_certificates()

    def rsa_certificate_in_the_agent(self):
        self.lab.key(key := self.lab.folder / "rsa", kind="rsa")
        self._certified(key)
        self._agent(key)
        return self._takes_certificates()

    def stale_certificate(self):
        self._certified(self.key, "-V", "20200101:20200102")
        return self.lab.openssh()

    def local_user_in_identity_file(self):
        for name in {"tester", pwd.getpwuid(os.getuid()).pw_name}:
            (self.lab.folder / name).write_bytes(self.key.read_bytes())
            (self.lab.folder / name).chmod(0o600)
        self.key.unlink()
        self.lines.append(f"IdentityFile {self.lab.folder}/%u")
        return self.lab.openssh()

    def remote_user_in_proxy_jump(self):
        self.lines.append(f"ProxyJump %r@127.0.0.1:{self.lab.openssh().port}")
        return self.lab.openssh()

    def encrypted_key_in_the_agent_only(self):
        self._agent(self.key)
        run("ssh-keygen", "-p", "-P", "", "-N", "sesame", "-f", self.key)
        self.key.with_suffix(".pub").unlink()
        self.lines += ["IdentitiesOnly yes", f"IdentityFile {self.key}"]
        return self.lab.openssh()

    def pkcs8_key(self):
        self.lab.authorize(self.lab.key(key := self.lab.ssh / "id_rsa", kind="rsa"))
        run("ssh-keygen", "-p", "-m", "PKCS8", "-P", "", "-N", "", "-f", key)
        return self.lab.openssh()

    def open_control_master(self):
        server, path = self.lab.openssh(), self.short / "master"
        self.lab.start(["ssh", "-MN", "-S", path, f"ssh://{server.ssh}"])
        self.lab.wait_until(path.exists)
        self.key.unlink()
        self.lines.append(f"ControlPath {path}")
        return server

    def fork_after_authentication(self):
        self.lines.append("ForkAfterAuthentication yes")
        return self.only_chacha20()

    def only_curve25519(self):
        return self.lab.openssh("KexAlgorithms=curve25519-sha256")

    def only_sntrup761(self):
        return self.lab.openssh("KexAlgorithms=sntrup761x25519-sha512@openssh.com")

    def only_chacha20(self):
        return self.lab.openssh("Ciphers=chacha20-poly1305@openssh.com")

    def sha1_allowed(self):
        self.lines.append("PubkeyAcceptedAlgorithms ^ssh-rsa")
        return self.sha1_needed()

    def sha1_needed(self):
        self.lab.authorize(self.lab.key(self.lab.ssh / "id_rsa", kind="rsa"))
        self.key.unlink()
        return self.lab.openssh("PubkeyAcceptedAlgorithms=ssh-rsa")

    def revoked_host_key(self):
        server = self.lab.openssh()
        (self.lab.folder / "revoked").write_text(server.key)
        self.lines.append(f"RevokedHostKeys {self.lab.folder}/revoked")
        return server

    def unknown_host_key_and_chacha20(self):
        return self.lab.openssh("Ciphers=chacha20-poly1305@openssh.com", known=False)


REFUSED = {
    "sha1_needed": "PubkeyAcceptedAlgorithms",
    "revoked_host_key": "is revoked",
    "unknown_host_key_and_chacha20": "Log in once with ssh",
}


@pytest.mark.parametrize("name", [name for name in vars(SetUps) if not name.startswith("_")])
def test_check_succeeds_exactly_where_ssh_does(lab, monkeypatch, tmp_path_factory, name):
    set_ups = SetUps(lab, monkeypatch, tmp_path_factory.mktemp("s"))
    server, known = getattr(set_ups, name)(), lab.ssh / "known_hosts"
    lines = ["Host pi", "HostName 127.0.0.1", f"Port {server.port}", *set_ups.lines]
    (lab.ssh / "config").write_text("\n".join(lines))
    before = known.exists() and known.read_bytes()
    problem = check(lab.inventory("pi", names=["pi"])).nodes[0].problem
    assert (known.exists() and known.read_bytes()) == before
    by_hand = subprocess.run(["ssh", "-oBatchMode=yes", "pi", "true"], capture_output=True)
    assert (problem is None) == (by_hand.returncode == 0) == (name not in REFUSED), problem
    if problem:
        assert REFUSED[name] in problem
        assert "ssh-copy-id" not in problem.partition("If not,")[0]


def test_an_inventory_that_insists_on_paramiko_is_told_what_that_cannot_do(lab):
    server = lab.openssh()
    (lab.ssh / "config").write_text(f"RevokedHostKeys {os.devnull}\n")
    [node] = check(lab.inventory(server.ssh, names=["pi"], client="paramiko")).nodes
    assert "paramiko does not do revokedhostkeys" in node.problem
    assert server.logins == 0


def test_the_iotlab_recipe_works_on_a_stand_in(python36, python37, lab, write, command, tmp_path):
    lab.authorize(lab.key(lab.ssh / "id_rsa", kind="rsa"))
    front, board = lab.openssh(), lab.openssh("PubkeyAcceptedAlgorithms=ssh-rsa", known=False)
    (lab.ssh / "config").write_text(
        f"Host node-a8-*\n Port {board.port}\n PubkeyAcceptedAlgorithms ^ssh-rsa\n"
        f"Host *\n HostName 127.0.0.1\n Port {front.port}\n"
    )
    items = [{"network_address": f"a8-{n}.grenoble.stand-in.invalid"} for n in (1, 2)]
    write("nodes.json", json.dumps({"items": items}))
    assert not command("import-iotlab", "nodes.json", "--login=tester", "--out=iot.toml").returncode
    inventory = tomllib.loads((tmp_path / "iot.toml").read_text().replace("root@", "tester@"))
    for node in inventory["nodes"]:
        node["python"] = python36 if "jump" in node else python37
    write("iot.toml", tomli_w.dumps(inventory))
    assert "3 of 3 nodes can take part" in command("check", "--testbed", "iot.toml").stdout
    small = {"nodes.count": 2, "workload.count": 4, "sweep": {}}
    results = watsapi.validate("iotlab-intrasite", testbed=tmp_path / "iot.toml", set=small)
    assert results.runs.completed.tolist() == [4]


@pytest.mark.parametrize(
    "changes",
    [
        {"workload.workflow": {"shape": "fork-join", "width": 2}, "scheduler.policy": "heft"},
        {"workload.origin": "n", "scheduler": {"at": "origin", "policy": "time-and-energy"}},
        {
            "nodes.device": "lg-l9",
            "mobility.model": "random-walk",
            "scheduler.policy": "stay-aware",
        },
    ],
)
def test_every_kind_of_scheduler_runs_on_python_37(python37, lab, scenario, changes):
    nodes = lab.inventory(lab.openssh().ssh, changes={"*": {"python": python37}})
    results = watsapi.validate(scenario(), testbed=nodes, set=changes)
    assert results.runs.completion_rate.tolist() == [1]


def test_a_fog_runs_on_python_37(python37, lab):
    work = {"applications.edges.instructions": 1000, "duration": 0.5, "users.count": 1, "sweep": {}}
    names = [f"n-{number}" for number in range(7)]
    nodes = lab.inventory(lab.openssh().ssh, names=names, changes={"*": {"python": python37}})
    results = watsapi.validate("fog-rush-hour", testbed=nodes, set=work)
    assert results.runs.messages_delivered[0] > 0
