"""Adapters for the two Keras engines that compile a symbolic loss: standalone Keras, and Keras 2's v1 engine."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, ContextManager, Iterator, Sequence

from .._tensorflow import graph_walk
from .._tensorflow.core import entered, graph_store, is_symbolic, release, tf
from .._values import nest
from .._values.framework_types import Flag, Loss, Tensor, Tensors
from ..errors import StackError
from . import private, sessions
from .adapter import Adapter, shape_of, share_of
from .layer_tree import is_model, weights_of
from .logits import without_logits
from .losses import LossSpec


class SymbolicAdapter(Adapter):
    expands_vectors = True

    def backend_source(self) -> Any:
        """The module that holds this Keras's session and learning phase."""
        return sessions.backend_source(self.family)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.graph is not None:
                stack.enter_context(sessions.with_weights(self.family, self.graph, self.tree))
            stack.enter_context(entered(self.graph))
            yield

    def is_built(self) -> bool:
        return self.model.built and (self.graph is None or bool(self.model.inputs))

    def build(self, sample: Tensors) -> None:
        if self.graph is None:
            self.model(nest.map_leaves(tf.constant, sample)) if self.model.dynamic else self._set_inputs(sample)
        else:
            self._set_inputs(sample)

    def _set_inputs(self, sample: Tensors) -> None:
        if not self.model.inputs:
            private.set_inputs(self.model, list(sample) if isinstance(sample, tuple) else sample)

    def call(self, x: Tensors, training: Flag) -> Any:
        with self._learning_phase(training):
            return super().call(x, training)

    def _learning_phase(self, training: Flag) -> ContextManager[Any]:
        value = int(training) if isinstance(training, bool) else training
        if self.graph is None:
            return self.family.api.backend.learning_phase_scope(value)
        return private.learning_phase_as(self.backend_source(), self.graph, value)

    def own_penalties(self) -> list[Any]:
        raise NotImplementedError

    def penalties(self, x: Tensors) -> list[Any]:
        if self.graph is None:
            return super().penalties(x)
        return [loss for loss in self._all_penalties(x) if graph_walk.depends_on(loss, nest.flatten(x))]

    def _all_penalties(self, x: Tensors) -> list[Any]:
        raise NotImplementedError

    def penalties_before_call(self) -> tuple[list[Any], int]:
        if self.graph is None:
            return [], 0
        own = [tf.convert_to_tensor(loss) for loss in self.own_penalties()]
        constant = [loss for loss in own if not graph_walk.depends_on(loss, self.model.inputs)]
        return constant, len(own) - len(constant)

    def before_first_run(self) -> None:
        """Differentiates the model's TF 2 loops before the session first sees them.

        Afterwards they could not be rewritten, and the user's first `fit` would fail because of our call.
        """
        weights = weights_of(self.model, "trainable_weights")
        if self.graph is None or not weights or any(map(private.was_initialized, weights)):
            return
        targets = [each for each in (*self.model.outputs, *self.own_penalties()) if is_symbolic(each)]
        done = graph_store(self.graph).setdefault("differentiated", set())
        calls = [op for op in graph_walk.ancestors(targets) if graph_walk.calls_function(op) and op.name not in done]
        done.update(op.name for op in calls)
        in_loops = (kind for op in calls if op.type.endswith("While") for kind in graph_walk.op_types(op))
        if private.has_symbolic_loss(self.model) and any(kind.endswith("If") for kind in in_loops):
            # A branch inside a loop is rewritten by every gradient, so only the one that `fit` uses will do.
            private.make_train_function(self.model)
        elif calls:
            tf.gradients([target for target in targets if target.dtype.is_floating], weights)

    def compiled_loss(self) -> LossSpec | None:
        loss = vars(self.model).get("loss")
        if loss is None or (nest.is_nested(loss) and not loss):
            return None
        return LossSpec(loss, self.model.loss_weights, compiled=True)

    def has_model_level_penalty(self) -> bool:
        # Standalone Keras also lists a layer's penalties on each model that calls it.
        layers = self.tree.layers
        of_layers = {id(loss) for layer in layers if not is_model(layer) for loss in private.added_losses(layer)}
        of_models = (loss for layer in layers if is_model(layer) for loss in private.added_losses(layer))
        return any(id(loss) not in of_layers for loss in of_models)

    def compile_identity(self) -> Any:
        return vars(self.model).get("loss_functions")

    def symbolic_gradients(self, target: Tensor, sources: Sequence[Any]) -> list[Any]:
        return self.family.api.backend.gradients(target, list(sources))

    def session_functions(self) -> Callable[[Sequence[Any], Sequence[Any]], sessions.SessionFunction]:
        return functools.partial(sessions.Keras2Function, self.family)

    def session(self) -> Any:
        return self.backend_source().get_session()

    def _labels_for(self, y: Tensor, output: Tensor) -> Any:
        """Labels as this engine's target placeholder would hold them."""
        y = tf.cast(y, output.dtype)
        return tf.expand_dims(y, -1) if lacks_last_axis(shape_of(y), shape_of(output)) else y


