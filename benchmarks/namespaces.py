"""The accuracy benchmark on OpenSSH hosts in network namespaces, with real delay between sites.

It needs root, and Debian's iproute2, vde-switch and vde-wirefilter. The whole network lies in
namespaces of its own, which nothing outside can reach, and which end with this process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

import fog_accuracy
import tomli_w
from accuracy import print_header, study

import watsapi

HOSTS = {"near": 4, "far": 4}
DELAY_MS = 10
# Two cores cannot compute for more than two workers, so this task waits instead.
WAITING_KERNEL = "import time\n\ndef run(data):\n    time.sleep(0.04)\n    return data[:2000]\n"


def run(*command):
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)


def ip(line, inside=None):
    run(*(["nsenter", "-t", inside, "-n"] if inside else []), "ip", *line.split())


def start(stack, *command):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE))
    stack.callback(process.terminate)
    return process


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The network did not come up.")
        time.sleep(0.02)


def join_sites(stack, folder):
    """Give each site a bridge, and join the two through a wire that delays every packet."""
    ip("link set lo up")
    for site in HOSTS:
        ip(f"link add {site} up type bridge")
        ip(f"tuntap add tap-{site} mode tap")
        ip(f"link set tap-{site} master {site} up")
    ip("address add 10.77.0.254/24 dev near")
    hub = folder / "hub"
    start(stack, "vde_switch", "--hub", "--tap", "tap-near", "--sock", hub)
    wait_until((hub / "ctl").exists)
    start(stack, "wirefilter", "-v", f"{hub}:tap://tap-far", "-d", DELAY_MS)


def start_host(stack, folder, sshd, site, number):
    address, pid_file = f"10.77.0.{number}", folder / f"{number}.pid"
    settings = {
        "AuthorizedKeysFile": folder / "key.pub",
        "StrictModes": "no",
        "PidFile": pid_file,
        "LogLevel": "FATAL",
    }
    options = [f"-o{key}={value}" for key, value in settings.items()]
    libraries = next(sshd.parents[1].glob("lib/*-linux-*"))
    server = ["env", f"LD_LIBRARY_PATH={libraries}", sshd]
    server += ["-D", "-e", "-f", os.devnull, "-h", folder / "host", *options]
    pid = start(stack, "unshare", "--net", *server).pid
    wait_until(pid_file.exists)
    ip(f"link add host{number} master {site} up type veth peer name eth0 netns {pid}")
    for line in "link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up":
        ip(line, inside=pid)
    with (folder / "known_hosts").open("a") as known:
        known.write(f"{address} {(folder / 'host.pub').read_text()}")
    return {"name": f"host{number}", "ssh": address, "site": site, "python": sys.executable}


def build_testbed(stack, folder, sshd):
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    os.mkdir("/run/sshd")
    users = Path("/etc/passwd").read_text() + "sshd:x:65533:65534::/run/sshd:/bin/false\n"
    (folder / "passwd").write_text(users)
    run("mount", "--bind", folder / "passwd", "/etc/passwd")
    for name in "host", "key":
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
    join_sites(stack, folder)
    sites = ["near", *(site for site, count in HOSTS.items() for _ in range(count))]
    nodes = [start_host(stack, folder, sshd, site, n) for n, site in enumerate(sites, 1)]
    config = f"IdentityFile {folder}/key\nUserKnownHostsFile {folder}/known_hosts\n"
    (folder / "config").write_text(config)
    (folder / "testbed.toml").write_text(tomli_w.dumps({"ssh_config": "config", "nodes": nodes}))
    return folder / "testbed.toml"


def scenario_on(folder, site, workload):
    """State what the network was built to be, and guess the rest."""
    table = {
        "sites": [{"name": name, "latency": "0.1ms", "bandwidth": "1Gbps"} for name in HOSTS],
        "links": [{"between": list(HOSTS), "latency": f"{DELAY_MS}ms", "bandwidth": "1Gbps"}],
        "nodes": [{"name": "n", "site": site, "count": HOSTS[site], "speed": "100Mf"}],
        "scheduler": {"site": "near"},
        "workload": {"count": 30, "flops": "4Mf", "input": "10kB", "output": "2kB"} | workload,
    }
    (folder / "scenario.toml").write_text(tomli_w.dumps(table))
    return watsapi.load(folder / "scenario.toml")


def fog(**more):
    """The cloud is in the far site. The work is a twentieth, as `spin` does about 50 Mflop/s."""
    scenario = tomllib.loads(fog_accuracy.SCENARIO.read_text())
    changes = {
        "sites": [{"name": name, "latency": "0.1ms", "bandwidth": "1Gbps"} for name in HOSTS],
        "links": [{"between": list(HOSTS), "latency": f"{DELAY_MS}ms", "bandwidth": "1Gbps"}],
        "gateways": [{"name": "gateway", "site": "near"}],
        "cloud.site": "far",
        "applications.modules.reserves": "10MIPS",
    }
    for application in scenario["applications"]:
        for index, edge in enumerate(application["edges"]):
            if work := edge.get("instructions"):
                key = f"applications.{application['name']}.edges.{index}.instructions"
                changes[key] = float(work.removesuffix("MI")) * 5e4
    return watsapi.load(fog_accuracy.SCENARIO, changes | more)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sshd", type=Path, help="the path of OpenSSH's server")
    parser.add_argument("--fog", action="store_true", help="run the fog study instead")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.inside:
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, *sys.argv, "--inside"])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        testbed = build_testbed(stack, folder, arguments.sshd.resolve())
        (folder / "waiting.py").write_text(WAITING_KERNEL)
        if arguments.fog:
            # Waiting takes no core, so each instance must have one to itself.
            waiting = {"cloud.cores": 3, "cloudlets.cores": 3}
            for module in "lens.modules.recogniser", "watch.modules.detector":
                waiting[f"applications.{module}.kernel"] = f"{folder}/waiting.py:run"
            fog_accuracy.study("Namespaces, waiting", fog(**waiting), testbed=testbed)
            fog_accuracy.study("Namespaces, spin", fog(), testbed=testbed)
            return
        print_header()
        for title, site in ("intrasite", "near"), ("intersite", "far"):
            waiting = scenario_on(folder, site, {"kernel": "waiting.py:run"})
            study(f"{title}, namespaces, waiting", waiting, [2], [1, 3, 4], testbed=testbed)
            spinning = scenario_on(folder, site, {})
            study(f"{title}, namespaces, spin", spinning, [1], [1, 2], testbed=testbed)


if __name__ == "__main__":
    main()
