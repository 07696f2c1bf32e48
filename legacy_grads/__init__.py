"""One gradient call for every TensorFlow from 1.15 to today, and proof that two of them agree.

Examples:
    Each example on this page starts from these lines, on Keras 3, in the folder of a checkout. The model computes
    `1 + 2 = 3` where the label is 1, so its loss is 4.

    >>> import os
    >>> import numpy as np
    >>> import tensorflow as tf
    >>> import keras
    >>> import legacy_grads as lg
    >>> from legacy_grads import backend as K, pinned
    >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, name="dense", kernel_initializer="ones")])
    >>> model.compile("sgd", "mse")
    >>> x, y = np.float32([[1, 2]]), np.float32([[1]])
"""

import importlib as _importlib
import typing as _typing

from .errors import Error, GradientWarning

if _typing.TYPE_CHECKING:
    from . import testing
    from ._compare.checks.tensors import compare
    from ._compare.report.public import Report
    from ._engine.api import detect, gradient_function, gradients
    from ._engine.raw import from_function, from_session
    from ._loading.api import load
    from ._proof.api import parity, record, verify
    from ._proof.finite_differences import check_numerically
    from ._run.enable import enable_legacy
    from ._values.gradients import Gradients
    from ._values.runtime import Runtime
    from ._values.selectors import inputs, layers, output, tensor, weights
    from ._worker.connection import connect
    from .callbacks import GradientLogger

__version__ = "0.1.0"

__all__ = [
    "Error",
    "GradientLogger",
    "GradientWarning",
    "Gradients",
    "Report",
    "Runtime",
    "check_numerically",
    "compare",
    "connect",
    "detect",
    "enable_legacy",
    "from_function",
    "from_session",
    "gradient_function",
    "gradients",
    "inputs",
    "layers",
    "load",
    "output",
    "parity",
    "record",
    "tensor",
    "testing",
    "verify",
    "weights",
]

# A name's module is imported when the name is first used.
_NAMES_BY_MODULE = {
    "_engine.api": ("detect", "gradient_function", "gradients"),
    "_engine.raw": ("from_function", "from_session"),
    "_loading.api": ("load",),
    "_run.enable": ("enable_legacy",),
    "_compare.checks.tensors": ("compare",),
    "_proof.finite_differences": ("check_numerically",),
    "_proof.api": ("parity", "record", "verify"),
    "_compare.report.public": ("Report",),
    "_values.gradients": ("Gradients",),
    "_values.runtime": ("Runtime",),
    "_values.selectors": ("inputs", "layers", "output", "tensor", "weights"),
    "_worker.connection": ("connect",),
    "callbacks": ("GradientLogger",),
}


def _imported(name: str) -> object:
    if name in ("callbacks", "testing"):
        return _importlib.import_module(f"{__name__}.{name}")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return globals().setdefault(name, getattr(_importlib.import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not _typing.TYPE_CHECKING:  # or a type checker would accept any name
    __getattr__ = _imported


def __dir__() -> _typing.List[str]:
    return sorted({*globals(), *__all__})