class V1Adapter(SymbolicAdapter):
    def own_penalties(self) -> list[Any]:
        return self._all_penalties(self.model.inputs)

    def _all_penalties(self, x: Tensors) -> list[Any]:
        return private.losses_for_all_inputs(self.model, x)

    def output_loss(self, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
        utilities = private.module(self.family.package, "engine.training_utils_v1", "engine.training_utils")
        weights = None if weights is None else tf.cast(weights, output.dtype)
        function = utilities.get_loss_function(loss)
        if self.graph is None and release(tf.__version__) < (2, 1):
            # There train_on_batch runs op by op, so its cross-entropy cannot find the logits, and clips.
            output = without_logits(output)
        return private.v1_output_loss(self.family.package, function, self._labels_for(y, output), output, weights, mask)

    def loss_shares(self, weights: Tensor, mask: Tensor) -> list[Any]:
        counts_valid = mask is not None and private.v1_averages_over_valid_steps(self.family.package)
        return [share_of(mask)] if counts_valid else []


def _keras224_shares(weights: Tensor, mask: Tensor) -> list[Any]:
    flags = [mask, None if weights is None else tf.not_equal(weights, 0)]
    return [share_of(flag) for flag in flags if flag is not None]


class StandaloneAdapter(SymbolicAdapter):
    sums_activity = True
    skips_dunder_call = True

    @property
    def _before_loss_objects(self) -> bool:
        return release(self.family.version) < (2, 3)

    @property
    def both_weights(self) -> str:  # type: ignore[override]
        return "sample" if self._before_loss_objects else "product"

    def entered(self) -> Any:
        if self.graph is None:
            raise StackError(
                f"Standalone Keras {self.family.version} cannot run a model in eager mode. "
                "Leave eager execution off, or build the model with tf.keras."
            )
        return super().entered()

    def _set_inputs(self, sample: Tensors) -> None:
        if isinstance(sample, dict):
            sample = nest.flatten(sample)
        super()._set_inputs(sample)

    def call(self, x: Tensors, training: Flag) -> Any:
        for tensor in nest.flatten(x):
            private.mark_as_standalone_input(tensor)
        has_loops = any(hasattr(layer, "cell") for layer in self.tree.layers)
        # The loops of Keras 2.3 cannot be built under a learning phase that is a plain number.
        needs_tensor = has_loops and not self._before_loss_objects and isinstance(training, bool)
        with self._learning_phase(tf.constant(training) if needs_tensor else training):
            arguments = {"training": training} if private.expects_training(self.model) else {}
            return self.model.call(x, **arguments)

    def masks(self, x: Tensors, outputs: Tensors) -> list[Any]:
        masks = self.model.compute_mask(nest.flatten(x), None)
        return [None] * len(nest.flatten(outputs)) if masks is None else nest.flatten(masks)

    def own_penalties(self) -> list[Any]:
        return list(self.model.losses)

    def _all_penalties(self, x: Tensors) -> list[Any]:
        found = {id(loss): loss for layer in self.tree.layers for loss in private.added_losses(layer)}
        return list(found.values())

    def output_loss(self, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
        y = self._labels_for(y, output)
        weights = None if weights is None else tf.cast(weights, self.family.api.backend.floatx())
        if self._before_loss_objects:
            return private.weighted_masked_objective(self.family.api.losses.get(loss))(y, output, weights, mask)
        if mask is not None:
            mask = tf.cast(mask, output.dtype)
            if weights is not None:
                squeeze_or_expand = private.module("keras", "utils.losses_utils").squeeze_or_expand_dimensions
                mask, _, weights = squeeze_or_expand(mask, None, weights)
            weights = mask if weights is None else weights * mask
        function = private.module("keras", "engine.training_utils").get_loss_function(loss)
        return tf.reduce_mean(function(y, output, sample_weight=weights))

    def loss_shares(self, weights: Tensor, mask: Tensor) -> list[Any]:
        return _keras224_shares(weights, mask) if self._before_loss_objects else []

    @property
    def broadcasts_row_weights(self) -> bool:  # type: ignore[override]
        return self._before_loss_objects


def lacks_last_axis(labels: Sequence[int | None], output: Sequence[int | None]) -> bool:
    """Whether labels stand for a column: `(n,)` for an output of two axes, or `(n, t)` for one of `(n, t, 1)`."""
    return len(labels) == len(output) - 1 and (len(labels) == 1 or output[-1] == 1)
