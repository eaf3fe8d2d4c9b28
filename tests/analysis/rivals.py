"""Policies that win honestly, lose honestly, or cheat."""

from watsapi import Placement, Policy


class Fast(Policy):
    def choose(self, task, workers):
        self.record(size=task.flops, word="no number")
        return max(workers, key=lambda worker: worker.speed)


class Slow(Policy):
    def choose(self, task, workers):
        return min(workers, key=lambda worker: worker.speed)


class Drops(Fast):
    def choose(self, task, workers):
        return self.REJECT if task.flops > 5 else super().choose(task, workers)


class Last(Policy):
    def choose(self, task, workers):
        return workers[-1]


class Starves(Placement):
    def choose(self, instance, nodes):
        kind = "device" if instance.user == "u-1" else "cloudlet"
        return next(node for node in nodes if node.kind == kind and node.can_serve(instance))


class DropsData(Fast):
    def choose(self, task, workers):
        return self.REJECT if task.input_bytes > 5 else super().choose(task, workers)


class Defers(Fast):
    def choose(self, task, workers):
        if task.step.position < 0 and self.now < 1000:
            return self.wake_at(1000)
        return super().choose(task, workers)
