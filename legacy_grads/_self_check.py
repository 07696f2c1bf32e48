"""What `doctor` runs on each side: one known gradient, taken through each part of the package that can work there."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np

from ._engine import api
from ._keras import process
from ._tensorflow.core import release
from ._worker.service import Service
from .callbacks import GradientLogger

# With two weights of 1, the squared error is (1 + 2) ** 2.
_X, _Y, _GRADIENT = np.array([[1.0, 2.0]], "float32"), np.zeros((1, 1), "float32"), [6.0, 12.0]


class SelfCheck(Service):
    def absent_keras(self) -> dict[str, str]:
        return process.absent_keras()

    def check(self) -> tuple[str, list[str]]:
        """The version of the Keras that can run here, and what is wrong with each part that fails."""
        found = api.detect(_model())
        is_keras3 = release(found.keras) >= (3,)
        parts: dict[str, Callable[[], Any]] = {"lg.gradients": _with_one_call}
        if found.mode == "eager" or not is_keras3:  # Keras 3 has no fit and no backend in graph mode
            parts["GradientLogger"] = _with_the_logger
            if is_keras3:
                parts["legacy_grads.pinned"] = _with_pins
            parts["legacy_grads.backend"] = _with_the_backend
        faults = [(name, _fault_of(take)) for name, take in parts.items()]
        return found.keras, [f"{name} {fault}" for name, fault in faults if fault]


def _fault_of(take: Callable[[], Any]) -> str | None:
    try:
        gradient = np.ravel(take())
    except Exception as error:  # an unknown version may fail in any way
        return f"fails: {' '.join(str(error).split()) or type(error).__name__}"
    return None if gradient.shape == (2,) and np.allclose(gradient, _GRADIENT) else "gives a WRONG GRADIENT"


def _model() -> Any:
    layers = process.runnable_keras().layers
    dense = layers.Dense(1, use_bias=False, kernel_initializer="ones", input_shape=(2,))
    return process.runnable_keras().Sequential([dense])


def _with_one_call() -> Any:
    return api.gradients(_model(), _X, _Y, loss="mse").to_list()


def _with_the_logger() -> Any:
    model, logger = _model(), GradientLogger()
    model.compile("sgd", "mse")
    model.fit(_X, _Y, verbose=0, callbacks=[logger])
    return logger.history[0].to_list()


def _with_pins() -> Any:
    pinned, model = importlib.import_module("legacy_grads.pinned"), _model()
    pinned.compile(model, pinned.SGD(1.0), "mse")
    model.train_on_batch(_X, _Y)
    return 1 - model.get_weights()[0]


def _with_the_backend() -> Any:
    K, model = importlib.import_module("legacy_grads.backend"), _model()  # late, since the import patches Keras
    gradients = K.gradients(K.sum(K.square(model.output)), model.trainable_weights)
    return K.function([model.input, K.learning_phase()], gradients)([_X, 0])
