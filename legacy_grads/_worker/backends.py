"""Chooses the backend that a side's Keras runs on, before Keras is imported."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import pathlib

from .._values.side import BACKEND_WORDS, BACKENDS, TENSORFLOW
from ..errors import StackError
from .environments import installed

_WORDS = " or ".join(BACKEND_WORDS)


def chosen(keras: str | None, stack: str | None, mode: str | None) -> str:
    """That of the side's word for Keras; else the user's own choice. Any Keras before 3 runs on TensorFlow."""
    if keras in BACKEND_WORDS:
        return _available(BACKEND_WORDS[keras], f"The side asks for {keras}")
    is_legacy = keras is None and os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
    if keras not in (None, "keras3") or is_legacy or (installed("keras") < (3,) and installed(TENSORFLOW)):
        require_known_variable()
        return TENSORFLOW
    backend, source = os.environ.get("KERAS_BACKEND"), "KERAS_BACKEND"
    if not backend:
        backend, source = _in_settings() or TENSORFLOW, "keras.json"
        if backend == TENSORFLOW and stack in BACKENDS:  # Keras itself writes that there, when it is first imported
            backend = stack
    if backend == TENSORFLOW:
        others = [word for word, name in BACKEND_WORDS.items() if installed(name) and installed("keras")]
        if others and not importlib.util.find_spec(TENSORFLOW):
            raise StackError(
                f"Keras is set to run on TensorFlow, which is not installed. Add the side word {' or '.join(others)}."
            )
        return backend
    if backend not in BACKENDS:
        raise StackError(f"{source} chooses {backend}, which legacy-grads cannot follow. Add the side word {_WORDS}.")
    if mode == "graph":
        raise StackError(
            f"{source} chooses {backend}, which has no graph mode. Name another side, or add keras3-tensorflow."
        )
    return _available(backend, f"{source} chooses {backend}")


def require_known_variable() -> None:
    """Standalone Keras had other backends, of which a run on TensorFlow would prove nothing."""
    backend = os.environ.get("KERAS_BACKEND") or TENSORFLOW
    if backend not in BACKENDS:
        raise StackError(
            f"KERAS_BACKEND={backend} is set, but legacy-grads runs this Keras on TensorFlow alone, and proves "
            f"nothing about {backend}. Take that setting out to run the model on TensorFlow."
        )


def _available(backend: str, reason: str) -> str:
    lacking = [name for name, least in ((backend, (0,)), ("keras", (3,))) if installed(name) < least]
    if lacking and backend != TENSORFLOW:
        raise StackError(
            f"{reason}, which needs {backend} and Keras 3 in this Python: pip install --upgrade {' '.join(lacking)}. "
            f"Or build a side that has them, with `legacy-grads stack create {backend}`; or add keras3-tensorflow."
        )
    return backend


def _in_settings() -> str | None:
    folder = os.environ.get("KERAS_HOME") or os.path.expanduser("~/.keras")
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(pathlib.Path(folder, "keras.json").read_bytes())["backend"])
    return None
