"""A scheduler's catalogue of where its workflows' files are, or are on their way to."""

from __future__ import annotations

from collections import defaultdict
from itertools import count
from math import isnan
from typing import Callable, Iterator

from watsapi.core.contracts.task import Attempt, File, Task
from watsapi.core.contracts.worker import Worker
from watsapi.core.staging import Move, Output, Staged
from watsapi.core.surroundings import Map


class Replica:
    """One copy of a file. It comes from a `source`, or from the attempt that is its `writer`."""

    __slots__ = ("is_written", "key", "node", "onward", "readers", "source", "writer")

    def __init__(self, key: str, node: str, source: str, writer: Attempt | None = None) -> None:
        self.key, self.node, self.source, self.writer = key, node, source, writer
        self.is_written = False
        self.readers: list[Attempt] = []
        self.onward: list[Replica] = []

    @property
    def is_there(self) -> bool:
        return self.is_written or any(not isnan(reader.delivered) for reader in self.readers)


class Catalogue:
    """The copies of each file of the workflows that are under way, by node.

    With `direct`, files stay where they are written. Otherwise they return to the origin. `abort`
    gets each attempt that waits for a copy which will never come. The nodes in `away` work offline:
    they keep their copies, but none of those can be fetched.
    """

    def __init__(
        self, map: Map, node: str, scheduler: int, abort: Callable[[Attempt], None], *, direct: bool
    ) -> None:
        self._map, self._node, self._abort, self.direct = map, node, abort, direct
        self._keys = (f"{scheduler}/{number}" for number in count())
        # By a workflow's first task, then by the file's number, then by node.
        self._workflows: dict[int, dict[int, dict[str, Replica]]]
        self._workflows = defaultdict(lambda: defaultdict(dict))
        self.away: set[str] = set()
        self._turns: dict[int, dict[str, str]] = {}

    def stage(self, attempt: Attempt, node: str, now: float, *, is_planned: bool) -> None:
        """Say how an attempt's files get to a node, and where its outputs go."""
        task, moves, turn = attempt.task, [], ""
        inputs: list[str] = []
        follows: list[str] = []
        for file in task.step.inputs:
            if file.is_signal and not is_planned:
                continue
            copies = self._copies(task, file)
            if node not in copies:
                source = self._source(copies, node, now) if file.writer >= 0 else None
                key, sender = (source.key, source.node) if source else ("", attempt.origin)
                copies[node] = Replica(next(self._keys), node, sender)
                moves.append(Move(sender, key, node, copies[node].key, file.size))
                if source:
                    source.onward.append(copies[node])
            copies[node].readers.append(attempt)
            (follows if file.is_signal else inputs).append(copies[node].key)
        if is_planned:
            turns, turn = self._turns.setdefault(task.first, {}), next(self._keys)
            follows.append(turns.get(node, ""))
            turns[node] = turn
        outputs = [self._expect(attempt, file, node) for file in task.step.outputs]
        attempt.staged = Staged(moves, inputs, follows, turn, outputs)
        attempt.input_bytes = sum(move.size for move in moves if move.source != node)
        attempt.output_bytes = self.returned_bytes(task)

    def returned_bytes(self, task: Task) -> int:
        return sum([file.size for file in task.step.outputs if file.is_final or not self.direct])

    def inbound(self, task: Task, node: str, now: float) -> float:
        """Estimate the seconds until a node has a task's inputs, on an idle network."""
        sizes = {task.origin or self._node: 0}
        for file in task.step.inputs:
            copies = self._copies(task, file)
            if not (file.is_signal or node in copies):
                source = self._source(copies, node, now) if file.writer >= 0 else None
                sender = source.node if source else task.origin or self._node
                sizes[sender] = sizes.get(sender, 0) + file.size
        return max([self._map.way(one, node, now).seconds(size) for one, size in sizes.items()])

    def supplied(self, task: Task, workers: list[Worker], now: float) -> list[Worker]:
        """Return those of some workers that a task's inputs can get to."""
        if not (self._map.down or self.away):
            return workers
        files = [
            self._copies(task, f) for f in task.step.inputs if f.writer >= 0 and not f.is_signal
        ]

        def is_supplied(node: str) -> bool:
            sources = (self._source(copies, node, now) for copies in files)
            return not any(source and self._is_cut(source.node, node, now) for source in sources)

        return [worker for worker in workers if is_supplied(worker.name)]

    def missing(self, task: Task) -> list[File]:
        """Return the inputs that no node has, and none is to write."""
        return [
            file
            for file in task.step.inputs
            if file.writer >= 0
            and not any(c.writer or c.is_there for c in self._copies(task, file).values())
        ]

    def settle(self, attempt: Attempt, *, has_written: bool) -> None:
        for file in attempt.task.step.outputs:
            copies = self._copies(attempt.task, file)
            for copy in [copy for copy in copies.values() if copy.writer is attempt]:
                copy.is_written = has_written
                if not has_written:
                    self._drop(copies, copy)

    def adopt(self, attempt: Attempt, node: str) -> None:
        """List the outputs of an attempt on a node, where those of a rival stood in their place."""
        assert attempt.staged
        for file, output in zip(attempt.task.step.outputs, attempt.staged.outputs):
            self._list(attempt, file, output.key, attempt.origin if output.returns else node)

    def lose(self, node: str) -> None:
        for copies in self._all():
            if node in copies:
                self._drop(copies, copies[node])

    def cut(self, now: float) -> None:
        """Give up the copies that are on their way, if that is cut or either end is away."""
        for copies in self._all():
            for copy in list(copies.values()):
                if self._is_cut(copy.source, copy.node, now) and not copy.is_there:
                    self._drop(copies, copy)

    def forget(self, first: int) -> None:
        self._workflows.pop(first, None)
        self._turns.pop(first, None)

    def _copies(self, task: Task, file: File) -> dict[str, Replica]:
        return self._workflows[task.id - task.step.position][file.number]

    def _is_cut(self, source: str, target: str, now: float) -> bool:
        if not (self.away or self._map.down):
            return False
        is_away = source != target and not self.away.isdisjoint((source, target))
        return is_away or self._map.is_cut(source, target, now)

    def _all(self) -> Iterator[dict[str, Replica]]:
        return (copies for files in self._workflows.values() for copies in files.values())

    def _source(self, copies: dict[str, Replica], node: str, now: float) -> Replica | None:
        found = None
        for copy in copies.values():
            if copy.writer or copy.is_there:
                found = copy
                if not self._is_cut(copy.node, node, now):
                    break
        return found

    def _expect(self, attempt: Attempt, file: File, node: str) -> Output:
        key, returns = next(self._keys), file.is_final or not self.direct
        self._list(attempt, file, key, attempt.origin if returns else node)
        return Output(key, -1 if file.is_signal else file.size, returns)

    def _list(self, attempt: Attempt, file: File, key: str, holder: str) -> None:
        copies = self._copies(attempt.task, file)
        if not (file.is_final or holder in copies):
            copies[holder] = Replica(key, holder, holder, attempt)

    def _drop(self, copies: dict[str, Replica], copy: Replica) -> None:
        if copies.get(copy.node) is copy:
            del copies[copy.node]
            for reader in copy.readers:
                if isnan(reader.delivered):
                    self._abort(reader)
            for onward in copy.onward:
                if not onward.is_there:
                    self._drop(copies, onward)
