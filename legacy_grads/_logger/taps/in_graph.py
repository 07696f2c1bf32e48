"""The tap for graph mode. The train function is changed in place, to also copy its gradients into variables."""

from __future__ import annotations

import uuid
from typing import Any, NamedTuple

from ..._keras import private
from ..._keras.detect import adapted
from ..._tensorflow.core import graph_store, internal, tf
from ..._values.framework_types import Graph, Model, Tensor, Variable
from .gradient_search import gradients_in
from .tap import Tap, TappedStep, dense, identity_of, misuse


class _Copies(NamedTuple):
    loss: Any
    parts: list[list[Any]]
    variables: list[Variable]


class GraphTap(Tap):
    def __init__(self, model: Model, graph: Graph) -> None:
        self._model = model
        self._graph = graph
        self._function: Any = None
        self._copies: _Copies | None = None
        self._tap_current()

    def before_step(self) -> None:
        """On a generator, Keras makes the train function inside the step, and again if sample weights come or go."""
        private.after_train_function_is_made(self._model, self._tap_current)

    def after_step(self) -> None:
        private.after_train_function_is_made(self._model, None)

    rest = after_step

    def is_live(self, model: Model) -> bool:
        return self._function is not None and self._function is private.working_model(model).train_function

    def _tap_current(self) -> None:
        function = getattr(self._model, "train_function", None)
        if function is None or function is self._function:
            return
        tapped = graph_store(self._graph).setdefault("taps", {})
        if function not in tapped:
            with self._graph.as_default(), tf.name_scope("legacy_grads"):
                tapped[function] = self._add_copies(function)
        self._function, self._copies = function, tapped[function]

    def _add_copies(self, function: Any) -> _Copies:
        variables, loss = private.weights_collected_by_compile(self._model), function.outputs[0]
        is_scaled = hasattr(self._model.optimizer, "get_unscaled_gradients")
        found = gradients_in(function.updates_op, loss, variables, is_scaled=is_scaled)
        writes = []

        def copy_of(tensor: Tensor) -> Any:
            # A bare handle needs no initializer, and no saver or collection sees it.
            raw = internal("ops.gen_resource_variable_ops")
            handle = raw.var_handle_op(dtype=tensor.dtype, shape=None, shared_name=uuid.uuid4().hex)
            writes.append(raw.assign_variable_op(handle, tensor))
            return raw.read_variable_op(handle, tensor.dtype)

        copies = _Copies(copy_of(loss), [list(map(copy_of, parts)) for parts in found], variables)
        private.replace_updates(function, tf.group(function.updates_op, *writes))
        return copies

    def read(self) -> TappedStep:
        assert self._copies is not None
        with adapted(self._model) as adapter:
            try:
                loss, found = adapter.session().run([self._copies.loss, self._copies.parts])
            except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):  # nothing has written the copies
                raise misuse("has seen no step of this model") from None
        pairs = zip(self._copies.variables, found)
        return TappedStep(
            float(loss.sum()),
            {identity_of(v): dense(parts, v.shape.as_list()) if parts else None for v, parts in pairs},
        )
