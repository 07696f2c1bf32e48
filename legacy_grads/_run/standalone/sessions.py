"""Keras 2.2.4 had one session for all threads, and initialised every variable in it, not only its own."""

from __future__ import annotations

import threading
from typing import Any

from .. import stock
from ..differences import warn_once


class _Shared(threading.local):
    __slots__ = ("session",)  # a slot is the same in every thread
    session: Any


def restore() -> None:
    shared = _Shared()
    shared.session, stock.backend._SESSION = getattr(stock.backend._SESSION, "session", None), shared

    @stock.around(stock.backend, "_get_variables")
    def get_variables(original: Any, graph: Any = None) -> Any:
        everyones = graph.get_collection(stock.v1.GraphKeys.GLOBAL_VARIABLES) if graph is not None else []
        return list({id(each): each for each in (*original(graph), *everyones)}.values())

    @stock.around(stock.source("engine.base_layer_v1").Layer, "_maybe_build")
    def before_each_call(original: Any, layer: Any, inputs: Any) -> None:
        is_fixed = getattr(stock.v1.get_default_graph(), "_phase_is_from_keras224", False)
        is_tf_keras = not hasattr(layer, "_mirrors") and "legacy_" not in type(layer).__module__
        if is_fixed and is_tf_keras and layer._expects_training_arg:
            warn_once(
                "keras and tf.keras share one learning phase here, so keras.backend.set_learning_phase also holds "
                "for the layers of tf.keras. On tf1.15 it did not. Call those layers with training=."
            )
        original(layer, inputs)
