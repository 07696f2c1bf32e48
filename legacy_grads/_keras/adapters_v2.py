"""Adapters for the two Keras engines that train in `train_step`: Keras 2 from TF 2.2 on, and Keras 3."""

from __future__ import annotations

import functools
from typing import Any, Callable, ContextManager, Sequence

from .._tensorflow.core import tf
from .._values.framework_types import Flag, Loss, Tensor, Tensors
from . import private, sessions
from .adapter import Adapter, both, share_of
from .families import is_stock, overrides
from .forward import ForwardPass
from .layer_tree import tf_variable
from .losses import LossSpec


class _ContainerAdapter(Adapter):
    has_train_step = True

    def has_own_compute_loss(self) -> bool:
        return overrides(self.model, "compute_loss") and any(
            "compute_loss" in vars(base) and is_stock(vars(base)["compute_loss"]) for base in type(self.model).__mro__
        )

    def compiled_loss(self) -> LossSpec | None:
        container = private.compiled_container(self.model)
        loss, weights, _ = (None,) * 3 if container is None else private.container_arguments(container)
        return None if loss is None else LossSpec(loss, weights, compiled=True)

    def compile_identity(self) -> Any:
        return private.compiled_container(self.model)

    def _names_for_container(self) -> Any:
        container = private.compiled_container(self.model)
        if container is None:
            return getattr(self.model, "output_names", None)
        return private.container_arguments(container)[2]


class Keras2Adapter(_ContainerAdapter):
    @property
    def expands_vectors(self) -> bool:  # type: ignore[override]
        return private.mentions(self._training().Model.train_step, "expand_1d")

    def _training(self) -> Any:
        return private.module(self.family.package, "engine.training")

    def _find_graph(self) -> Any:
        return None

    def call(self, x: Tensors, training: Flag) -> Any:
        # Even if the model's `call` takes no `training`, Keras 2 hands it on to the layers inside.
        return self.model(x, training=training)

    def output_loss(self, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
        return private.v2_container(self.family.package, loss, None, None)(y, output, weights)

    def loss_shares(self, weights: Tensor, mask: Tensor) -> list[Any]:
        return [share_of(mask)] if mask is not None and self._averages_over_valid_steps() else []

    def shares_of_labelled(self, weights: Tensor, mask: Tensor, is_labelled: Tensor) -> list[Any]:
        counts_mask = mask is not None and self._averages_over_valid_steps()
        return [share_of(both(mask if counts_mask else None, is_labelled))]

    def _averages_over_valid_steps(self) -> bool:
        """Measured on one masked step and one valid one, since the rule changed more than once."""
        with tf.init_scope():
            output = private.with_mask(tf.ones((1, 2, 1)), tf.constant([[True, False]]))
            return float(self.output_loss("mae", tf.zeros((1, 2, 1)), output, None, None)) == 1

    def whole_loss(self, spec: LossSpec, forward: ForwardPass, y: Tensor, weights: Tensor) -> Any:
        container = private.v2_container(self.family.package, spec.loss, spec.weights, self._names_for_container())
        if spec.compiled and self.has_own_compute_loss():
            private.install_container(self.model, container)
            return self.model.compute_loss(forward.x, y, forward.outputs, weights)
        return container(y, forward.outputs, weights, regularization_losses=forward.penalties())


class Keras3Adapter(_ContainerAdapter):
    both_weights = "refused"
    missing_class_weighs_one = True

    @property
    def sums_activity(self) -> bool:  # type: ignore[override]
        return not private.mentions(self.family.api.layers.Layer.__call__, "divide_no_nan")

    def output_loss(self, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
        return private.keras3_container(loss, None, None)(y, output, weights)

    def loss_shares(self, weights: Tensor, mask: Tensor) -> list[Any]:
        return [] if mask is None else [share_of(mask)]

    def shares_of_labelled(self, weights: Tensor, mask: Tensor, is_labelled: Tensor) -> list[Any]:
        return [share_of(both(mask, is_labelled))]

    def whole_loss(self, spec: LossSpec, forward: ForwardPass, y: Tensor, weights: Tensor) -> Any:
        container = None
        if spec.loss is not None:
            container = private.keras3_container(spec.loss, spec.weights, self._names_for_container())
        private.install_container(self.model, container)
        if spec.compiled:
            return private.keras3_compute_loss(self.model, forward.x, y, forward.outputs, weights, forward.training)
        return self.family.api.Model.compute_loss(self.model, forward.x, y, forward.outputs, weights)

    def entered(self) -> ContextManager[Any]:
        if self.graph is not None:
            sessions.require_current(self.graph)
        return super().entered()

    def build(self, sample: Tensors) -> None:
        existing = set(map(id, self.model.variables))
        super().build(sample)
        session = tf.compat.v1.get_default_session()
        if self.graph is not None and session is not None:
            session.run([tf_variable(each).initializer for each in self.model.variables if id(each) not in existing])

    def session_functions(self) -> Callable[[Sequence[Any], Sequence[Any]], sessions.SessionFunction]:
        variables = [tf_variable(variable) for variable in self.model.variables]
        return functools.partial(sessions.Keras3Function, self.graph, variables)

    def session(self) -> Any:
        return sessions.default_or_private(self.graph, [tf_variable(variable) for variable in self.model.variables])
