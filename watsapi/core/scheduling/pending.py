"""Tasks that wait for a worker, in the two ways that a policy may be asked about them."""

from __future__ import annotations

from itertools import count
from typing import Callable, Collection, Iterable, Iterator, Tuple, Union

from watsapi.core.contracts.acting import Split
from watsapi.core.contracts.decider import PolicyError
from watsapi.core.contracts.policy import Answer, Policy, PriorityPolicy
from watsapi.core.contracts.task import Task
from watsapi.core.contracts.worker import Ledger, Viewpoint, Worker
from watsapi.core.scheduling.backlog import Backlog, NeedsBacklog

Choice = Union[Worker, Split, Answer]
Pick = Tuple[Task, Choice]
_HOLD_ALL = Answer.HOLD_ALL


class Offer:
    """The `workers` that are on offer to a policy now.

    If not every task can go to all of them, `narrow` returns those for one task. With `has_more`, a
    task may have a worker besides them, which is its own origin. With `all_refuse`, every worker
    refuses what does not fit, so no task waits for resources. `log` is called with each answer.
    """

    def __init__(self, viewpoint: Viewpoint) -> None:
        self.viewpoint = viewpoint
        self.workers: dict[Worker, Ledger] = {}
        self.narrow: Callable[[Task, list[Worker]], list[Worker]] | None = None
        self.log: Callable[[Task, Iterable[Worker], Choice | None], None] | None = None
        self.has_more = self.all_refuse = False


class OneByOne:
    """Offers tasks to `Policy.choose` in passes: oldest first, or by the policy's priority.

    `worth_asking` is false from the end of a pass until something changes.
    """

    def __init__(self, policy: Policy, offer: Offer) -> None:
        self.worth_asking = False
        self._choose, self._offer = policy.choose, offer
        self._ranks = policy if isinstance(policy, PriorityPolicy) else None
        self._backlog, self._order = Backlog(), count()
        self._count = 0
        self._rewinds = self._ask_again = False

    def __iter__(self) -> Iterator[Task]:
        return (task for _, _, task in self._backlog)

    def __len__(self) -> int:
        return self._count

    def add(self, task: Task) -> None:
        """Take a task in for the next pass. Either all of a run's tasks have needs, or none."""
        offer = self._offer
        if (
            task.needs
            and type(self._backlog) is Backlog
            and not (offer.has_more or offer.all_refuse)
        ):
            self._backlog = NeedsBacklog()
        priority = self._ranks.priority(task) if self._ranks else 0.0
        self._backlog.passed.append((priority, next(self._order), task))
        self._count += 1

    def remove(self, ids: Collection[int]) -> None:
        kept = [e for e in self._backlog if e[2].id not in ids]
        self._backlog = type(self._backlog)()
        self._backlog.passed, self._count = kept, len(kept)
        self.reconsider(at_once=True)

    def reconsider(self, at_once: bool) -> None:
        """Start another pass. One by priority is first followed to its end, unless `at_once`."""
        if at_once or not self._ranks or not self.worth_asking:
            self._rewinds = True
        else:
            self._ask_again = True
        self.worth_asking = self._count > 0

    def pick(self) -> Pick | None:
        offer, ranks = self._offer, self._ranks
        while self.worth_asking:
            if self._rewinds:
                self._rewinds = self._ask_again = False
                self._backlog.rewind()
            able = ranks.usable(offer.workers) if ranks else [*offer.workers]
            entry = self._backlog.take(able) if able or offer.has_more else None
            if entry is not None:
                answer = self._ask(entry[2], able)
                if answer is not None and answer is not _HOLD_ALL:
                    self._count -= 1
                    self.worth_asking = self._count > 0 if ranks else self._backlog.has_more
                    return entry[2], answer
                self._backlog.passed.append(entry)
                if answer is None:
                    continue
            self.worth_asking = self._rewinds = self._ask_again
        return None

    def _ask(self, task: Task, able: list[Worker]) -> Choice | None:
        offer = self._offer
        if offer.narrow:
            able = offer.narrow(task, able)
            able = self._ranks.usable(able) if self._ranks else able
        if task.cores > 1 or (task.needs and not offer.all_refuse):
            able = [worker for worker in able if _admits(worker, task)]
        if not able:
            return None
        is_plain = not (task.needs or offer.narrow) and task.cores == 1
        offer.viewpoint.task = task
        answer = self._choose(task, able if is_plain else able[:])  # It may change the list.
        if offer.log:
            offer.log(task, able, answer)
        offer.viewpoint.task = None
        if isinstance(answer, Worker) and answer in (offer.workers if is_plain else able):
            return answer
        if answer is None or isinstance(answer, Answer):
            offer.viewpoint.promised.clear()
            return answer
        if isinstance(answer, Split) and all(
            worker in (offer.workers if is_plain else able) for worker in answer.shares
        ):
            return answer
        raise PolicyError(
            f"choose() returned {answer!r:.80} for task {task.id}. "
            "Return one of the workers it was given, or None to hold the task."
        )


