"""The fog study's shape of work as a bare, tuned s4u script: no graph, placement or records.

Arguments: the rendered platform.xml, and the seconds to simulate.
Prints the executions and transfers that it made, and the seconds it took.
"""

import os
import sys
import time
from collections import deque

from simgrid import Actor, Comm, Engine, Semaphore, this_actor

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
began, duration, operations = time.perf_counter(), float(sys.argv[2]), 0
engine = Engine(["bare", "--cfg=network/model:CM02", "--cfg=network/crosstraffic:0"])
engine.load_platform(sys.argv[1])
hosts = {host.name: host for host in engine.all_hosts}


def spawn(host, body):
    if hasattr(host, "add_actor"):
        host.add_actor("stage", body)
    else:
        Actor.create("stage", host, body)


def stage(host, instructions, send):
    """Start an actor that computes for each message, and return the way to send it one."""
    inbox, bell = deque(), Semaphore(0)

    def serve():
        global operations
        while True:
            bell.acquire()
            if transfer := inbox.popleft():
                transfer.wait()
            this_actor.exec_async(instructions).wait()
            operations += 1 + bool(transfer)
            send(host)

    def put(source):
        inbox.append(None if source is host else Comm.sendto_async(source, host, 100))
        bell.release()

    spawn(host, serve)
    return put


def sensor(host, period, send):
    def sense():
        while Engine.clock < duration:
            send(host)
            this_actor.sleep_for(period)
        print(operations, time.perf_counter() - began, flush=True)
        os._exit(0)

    spawn(host, sense)


for name, device in hosts.items():
    if name.startswith("camera"):
        cloudlet = hosts["cloudlet-2"]
        period, stages = 0.005, [(device, 1.5e6), (cloudlet, 2.75e6), (cloudlet, 1.5e6)]
    elif "player" in name:
        cloudlet = hosts["cloudlet-1" if name.startswith("west") else "cloudlet-3"]
        period, stages = 0.01, [(device, 2e6), (cloudlet, 3.5e6), (device, 1.4e4)]
    else:
        continue
    send = bool  # The last stage sends nothing.
    for host, instructions in reversed(stages):
        send = stage(host, instructions, send)
    sensor(device, period, send)
engine.run()
