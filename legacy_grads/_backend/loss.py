"""`K.model_loss`: a compiled model's loss as a symbolic tensor, with the placeholders that it needs."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

from .._keras import private
from .._keras.adapter import Adapter
from .._keras.detect import adapted
from .._keras.forward import ForwardPass
from .._keras.losses import LossSpec, facts_about
from .._tensorflow.core import entered, tf
from .._values import nest
from .._values.align import per_output
from .._values.framework_types import Model, Tensor
from ..errors import ModelError
from .by_version.handover import keras_graph
from .by_version.nodes import NodeAccess, node_outputs, nodes_of
from .evaluation import running
from .lifting import symbols_for
from .steps import SymbolicStep, origin_of, spec_of
from .variables import new_placeholder

_CACHE_ATTRIBUTE = "_legacy_grads_loss"


class ModelLoss:
    """Unpacks to `loss, feeds`. Sample weights that are not fed count as ones."""

    def __init__(
        self, loss: Tensor, inputs: Sequence[Any], targets: Sequence[Any], sample_weights: Sequence[Any]
    ) -> None:
        self.loss = loss
        self._parts = (list(inputs), nest.leaves(list(targets)), nest.leaves(list(sample_weights)))

    inputs = property(lambda self: list(self._parts[0]))
    targets = property(lambda self: list(self._parts[1]))
    sample_weights = property(lambda self: list(self._parts[2]))
    feeds = property(lambda self: self.inputs + self.targets + self.sample_weights)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.loss, self.feeds))


def model_loss(model: Model) -> ModelLoss:
    """The loss that a compiled model trains on, in place of `model.total_loss` and `model._feed_inputs`.

    It gives the same tensors at each call, until the model is compiled again.

    Args:
        model: a compiled functional or sequential model.

    Returns:
        An object that unpacks to `loss, feeds`. The feeds are its `.inputs`, `.targets` and `.sample_weights`, in
        that order. Sample weights that are not fed count as ones.

    Raises:
        lg.Error: if the model is not compiled.

    Examples:
        >>> loss, feeds = K.model_loss(model)
        >>> K.function(feeds, K.gradients(loss, model.trainable_weights))([x, y, np.ones(1)])[0].tolist()
        [[4.0], [8.0]]
    """
    with adapted(model) as adapter:
        compiled, kept = model.__dict__.get(_CACHE_ATTRIBUTE, _CachedLoss(None, None))
        if kept is None or compiled is not adapter.compile_identity():
            kept = _build(adapter)
            model.__dict__[_CACHE_ATTRIBUTE] = _CachedLoss(adapter.compile_identity(), kept)
        return kept


class _CachedLoss:
    """A model's loss, kept on the model. Not a tuple, which Keras would look into when it saves the model."""

    def __init__(self, compiled: Any, loss: ModelLoss | None) -> None:
        self._both = compiled, loss

    def __iter__(self) -> Iterator[Any]:
        return iter(self._both)


def _build(adapter: Adapter) -> ModelLoss:
    model, outputs = adapter.model, nest.leaves(adapter.declared_outputs())
    if getattr(model, "optimizer", None) is None and adapter.compiled_loss() is None:
        raise ModelError("The model is not compiled, so it has no loss. Call model.compile(...) first.")
    if not outputs:
        raise ModelError(
            "The model has no symbolic inputs: it is subclassed, or a Sequential without an input shape. "
            "Give it an Input, or use lg.gradients(model, x, y)."
        )
    spec = adapter.compiled_loss() or LossSpec(None, compiled=True)
    names = adapter.output_names(len(outputs))

    def for_each_output(given: object, what: str) -> list[Any]:
        return (
            per_output(given, what, adapter.declared_outputs(), names)
            if nest.is_nested(given)
            else [given] * len(names)
        )

    losses, nodes = for_each_output(spec.loss, "losses"), nodes_of(outputs[0])
    if nodes is None:
        return _of_graph_model(adapter, losses, for_each_output(spec.weights, "loss weights"))
    targets, weights = [], []
    for name, output, loss in zip(names, outputs, losses):
        shape: list[int | None] = [None] * len(output.shape)
        if loss is not None and facts_about(loss, adapter.family.api).is_sparse:
            shape[-1] = 1
        labels, rows = tf.TensorSpec(shape, spec_of(output).dtype), tf.TensorSpec([None], adapter.float_dtype())
        targets.append(None if loss is None else new_placeholder(nodes, labels, f"{name}_target", "labels"))
        weights.append(None if loss is None else new_placeholder(nodes, rows, f"{name}_sample_weights", "weights"))
    calls = node_outputs(private.network(model))
    total = _TotalLoss(adapter, nodes, spec, [origin_of(call).step for call in calls])
    step = SymbolicStep(total, (list(model.inputs), outputs, targets, weights), needs=calls)
    return ModelLoss(symbols_for(step, [tf.TensorSpec((), adapter.float_dtype())])[0], model.inputs, targets, weights)


