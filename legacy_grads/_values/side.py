"""One side of a comparison, written as comma-separated words."""

from __future__ import annotations

import os
import shlex
import shutil
from typing import Any, NamedTuple

from ..errors import RequestError
from . import old_keras
from .names import nearest
from .stacks import EVERY_STACK

DEFAULT_TIMEOUT = 3600.0  # seconds for any one answer of a side
MODES = ("eager", "graph")
KERAS_WORDS = ("keras2", "keras3")
TENSORFLOW = "tensorflow"
BACKENDS = ("jax", "torch", TENSORFLOW)  # of Keras 3
BACKEND_WORDS = {f"keras3-{backend}": backend for backend in BACKENDS}
RUN = "run"
_GROUPS = (MODES, (*KERAS_WORDS, *BACKEND_WORDS, *old_keras.NAMES), tuple(EVERY_STACK), (RUN,))


class Side(NamedTuple):
    mode: str | None = None  # None leaves it to the stack
    keras: str | None = None
    stack: str | None = None
    python: str | None = None
    command: tuple[str, ...] = ()  # ends in a Python, which may be on another machine
    is_under_run: bool = False

    @classmethod
    def parse(cls, text: Any, command: Any = None) -> Side:
        if isinstance(text, (list, tuple)) and command is None:
            return cls.parse("", text)
        if not isinstance(text, (str, os.PathLike)):
            raise RequestError(f'A side is written like "tf1.15" or "eager,keras3", but got a {type(text).__name__}.')
        text = os.fspath(text)
        words = [word for word in text.split(",") if word.strip()]
        chosen = [list(dict.fromkeys(word.strip() for word in words if word.strip() in group)) for group in _GROUPS]
        for group in chosen:
            if len(group) > 1:
                raise RequestError(f"The side {text!r} asks for both {' and '.join(group)}. Keep one.")
        # A path or a command may hold commas of its own.
        rest = ",".join(word for word in words if not any(word.strip() in group for group in _GROUPS)).strip()
        mode, keras, stack, run = (group[0] if group else None for group in chosen)
        if BACKEND_WORDS.get(keras or "", TENSORFLOW) != TENSORFLOW and (run or mode == "graph"):
            raise RequestError(f"The side {text!r} asks for {keras}, but {run or mode} needs TensorFlow. Keep one.")
        python, prefix = _python_or_command(rest, text) if rest else (None, ())
        if sum(map(bool, (stack, rest, command is not None))) > 1:
            raise RequestError(
                f"The side {text!r} is given more than one of a stack, a Python and a command. Keep one."
            )
        return cls(mode, keras, stack, python, prefix if command is None else _words_of(command), bool(run))

    def __str__(self) -> str:
        place = self.stack or self.python or " ".join(self.command)
        return ",".join(filter(None, (place, self.mode, self.keras, RUN if self.is_under_run else None))) or "default"


def python_in(folder: str) -> str:
    """The interpreter of a virtual or conda environment."""
    if os.name != "nt":
        return os.path.join(folder, "bin", "python")
    beside = os.path.join(folder, "python.exe")
    return beside if os.path.exists(beside) else os.path.join(folder, "Scripts", "python.exe")


def _python_or_command(word: str, text: str) -> tuple[str | None, tuple[str, ...]]:
    path = os.path.expanduser(word)
    path = python_in(path) if os.path.isdir(path) else path
    if os.path.isfile(path):
        return os.path.abspath(path), ()
    if len(word.split()) > 1:
        return None, _words_of(word)
    if word.startswith("python") and shutil.which(word):
        return shutil.which(word), ()
    if os.sep in word:
        raise RequestError(f"The side {text!r} names no Python: there is no file {path!r}. Check the path.")
    raise RequestError(
        f"The side {text!r} has the unknown word {word!r}.{nearest(word, sum(_GROUPS, ()))} "
        "A side is written like tf1.15, eager,keras3 or /opt/old/bin/python,graph."
    )


def _words_of(command: Any) -> tuple[str, ...]:
    try:
        words = tuple(map(os.fspath, shlex.split(command) if isinstance(command, str) else command))
    except (TypeError, ValueError):
        words = ()
    if not words:
        raise RequestError(f'The command {command!r} is not understood. Write it like ["ssh", "host", "python"].')
    return words
