"""Reads off the call stack who is at work: the program, a layer, an optimizer or an initializer."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import tempfile
import threading
from types import FrameType
from typing import Any, Iterator

from .._values import patching
from .._values.cache import folder_of

_LIBRARIES = ("keras", "tf_keras", "keras_applications", "tensorflow", "tensorflow_core", "tensorboard", "legacy_grads")
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))
_NOT_THE_PROGRAM = (_OWN_FOLDER + os.sep, os.path.dirname(os.__file__) + os.sep, folder_of("") + os.sep, "<")
IN_BETWEEN = (__package__, patching.__name__, "legacy_grads.python2", "tensorflow.python.autograph")
_OPTIMIZERS = {"Optimizer", "OptimizerV2", "_BaseOptimizer", "BaseOptimizer"}


def is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def frames(start: FrameType | None = None) -> Iterator[FrameType]:
    """From the innermost outwards."""
    frame: FrameType | None = start or sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""


def self_of(frame: FrameType) -> Any:
    return frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None


def caller() -> FrameType:
    """The innermost frame that is neither ours nor AutoGraph's."""
    return next(each for each in frames() if not module_of(each).startswith(IN_BETWEEN))


def program_line() -> str:
    """As in "train.py:31". On one of TensorFlow's threads, that where the main thread waits."""
    # On the main thread that frame is this one. To hold it here would keep the whole stack's arrays alive.
    thread = threading.main_thread()
    main = None if thread is threading.current_thread() else sys._current_frames().get(thread.ident or 0)
    for frame in itertools.chain(frames(), frames(main)):
        path = frame.f_code.co_filename
        if is_the_programs(path):
            return line_at(path, frame.f_lineno)
    return ""


def program_place() -> tuple[str, int]:
    """The path and the number of that line, on this thread."""
    return next(
        ((each.f_code.co_filename, each.f_lineno) for each in frames() if is_the_programs(each.f_code.co_filename)),
        ("", 0),
    )


def line_at(path: str, number: int) -> str:
    shown = os.path.relpath(path)
    return f"{path if shown.startswith(os.pardir) else shown}:{number}"


@functools.lru_cache(maxsize=None)
def is_the_programs(path: str) -> bool:
    return not (is_autographs(path) or path.startswith(_NOT_THE_PROGRAM) or "-packages" + os.sep in path)


def is_autographs(path: str) -> bool:
    folder, name = os.path.split(path)
    return folder == tempfile.gettempdir() and name.startswith(("__autograph", "tmp"))


@functools.lru_cache(maxsize=None)
def library_bases(cls: type) -> frozenset[str]:
    """The names of the classes of TensorFlow and Keras that it derives from."""
    return frozenset(base.__name__ for base in cls.__mro__ if is_library(base.__module__ or ""))


def bases_of(value: Any) -> frozenset[str]:
    cls: Any = type(value)
    return library_bases(cls)


def running_model() -> Any:
    """The innermost Keras model on the call stack."""
    return next((each for each in map(self_of, frames()) if "Model" in bases_of(each)), None)


def is_called_by_a_model() -> bool:
    """Whether a method of a stock Keras model is at work, and not code of the program's that it has called."""
    for frame in frames():
        if is_the_programs(frame.f_code.co_filename):
            return False
        is_passing_on = frame.f_code.co_name == "__call__" or module_of(frame).startswith(IN_BETWEEN)
        if not is_passing_on and "Model" in bases_of(self_of(frame)):
            return True
    return False


def is_optimizer(value: Any) -> bool:
    return not _OPTIMIZERS.isdisjoint(bases_of(value))


def is_optimizer_class(cls: type) -> bool:
    return not _OPTIMIZERS.isdisjoint(library_bases(cls))


def is_initializing() -> bool:
    """Whether a variable's first value is being made."""
    return any(
        is_library(module_of(frame))
        and (
            frame.f_code.co_name in ("add_weight", "_init_from_args", "_initialize_with_initializer")
            or "initializers" in module_of(frame)
            or "init_ops" in module_of(frame)
        )
        for frame in frames()
    )
