"""The worker's main loop."""

from __future__ import annotations

import functools
import importlib
import os
import queue
import sys
import threading
import traceback
import warnings
from typing import IO, Any, Mapping, Sequence

from .._engine import progress
from .._tensorflow.messages import gist
from ..errors import Error, GradientWarning
from . import protocol
from .service import Service


def serve(requests: IO[bytes], replies: IO[bytes], folder: str) -> None:
    """`folder` is where files that the caller sends may go."""
    replies.write(protocol.GREETING)
    replies.flush()
    waiting: queue.Queue[Any] = queue.Queue()
    progress.make_bar = lambda: _CallersBar(replies)
    module, name = protocol.receive(requests)
    service = getattr(importlib.import_module(module), name)(folder, _CallersBatches(waiting, replies))
    # Only now can a request be decoded that holds one of the service's own records.
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    service.hand_back = functools.partial(_hand_back, service, waiting, replies)
    while True:
        protocol.write(replies, _answer(service, *waiting.get()))


def _hand_back(service: Service, waiting: queue.Queue[Any], replies: IO[bytes], result: Any) -> Any:
    protocol.send(replies, {"result": result})
    while True:
        name, args, kwargs = waiting.get()
        if name == protocol.RESUME:
            return args[0]
        protocol.write(replies, _answer(service, name, args, kwargs))


def _answer(service: Service, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> protocol.Packet:
    ours: list[str] = []
    show = warnings.showwarning

    def collect(message: Any, category: Any, *place: Any) -> None:
        ours.append(str(message)) if issubclass(category, GradientWarning) else show(message, category, *place)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", GradientWarning)
            warnings.showwarning = collect  # type: ignore[assignment]
            return protocol.pack({"result": service.answer(name, args, kwargs), "warnings": ours})
    except _Abandoned:
        return protocol.pack({"result": None})
    except Exception as error:
        traceback.print_exc()
        kind = type(error).__name__
        if isinstance(error, Error):
            return protocol.pack({"error": kind, "message": str(error)})
        message = f"The worker failed with {kind}: {gist(error)} --verbose shows its log."
        return protocol.pack({"error": "WorkerError", "message": message})


def _listen(requests: IO[bytes], waiting: queue.Queue[Any]) -> None:
    """Ends the process when the caller closes the pipe or dies, even in the middle of a request."""
    try:
        while True:
            waiting.put(protocol.receive(requests))
    except EOFError:
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


class _CallersBar(progress.ProgressBar):
    def __init__(self, replies: IO[bytes]) -> None:
        super().__init__()
        self._replies = replies

    def show(self, done: float, total: float | None, unit: str) -> None:
        protocol.send(self._replies, {"progress": (done, total, unit)})


class _Abandoned(BaseException):
    """The caller's data failed, and the caller has that error."""


class _CallersBatches:
    """Data that stays with the caller, who hands over one batch at a time."""

    def __init__(self, waiting: queue.Queue[Any], replies: IO[bytes]) -> None:
        self._waiting = waiting
        self._replies = replies

    def __iter__(self) -> _CallersBatches:
        return self

    def __len__(self) -> int:
        return sys.maxsize  # the caller has already refused endless data

    def __next__(self) -> Any:
        protocol.send(self._replies, {"wants": "batch"})
        name, args, _ = self._waiting.get()
        if name != protocol.BATCH:
            raise _Abandoned
        if args[0] is None:
            raise StopIteration
        return args[0]
