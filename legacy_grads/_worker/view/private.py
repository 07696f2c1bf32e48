"""The worker's end of a view of its own. The supervisor, which sees the real files, answers its questions."""

from __future__ import annotations

import functools
import json
import os
import socket
import sys
import threading
from typing import Any, Callable

from ..._values.patching import AfterImport, wrap
from . import VARIABLE, View
from .mirror import Mirror

CHANGED_FILES, DOWNLOAD_STARTS, DOWNLOAD_ENDS = "changed files", "download starts", "download ends"
_WITH_GET_FILE = (
    "keras.utils.data_utils",
    "keras.src.utils.data_utils",
    "keras.src.utils.file_utils",
    "tf_keras.src.utils.data_utils",
    "tensorflow.python.keras.utils.data_utils",
)
_LARGE_BYTES = 2**28


class PrivateView(View):
    def __init__(self, supervisor: socket.socket, mirror: Mirror | None) -> None:
        self._supervisor = supervisor.makefile("rw")
        self._mirror = mirror
        self._lock = threading.Lock()
        self._process = os.getpid()
        for module in _WITH_GET_FILE:
            sys.meta_path.insert(0, AfterImport(module, functools.partial(self._watch_downloads, module)))
        sys.meta_path.insert(0, AfterImport("h5py", lambda: wrap(sys.modules["h5py"].File, "__init__", _open_hdf5)))

    def inside(self, word: str) -> str:
        return word if self._mirror is None else self._mirror.inside(word)

    def with_real_paths(self, message: str) -> str:
        if self._mirror is not None:
            return message.replace(self._mirror.root, "")
        if "Value too large for defined data type" in message:
            return f"{message}\nAn overlay cannot copy a file of another owner or group. Set {VARIABLE}=copy."
        return message

    def changed_files(self) -> list[str]:
        return self._ask(CHANGED_FILES)

    def _ask(self, *question: str) -> Any:
        if os.getpid() != self._process:  # a forked child would take the worker's answers
            return []
        with self._lock:
            print(json.dumps(question), file=self._supervisor, flush=True)
            return json.loads(self._supervisor.readline())

    def _watch_downloads(self, module: str) -> None:
        wrap(sys.modules[module], "get_file", self._get_file)

    def _get_file(self, original: Callable[..., str], *args: Any, **kwargs: Any) -> str:
        self._ask(DOWNLOAD_STARTS)
        path = original(*args, **kwargs)
        self._ask(DOWNLOAD_ENDS, self.with_real_paths(str(kwargs.get("origin", args[1] if args[1:] else ""))))
        return path


def _open_hdf5(
    original: Callable[..., None], file: Any, name: Any, mode: Any = None, *args: Any, **kwargs: Any
) -> None:
    """With no mode, h5py 2 opens a file for writing too, for which the view would copy all of it."""
    if mode is None and isinstance(name, (str, os.PathLike)) and os.path.isfile(name):
        mode = "r" if os.path.getsize(name) > _LARGE_BYTES else None
    original(file, name, *([] if mode is None and not args else [mode]), *args, **kwargs)
