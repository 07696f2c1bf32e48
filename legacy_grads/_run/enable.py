"""The public switch."""

from __future__ import annotations

import importlib.util
import os
import sys

from .._changes.versions import Version
from ..errors import StackError
from .eras import era_called, name_of

_enabled: list[Version] = []


def enable_legacy(era: str = "tf1.15") -> None:
    """Makes `import tensorflow` and `import keras` give the names and the numbers of an old stack.

    Call it before either is imported. It holds for the rest of the process, and for its `multiprocessing` children.
    """
    wanted = era_called(era)
    if _enabled == [wanted]:
        return
    if _enabled:
        raise StackError(f"This process already runs as {name_of(_enabled[0])}. Start another one for {era}.")
    imported = [name for name in ("tensorflow", "keras", "tf_keras") if name in sys.modules]
    if imported:
        raise StackError(
            f"{imported[0]} is already imported, so its names can no longer change. Call lg.enable_legacy() before "
            "that import. In a notebook, restart the kernel first."
        )
    choose_keras2()
    install(wanted)


def choose_keras2() -> None:
    """TensorFlow picks its Keras while it is imported."""
    if importlib.util.find_spec("tensorflow") is None:
        raise StackError("TensorFlow is not installed. Install it with: pip install tensorflow tf-keras")
    has_tf_keras = importlib.util.find_spec("tf_keras") is not None
    if not has_tf_keras and _has_keras3():
        raise StackError(
            "Old scripts need Keras 2, and only Keras 3 is installed. Install it beside that: pip install tf-keras"
        )
    os.environ["TF_USE_LEGACY_KERAS"] = str(int(has_tf_keras))


def _has_keras3() -> bool:
    spec = importlib.util.find_spec("keras")
    folders = spec.submodule_search_locations if spec else None
    return any(os.path.isdir(os.path.join(folder, "src", "ops")) for folder in folders or ())


def install(era: Version) -> None:
    from . import children, dropped_aliases, importer, ragged_arrays

    _enabled.append(era)
    dropped_aliases.restore()
    ragged_arrays.restore()
    children.pass_on(enable_legacy, name_of(era))
    importer.install(era)
