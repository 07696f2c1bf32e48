"""The worker's main loop."""

from __future__ import annotations

import os
import queue
import threading
import traceback
import warnings
from typing import IO, Any

from .._engine.results import gist
from ..errors import Error, GradientWarning
from . import protocol
from .service import Service


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the model prints or reads, from C too, stays off the protocol's two pipes.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    warnings.simplefilter("ignore", GradientWarning)  # results carry them as notes
    waiting: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    service = Service()
    while True:
        name, arguments = waiting.get()
        try:
            protocol.send(replies, {"result": getattr(service, name)(**arguments)})
        except Exception as error:
            traceback.print_exc()
            kind = type(error).__name__
            known = isinstance(error, Error)
            message = str(error) if known else f"The worker failed with {kind}: {gist(error)} --verbose shows its log."
            protocol.send(replies, {"error": kind if known else "WorkerError", "message": message})


def _listen(requests: IO[bytes], waiting: queue.Queue[Any]) -> None:
    """Ends the process when the caller closes the pipe or dies, even in the middle of a request."""
    try:
        while True:
            waiting.put(protocol.receive(requests))
    finally:
        os._exit(0)
