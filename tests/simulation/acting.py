"""Policies that act on tasks, workers and containers at random, in each method."""

from watsapi import Policy
from watsapi.policies.workflows import Heft


class Acting(Policy):
    def __init__(self):
        self.seen, self.orders = [], 150

    def choose(self, task, workers):
        self.note(task)
        self.act(task)
        if task.step.position < 0 and len(workers) > 1 and self.rng.random() < 0.3:
            first, second = self.rng.sample(workers, 2)
            return self.split({first: 0.3, second: 0.7})
        return self.rng.choice(workers)

    def note(self, task):
        self.seen.append(task)
        self.wake_at(self.now + self.rng.expovariate(2))

    def on_timer(self):
        self.act(self.rng.choice(self.seen[-8:]))

    def on_result(self, task, worker, outcome):
        self.act(self.rng.choice(self.seen[-8:]))

    def on_leave(self, worker):
        for task in self.seen[-2:]:
            self.act(task)

    def act(self, task):
        workers, chance = self.all_workers(task), self.rng.random()
        self.orders -= 1
        if workers and self.orders > 0:
            if 0.3 < chance < 0.6:
                self.cancel(task, self.rng.choice(workers))
            if chance < 0.5:
                self.copy(task, self.rng.choice(workers))
            if chance > 0.97:
                self.cancel(task)
            if 0.6 < chance < 0.9:
                self.rng.choice([self.switch_off, self.switch_on])(self.rng.choice(workers))
                self.set_speed(workers[0], self.rng.random() * workers[0].top_speed)
            if chance < 0.2 and task.application in self.functions():
                count = self.rng.choice([1, 2, None])
                self.set_containers(task.application, self.rng.choice(workers), count)


class ActingPlanner(Acting, Heft):
    def plan(self, workflow, workers):
        for task in workflow:
            self.note(task)
        return super().plan(workflow, workers)
