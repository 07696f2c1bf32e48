"""Finds the value before an output's final activation."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from .._tensorflow.core import is_symbolic, tf
from .._tensorflow.graph_walk import without_identities
from .._values.framework_types import Tensor
from ..errors import RequestError
from . import private

_ACTIVATIONS = ("Tanh", "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign", "LogSoftmax")
# Ops that only move values about, so the same can be done to the logits.
_REARRANGES: dict[str, Callable[[Any, list[Any]], Any]] = {
    "Cast": lambda op, parts: tf.cast(parts[0], op.outputs[0].dtype),
    "ConcatV2": lambda op, parts: tf.concat(parts[:-1], parts[-1]),
    "ExpandDims": lambda op, parts: tf.expand_dims(*parts),
    "Pack": lambda op, parts: tf.stack(parts, op.get_attr("axis")),
    "Reshape": lambda op, parts: tf.reshape(*parts),
    "Squeeze": lambda op, parts: tf.squeeze(parts[0], op.get_attr("squeeze_dims")),
    "Transpose": lambda op, parts: tf.transpose(*parts),
}
_AFFINE = ("BiasAdd", "Add", "MatMul", "BatchMatMul", "Einsum", "Conv", "FusedBatchNorm", "Mean", "Sum")


def logits_of(output: Tensor, activations: Callable[[], Sequence[tuple[Any, Any]]]) -> Any:
    """`activations` gives the (before, after) pairs seen in the model's layers. It may be costly."""
    if not is_symbolic(output):
        found = private.cached_logits(output)
        if found is None:
            found = next((before for before, after in activations() if after is output), None)
        if found is None:
            raise _refusal("it runs eagerly, and no layer's activation made this output")
        return found
    tensor = without_identities(output)
    kind = tensor.op.type
    if kind in ("Softmax", "Sigmoid"):
        return tensor.op.inputs[0]
    for before, after in activations():
        if is_symbolic(after) and without_identities(after) is tensor:
            return before
    if private.cached_logits(tensor) is not None:
        return private.cached_logits(tensor)
    if kind in _ACTIVATIONS:
        return tensor.op.inputs[0]
    if kind in _REARRANGES:
        parts = [logits_of(part, activations) if part.dtype.is_floating else part for part in tensor.op.inputs]
        if all(new is old for new, old in zip(parts, tensor.op.inputs)):
            return output
        rearranged = _REARRANGES[kind](tensor.op, parts)
        rearranged.set_shape(tensor.shape)
        return rearranged
    if _is_spelled_out_softmax(tensor):
        return tensor.op.inputs[0].op.inputs[0].op.inputs[0]
    if kind.startswith(_AFFINE):
        return output
    raise _refusal(f"the output comes from a {kind} op, which is neither an activation nor linear")


def bypassed_by_cross_entropy(output: Tensor) -> list[Any]:
    """The tensors that Keras skips when it takes a cross-entropy of `output` from the logits."""
    chain = [output]
    while is_symbolic(chain[-1]) and chain[-1].op.type in ("Identity", "Cast"):
        chain.append(chain[-1].op.inputs[0])
    last = chain[-1]
    has_logits = private.cached_logits(last) is not None or (
        is_symbolic(last) and last.op.type in ("Softmax", "Sigmoid")
    )
    return chain if has_logits else []


def is_probability(output: Tensor) -> bool:
    """Whether a softmax or a sigmoid made it. That of slim is reshaped afterwards."""
    while is_symbolic(output) and without_identities(output).op.type in ("Reshape", "Squeeze"):
        output = without_identities(output).op.inputs[0]
    is_spelled_out = is_symbolic(output) and _is_spelled_out_softmax(without_identities(output))
    return is_spelled_out or bool(bypassed_by_cross_entropy(output))


def without_logits(output: Tensor) -> Any:
    """The same values, in a form from which no Keras can recover the logits."""
    return private.carry_over(output, output * 1, logits=False)


def _is_spelled_out_softmax(tensor: Tensor) -> bool:
    """exp(x - max) / sum, as older versions write a softmax of more than two axes."""
    if tensor.op.type != "RealDiv":
        return False
    top, bottom = (part.op for part in tensor.op.inputs)
    return top.type == "Exp" and bottom.type == "Sum" and bottom.inputs[0].op is top and top.inputs[0].op.type == "Sub"


def _refusal(cause: str) -> RequestError:
    return RequestError(
        f"Cannot tell which value is this model's logits: {cause}. "
        "Name the layer that computes them: lg.output(index, layer=name)."
    )
