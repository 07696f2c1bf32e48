"""Keeps the workers of a comparison for the next one, since starting TensorFlow takes longer than a small model."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator, TypeVar

from .._values.side import Side
from .._watch.tensorflow.probes.service import ParityService
from .._worker.client import Worker
from ..errors import Error

Result = TypeVar("Result")


class Pool(contextlib.AbstractContextManager):  # type: ignore[type-arg]
    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._reused: list[Worker] = []

    @contextlib.contextmanager
    def worker(self, side: Side, *, verbose: bool, timeout: float | None) -> Iterator[Worker]:
        worker = self._take(side) or Worker(side, service=ParityService, verbose=verbose, timeout=timeout)
        try:
            yield worker
        finally:
            self._idle.append(worker)

    def _take(self, side: Side) -> Worker | None:
        for worker in [each for each in self._idle if each.side == side]:
            self._idle.remove(worker)
            if _is_reusable(worker):
                self._reused.append(worker)
                return worker
            worker.close()
        return None

    def run(self, compare: Callable[[], Result], *, runs_code: bool) -> Result:
        """If an earlier model may be why `compare` fails, it gets new workers and a second try."""
        self._reused.clear()
        try:
            return compare()
        except Error:
            if not self._reused or (not runs_code and all(map(_is_reusable, self._reused))):
                raise
        self._close()
        return compare()

    def _close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __exit__(self, *exception: object) -> None:
        self._close()


def _is_reusable(worker: Worker) -> bool:
    try:
        worker.drop_answer()
        return worker.ask(ParityService.is_reusable)
    except Error:
        return False
