"""Sets up a new process as one side: its mode, and the Keras that `import keras` and `tf.keras` give."""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any, Sequence

from .._tensorflow.core import load, process_mode, release
from .._values import old_keras
from .._values.framework_types import Module
from .._values.side import BACKEND_WORDS, TENSORFLOW, Side
from ..errors import StackError
from .families import default_family

_TRUE = ("1", "true", "True")
_entered: list[Side] = []


def is_keras_chosen() -> bool:
    return any(side.keras for side in _entered)


def has_changed_sides() -> bool:
    """Whether a second side was entered. A process can be only the side that it entered first."""
    return len(_entered) > 1


def has_tf_keras() -> bool:
    return importlib.util.find_spec("tf_keras") is not None


def require_same_backend(who: str) -> None:
    """Keras reads its variable once. To go on in silence would prove nothing about the backend that was asked for."""
    wanted = os.environ.get("KERAS_BACKEND") or backend()
    if wanted != backend() and not any(side.keras in BACKEND_WORDS for side in _entered):
        raise StackError(
            f"{who} sets KERAS_BACKEND={wanted}, but this side has started Keras on {backend()}. Choose the backend "
            f"by a side word: {' or '.join(BACKEND_WORDS)}."
        )


def enter(side: Side) -> None:
    """Must run before TensorFlow is imported."""
    if side in _entered:
        return
    _entered.append(side)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if side.keras is not None:
        os.environ["TF_USE_LEGACY_KERAS"] = str(int(side.keras == "keras2" and has_tf_keras()))
    tf = load()
    set_mode(side.mode)
    if side.keras in old_keras.NAMES:
        if release(tf.__version__) >= (2,):
            raise StackError(f"{side.keras} needs TensorFlow 1, and this is {tf.__version__}. Add the side word run.")
        importlib.import_module("keras")
    elif os.environ.get("TF_USE_LEGACY_KERAS") in _TRUE and has_tf_keras():
        _alias_keras("tf_keras")
    elif release(tf.__version__) < (2, 6) and (
        release(tf.__version__) >= (2,) or not importlib.util.find_spec("keras")
    ):
        _alias_keras("tensorflow.keras")
    elif importlib.util.find_spec("keras"):
        importlib.import_module("keras")
    family = default_family()
    if side.keras is not None and (family is None or family.is_keras3 != side.keras.startswith("keras3")):
        raise StackError(_lack_of(side.keras))


def enter_backend(keras: str | None, backend: str) -> None:
    """Starts Keras 3 on JAX or PyTorch. `keras` is the side's word."""
    side = Side(keras=keras or "keras3")
    if side not in _entered:
        _entered.append(side)
    os.environ.update(KERAS_BACKEND=backend, TF_USE_LEGACY_KERAS="0")
    try:
        importlib.import_module("keras")
    except Exception as error:  # a broken install raises anything from TypeError to OSError
        raise StackError(
            f"Keras fails to import on {backend} ({error}). Reinstall both in a fresh environment."
        ) from error


def backend() -> str:
    """That of the Keras 3 in this process; TensorFlow if there is none."""
    settings = sys.modules.get("keras.src.backend.config")
    return settings.backend() if settings is not None and "keras.src.ops" in sys.modules else TENSORFLOW


def is_on_tensorflow() -> bool:
    return backend() == TENSORFLOW or os.environ.get("TF_USE_LEGACY_KERAS") in _TRUE


def require_tensorflow(what: str) -> None:
    if not is_on_tensorflow():
        raise StackError(
            f"{what} needs TensorFlow, and Keras runs on {backend()}. Set KERAS_BACKEND=tensorflow, or write that "
            "part anew with keras.ops."
        )


def enter_under_run(mode: str | None) -> None:
    """`run` has chosen the Keras and the mode of its era."""
    importlib.import_module("tensorflow")
    with contextlib.suppress(StackError):  # the old Keras is not to be had, which only a program that imports it minds
        importlib.import_module("keras")
    set_mode(mode)


def absent_keras() -> dict[str, str]:
    """For `keras2` or `keras3`, if no side can have it here: what it needs."""
    if release(load().__version__) < (2, 16):
        family = default_family()
        return {} if family is not None and family.is_keras3 else {"keras3": _lack_of("keras3")}
    return {} if has_tf_keras() else {"keras2": _lack_of("keras2")}


def _lack_of(keras: str) -> str:
    fix = "pip install tf-keras" if keras == "keras2" else "TensorFlow 2.16 or later"
    return f"There is no {keras} beside TensorFlow {load().__version__}. It needs: {fix}"


def set_mode(mode: str | None) -> None:
    if mode == "graph":
        load().compat.v1.disable_eager_execution()
    elif mode == "eager":
        load().compat.v1.enable_eager_execution()


def runnable_keras() -> Any:
    """This side's Keras, unless that is the standalone one and the mode is eager."""
    family = default_family()
    if family is None:
        raise StackError("No Keras is installed. Install one: pip install keras")
    return load().keras if family.is_standalone and process_mode() == "eager" else family.api


def _alias_keras(target: str) -> None:
    module = importlib.import_module(target)
    for name in [name for name in sys.modules if name.split(".")[0] == "keras"]:
        del sys.modules[name]
    sys.modules["keras"] = module
    sys.meta_path.insert(0, _KerasAlias(target))


class _KerasAlias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes `keras.layers` the very module that `tf_keras.layers` is, not a second import of it."""

    def __init__(self, target: str) -> None:
        self._target = target

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Module = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.startswith("keras.") and importlib.util.find_spec(self._target + name[len("keras") :]):
            return importlib.machinery.ModuleSpec(name, self)
        return None

    def exec_module(self, module: Module) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._target + module.__name__[len("keras") :])
