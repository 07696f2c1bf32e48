"""An output as the target: whole, one class of it, its logits, or a function of it. Always summed over rows."""

from __future__ import annotations

from typing import Any, Mapping

from .._keras.adapter import Adapter
from .._keras.forward import ForwardPass
from .._keras.layer_tree import LayerEntry
from .._keras.logits import logits_of
from .._tensorflow.core import tf
from .._values.batch import Batch
from .._values.framework_types import Tensor
from .._values.names import listed, matching, nearest
from .._values.selectors import Output
from ..errors import RequestError
from . import saturation
from .backends.interface import Term
from .sources import entry_for, layer_tensors


class OutputTarget:
    def __init__(self, adapter: Adapter, of: Any) -> None:
        self._adapter = adapter
        self._of = Output() if of is None else of

    @property
    def records_layers(self) -> bool:
        return isinstance(self._of, Output) and (self._of.layer is not None or self._of.logits)

    def what_couples_rows(self) -> str | None:
        return None if isinstance(self._of, Output) else "the function given as `of`"

    def terms_and_probes(self, forward: ForwardPass, tensors: Batch) -> tuple[list[Term], dict[str, Any]]:
        if not isinstance(self._of, Output):
            return [Term(total_of(self._of(forward.outputs), "The function given as `of`"))], {}
        chosen = self.chosen(forward)
        if self._of.logits:
            chosen = {name: logits_of(tensor, forward.activations) for name, tensor in chosen.items()}
        return terms_and_probes(chosen, tensors.index)

    def chosen(self, forward: ForwardPass) -> dict[str, Any]:
        layer, tree = self._of.layer, self._adapter.tree
        outputs = dict(zip(self._adapter.output_names(len(forward.flat_outputs)), forward.flat_outputs))
        if layer is None:
            return outputs
        if self._of.tensor is not None and layer not in outputs:
            raise RequestError(
                "A tensor is named in a TF 1 graph. In a Keras model, use --of layer:NAME or lg.output()."
            )
        if not isinstance(layer, str):
            return layer_tensors(forward, entry_for(tree, layer), required=True)
        entries: dict[str, LayerEntry] = {entry.path: entry for entry in tree.visible()}
        paths = matching(layer, entries)
        if len(paths) > 1:
            raise RequestError(f"layer={layer!r} matches {listed(paths)}. Give the whole path of one.")
        if paths:
            return layer_tensors(forward, entries[paths[0]], required=True)
        if layer in outputs:
            return {layer: outputs[layer]}
        if isinstance(forward.outputs, Mapping) and layer in forward.outputs:
            return {layer: forward.outputs[layer]}
        path = layer.rpartition("/")[0]
        tensors = layer_tensors(forward, entries[path], required=True) if path in entries else {}
        if layer not in tensors:
            raise RequestError(f"No layer or output is named {layer!r}.{nearest(layer, [*entries, *tensors])}")
        return {layer: tensors[layer]}


def terms_and_probes(chosen: Mapping[str, Any], index: object) -> tuple[list[Term], dict[str, Any]]:
    """The sum of the outputs; or of the units of one, where `index` has one for each row."""
    if index is None:
        floating = [tensor for tensor in chosen.values() if tensor is not None and tensor.dtype.is_floating]
        if not floating:
            total_of(next(iter(chosen.values())), "The output")
        totals = [total_of(tensor, "The output") for tensor in floating]
        value = tf.add_n([tf.cast(total, totals[0].dtype) for total in totals])
        probes = saturation.probes(floating[0], floating[0]) if len(floating) == 1 else {}
        return [Term(value)], {"is_softmax": tf.reduce_any(list(map(_sums_to_one, floating))), **probes}
    if len(chosen) > 1:
        raise RequestError(
            f"An index needs one output, and there are {len(chosen)}: {listed(list(chosen))}. "
            "Pick one with lg.output(index, layer=name)."
        )
    (output,) = chosen.values()
    tensor = output[:, None] if output.shape.ndims == 1 else output
    width = tf.shape(tensor)[-1]
    index = tf.reshape(index % width, tf.concat([[-1], tf.ones([tf.rank(tensor) - 1], tf.int32)], 0))
    picked = tf.broadcast_to(tf.equal(tf.range(width), index), tf.shape(tensor))
    # Not a product with a one-hot: an infinite score of another class would turn that into NaN.
    scores = tf.where(picked, tensor, tf.zeros_like(tensor))
    return [Term(total_of(scores, "The output"))], {"width": width, **saturation.probes(output, scores)}


def total_of(value: Tensor, what: str) -> Any:
    if isinstance(value, (list, tuple)) and value:
        return tf.add_n([total_of(item, what) for item in value])
    if not isinstance(value, (tf.Tensor, tf.Variable)):
        raise RequestError(f"{what} gave a {type(value).__name__}. It must be a tensor, computed with TensorFlow ops.")
    if not value.dtype.is_floating:
        raise RequestError(
            f"{what} is {value.dtype.name}, as after an argmax, so it has no gradient. Use the scores before it."
        )
    return tf.reduce_sum(tf.cast(value, tf.float32) if value.dtype.size < 4 else value)


def _sums_to_one(tensor: Tensor) -> Any:
    if tensor.shape.ndims is not None and tensor.shape.ndims < 2:
        return tf.constant(False)
    values = tf.cast(tensor, tf.float32)
    is_one = tf.abs(tf.reduce_sum(values, -1) - 1) < (2e-2 if tensor.dtype.size < 4 else 1e-5)
    return tf.reduce_all(is_one) & tf.reduce_all(values >= 0) & (tf.shape(values)[-1] > 1)
