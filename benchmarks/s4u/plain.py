"""A bag of tasks as s4u's examples would write it: mailboxes, and no tuning.

Arguments: platform.xml, tasks, flops, input bytes, output bytes. Prints the seconds it took.
"""

import sys
import time

from simgrid import Actor, Engine, Mailbox, this_actor

began = time.perf_counter()
tasks, flops, input_bytes, output_bytes = map(int, sys.argv[2:])
engine = Engine(["plain", "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0"])
engine.load_platform(sys.argv[1])
hosts = {host.name: host for host in engine.all_hosts}
home = hosts.pop("scheduler")


def scheduler():
    mailboxes = [Mailbox.by_name(name) for name in hosts]
    for task in range(tasks):
        mailboxes[task % len(mailboxes)].put(task, input_bytes)
    for mailbox in mailboxes:
        mailbox.put(-1, 0)


def worker():
    inbox, results = Mailbox.by_name(this_actor.get_host().name), Mailbox.by_name("results")
    while (task := inbox.get()) >= 0:
        this_actor.execute(flops)
        results.put(task, output_bytes)


def collector():
    results = Mailbox.by_name("results")
    assert len({results.get() for _ in range(tasks)}) == tasks


for host, body in [(home, scheduler), (home, collector), *((h, worker) for h in hosts.values())]:
    if hasattr(host, "add_actor"):
        host.add_actor(body.__name__, body)
    else:
        Actor.create(body.__name__, host, body)
engine.run()
print(time.perf_counter() - began)