class Planned:
    """Offers all waiting tasks to `Policy.schedule`, and follows its plan pair by pair.

    Where workers differ from origin to origin, each origin's tasks get a call of their own.
    """

    def __init__(self, policy: Policy, offer: Offer) -> None:
        self._schedule, self._offer = policy.schedule, offer
        self._tasks: dict[int, Task] = {}
        self._plan: Iterator[Pick] | None = None
        self._ask_again = False

    def __iter__(self) -> Iterator[Task]:
        return iter(self._tasks.values())

    def __len__(self) -> int:
        return len(self._tasks)

    def add(self, task: Task) -> None:
        self._tasks[task.id] = task

    def remove(self, ids: Collection[int]) -> None:
        self._tasks = {key: task for key, task in self._tasks.items() if key not in ids}
        self.reconsider(at_once=True)

    @property
    def worth_asking(self) -> bool:
        return bool(self._tasks) and (self._ask_again or self._plan is not None)

    def reconsider(self, at_once: bool) -> None:
        """Ask for a new plan, either now or when the current one has been followed to its end."""
        self._ask_again = True
        if at_once:
            self._plan = None

    def pick(self) -> Pick | None:
        viewpoint = self._offer.viewpoint
        viewpoint.batch = self._tasks
        pair = self._next_pair()
        viewpoint.batch = ()
        return pair

    def _next_pair(self) -> Pick | None:
        while self.worth_asking:
            if self._plan is None:
                self._ask_again, self._plan = False, self._new_plan()
                self._offer.viewpoint.promised.clear()
            for task, answer in self._plan:
                if all(_admits(worker, task) for worker in _workers_of(answer)):
                    return self._tasks.pop(task.id), answer
            self._plan = None
        return None

    def _new_plan(self) -> Iterator[Pick]:
        offer, tasks = self._offer, list(self._tasks.values())
        if not offer.narrow:
            yield from self._follow(tasks, offer.workers)
            return
        by_origin: dict[tuple[str, str], list[Task]] = {}
        for task in tasks:
            by_origin.setdefault((task.origin, task.application), []).append(task)
        groups: dict[tuple[Worker, ...], list[Task]] = {}
        for own in by_origin.values():
            groups.setdefault(tuple(offer.narrow(own[0], list(offer.workers))), []).extend(own)
        for workers, own in groups.items():
            if workers:
                offer.narrow(own[0], [])  # This makes the views look from these tasks' origin.
                yield from self._follow(sorted(own), workers)

    def _follow(self, tasks: list[Task], workers: Collection[Worker]) -> Iterator[Pick]:
        plan = self._schedule(tasks, list(workers))
        if not isinstance(plan, Iterable):
            raise PolicyError(f"schedule() returned {plan!r:.80}. Yield (task, worker) pairs.")
        for pair in plan:
            task, answer = (
                pair if isinstance(pair, (tuple, list)) and len(pair) == 2 else (None, None)
            )
            is_choice = answer is Answer.REJECT or isinstance(answer, (Worker, Split))
            is_offered = is_choice and all(worker in workers for worker in _workers_of(answer))
            if not (type(task) is Task and task.id in self._tasks and answer and is_offered):
                raise PolicyError(
                    f"schedule() yielded {pair!r:.200}. "
                    "Yield (task, worker) pairs from those it was given, and each task once."
                )
            if self._offer.log:
                self._offer.log(task, workers, answer)
            yield task, answer


def _workers_of(answer: object) -> Iterable[Worker]:
    if isinstance(answer, Split):
        return answer.shares
    return [answer] if isinstance(answer, Worker) else []


def _admits(worker: Worker, task: Task) -> bool:
    return task.cores <= worker.cores if worker._spec.refuses else worker.fits(task)
