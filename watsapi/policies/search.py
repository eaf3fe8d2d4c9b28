"""Metaheuristics, which plan all the tasks that have arrived within a window of time."""

from __future__ import annotations

from math import inf
from typing import Callable, Iterator, List, Sequence, Tuple

from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Policy
from watsapi.core.contracts.scoring import Score
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Worker
from watsapi.policies.parameters import seconds, whole

# For each task, a position among the workers that it fits on. The least key is the best.
Genes = List[int]
Key = Callable[[Genes], Tuple[float, ...]]

# A large batch gets fewer iterations, so that a plan scores at most about this many tasks.
MOST_TASKS_SCORED = 2_000_000


class Search(Policy):
    """The base of the metaheuristics, each of which has its own `search`.

    `objective` names the field of a score to make least, and ties go to the sooner results.
    """

    def __init__(
        self,
        objective: str = "makespan",
        window: float | str = 0.0,
        population: int = 40,
        iterations: int = 100,
    ) -> None:
        if objective not in Score._fields:
            raise PolicyError(
                f"objective is {objective!r}. Choose one of {', '.join(Score._fields)}."
            )
        population = whole("population", population)
        iterations = MOST_TASKS_SCORED if iterations == inf else whole("iterations", iterations)
        if population < 2:
            raise PolicyError("population is below 2. Raise it.")
        self.objective, self.window = Score._fields.index(objective), seconds("window", window)
        self.population, self.iterations = population, iterations
        self.planned: dict[int, str] = {}

    def search(self, first: list[Genes], sizes: Sequence[int], key: Key, iterations: int) -> Genes:
        """Improve on the `first` candidates. A task's gene is below its entry in `sizes`."""
        raise NotImplementedError

    def schedule(self, pending: list[Task], workers: list[Worker]) -> Iterator[tuple[Task, Worker]]:
        """Plan the new tasks once their window is over. In rounds, each waits for its worker."""
        new = [t for t in pending if t.id not in self.planned]
        offered = {w.name: w for w in workers}
        if new and self.now < new[0].arrival + self.window:
            self.wake_at(new[0].arrival + self.window)
        elif new:
            self._plan(new, workers)
        for task in (task for task in pending if self.planned.get(task.id) in offered):
            yield task, offered[self.planned.pop(task.id)]

    def on_leave(self, worker: Worker) -> None:
        self.planned.clear()

    def _plan(self, pending: list[Task], workers: list[Worker]) -> None:
        fitting = [(task, [i for i, w in enumerate(workers) if w.fits(task)]) for task in pending]
        tasks, options = [t for t, own in fitting if own], [own for _, own in fitting if own]
        score, sizes = self.scorer(tasks, workers), list(map(len, options))

        def key(genes: Genes) -> tuple[float, ...]:
            found = score([own[gene] for own, gene in zip(options, genes)])
            return found[self.objective], found.makespan, found.response

        if len(tasks) <= 1:
            best = min(([gene] for size in sizes for gene in range(size)), key=key, default=[])
        else:
            drawn = [list(map(self.rng.randrange, sizes)) for _ in range(self.population - 1)]
            affordable = MOST_TASKS_SCORED // (self.population * len(tasks))
            first = [_greedy(tasks, options, workers), *drawn]
            best = self.search(first, sizes, key, min(self.iterations, 10 * len(tasks), affordable))
        for task, own, gene in zip(tasks, options, best):
            self.planned[task.id] = workers[own[gene]].name


class Genetic(Search):
    """Tournaments of two, uniform crossover, and one mutation a child. The best always survives."""

    def search(self, first: list[Genes], sizes: Sequence[int], key: Key, iterations: int) -> Genes:
        rng, rated = self.rng, [(key(genes), genes) for genes in first]
        for _ in range(iterations):
            children = [min(rated)]
            while len(children) < len(rated):
                mother, father = (min(rng.sample(rated, 2))[1] for _ in range(2))
                child = [a if rng.random() < 0.5 else b for a, b in zip(mother, father)]
                _mutate(child, sizes, rng.randrange)
                children.append((key(child), child))
            rated = children
        return min(rated)[1]


class ParticleSwarm(Search):
    """A swarm over discrete positions, with a mutation as each particle's inertia.

    At every step, each task's gene may be drawn to the particle's own best or to its ring's.
    """

    PULL = 0.35

    def search(self, first: list[Genes], sizes: Sequence[int], key: Key, iterations: int) -> Genes:
        rng, bests = self.rng, [(key(genes), genes) for genes in first]
        places = [list(genes) for genes in first]
        for _ in range(iterations):
            for index, place in enumerate(places):
                own = bests[index][1]
                leader = min(bests[(index + step) % len(bests)] for step in (-1, 0, 1))[1]
                for task in range(len(place)):
                    draw = rng.random()
                    if draw < 2 * self.PULL:
                        place[task] = (own if draw < self.PULL else leader)[task]
                _mutate(place, sizes, rng.randrange)
                bests[index] = min(bests[index], (key(place), list(place)))
        return min(bests)[1]


def _mutate(genes: Genes, sizes: Sequence[int], draw: Callable[[int], int]) -> None:
    """Move a task to any worker, or swap two tasks' workers."""
    one, other = draw(len(genes)), draw(len(genes))
    if draw(2) and sizes[one] == sizes[other]:
        genes[one], genes[other] = genes[other], genes[one]
    else:
        genes[one] = draw(sizes[one])


def _greedy(tasks: Sequence[Task], options: Sequence[Genes], workers: Sequence[Worker]) -> Genes:
    """Put the largest task first, where it would finish soonest."""
    busy, genes = [worker.expected_wait for worker in workers], [0] * len(tasks)
    for index in sorted(range(len(tasks)), key=lambda index: -tasks[index].flops):
        own, task = options[index], tasks[index]
        ends = [busy[position] + workers[position].runtime(task) for position in own]
        genes[index] = ends.index(min(ends))
        worker = workers[own[genes[index]]]
        busy[own[genes[index]]] += worker.runtime(task) / worker.cores
    return genes


POLICIES: dict[str, type[Policy]] = {"genetic": Genetic, "pso": ParticleSwarm}