class _TotalLoss(ForwardPass):
    """The model's own `compute_loss`, on a pass that has been made layer by layer."""

    def __init__(self, adapter: Adapter, nodes: NodeAccess, spec: LossSpec, calls: list[SymbolicStep]) -> None:
        self._adapter, self._nodes, self._spec, self._calls = adapter, nodes, spec, calls

    def __call__(self, inputs: list[Any], outputs: list[Any], targets: list[Any], weights: list[Any]) -> Any:
        evaluation, adapter = running(), self._adapter
        assert evaluation is not None
        self.x, self.flat_outputs, self.training = adapter.pack_inputs(inputs), outputs, evaluation.phase
        y = self._packed([output if target is None else target for output, target in zip(outputs, targets)])
        ones = [tf.ones(tf.shape(output)[:1]) if each is None else each for output, each in zip(outputs, weights)]
        with adapter.preserved():
            self._nodes.take_call_losses(adapter.model)
            for layer, penalty in (each for call in self._calls for each in evaluation.penalties.get(call, ())):
                self._nodes.call_losses(layer).append(penalty)
            try:
                loss = adapter.whole_loss(self._spec, self, y, self._packed(ones) if nest.leaves(weights) else None)
            finally:
                self._nodes.take_call_losses(adapter.model)
        return tf.cast(loss, adapter.float_dtype())

    def _packed(self, flat: list[Any]) -> Any:
        return nest.pack(self._adapter.declared_outputs(), flat)

    @property
    def outputs(self) -> Any:
        return self._packed(self.flat_outputs)

    def penalties(self) -> list[Any]:
        return list(self._adapter.model.losses)


def _of_graph_model(adapter: Any, losses: list[Any], loss_weights: list[Any]) -> ModelLoss:
    model = adapter.model
    if adapter.has_train_step or not private.has_symbolic_loss(model):
        raise ModelError(
            f"In eager mode, TensorFlow {tf.__version__} has no symbolic loss. Use lg.gradients(model, x, y), "
            "or TensorFlow 2.4 or later."
        )
    targets = [None if loss is None else each for loss, each in zip(losses, private.feed_targets(model))]
    if adapter.family.is_standalone:
        return ModelLoss(model.total_loss, private.feed_inputs(model), targets, private.feed_sample_weights(model))
    # The model's own total_loss has no sample weights until fit is given some.
    with entered(adapter.graph or keras_graph()):
        terms, weights = [tf.reduce_sum(penalty) for penalty in adapter.own_penalties()], []
        masks = adapter.masks(model.inputs, model.outputs)
        for loss, factor, target, output, mask in zip(losses, loss_weights, targets, model.outputs, masks):
            if loss is not None:
                rank = 2 if model.sample_weight_mode == "temporal" else 1
                ones = tf.ones(tf.shape(output)[:rank], output.dtype)
                weights.append(tf.compat.v1.placeholder_with_default(ones, [None] * rank))
                term = adapter.output_loss(loss, target, output, weights[-1], mask)
                terms.append(term if factor is None else factor * term)
        total = private.keep_out_of_history(tf.add_n([tf.cast(term, terms[-1].dtype) for term in terms]))
    return ModelLoss(total, private.feed_inputs(model), targets, weights)
