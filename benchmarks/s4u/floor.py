"""A bag of tasks as a bare, tuned s4u script: Watsapi's transfers and overlap, and nothing else.

Arguments: platform.xml, tasks, flops, input bytes, output bytes. Prints the seconds it took.
"""

import os
import sys
import time

from simgrid import Actor, Comm, Engine, Semaphore, this_actor

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
began = time.perf_counter()
tasks, flops, input_bytes, output_bytes = map(int, sys.argv[2:])
engine = Engine(["floor", "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0"])
engine.load_platform(sys.argv[1])
hosts = {host.name: host for host in engine.all_hosts}
home = hosts.pop("scheduler")


class Stage:
    """An actor that does something `count` times, each once the stage before it has."""

    def __init__(self, host, count, act, following=None, ready=0):
        self.ready, self.asleep, self.bell = ready, False, Semaphore(0)

        def body():
            for _ in range(count):
                if not self.ready:
                    self.asleep = True
                    self.bell.acquire()
                self.ready -= 1
                act()
                if following:
                    following.put()

        if hasattr(host, "add_actor"):
            host.add_actor("stage", body)
        else:
            Actor.create("stage", host, body)

    def put(self):
        self.ready += 1
        if self.asleep:
            self.asleep = False
            self.bell.release()


def pipeline(host, count):
    results = Stage(host, count, lambda: Comm.sendto(host, home, output_bytes))
    work = Stage(host, count, lambda: this_actor.exec_async(flops).wait(), results)
    Stage(home, count, lambda: Comm.sendto(home, host, input_bytes), work, ready=count)


for place, worker in enumerate(hosts.values()):
    pipeline(worker, len(range(place, tasks, len(hosts))))
engine.run()
print(time.perf_counter() - began, flush=True)
os._exit(0)
