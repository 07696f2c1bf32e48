"""A cross-entropy went back to the logits only through the matching op of a graph."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Tensor
from ..._values.patching import without_autograph
from .. import stock
from ..facade import overlay


def restore(era: Version) -> None:
    def get_logits(output: Tensor, from_logits: bool, op_type: str, name: str) -> tuple[Any, bool]:
        if from_logits or isinstance(output, (stock.tf.__internal__.EagerTensor, stock.tf.Variable)):
            return output, from_logits
        op = output.op
        while op.type == "Identity" and not era.is_tf1:
            op = op.inputs[0].op
        return (op.inputs[0], True) if op.type == op_type else (output, False)

    stock.backend._get_logits = without_autograph(get_logits)
    stock.source("activations").backend = overlay(stock.backend, softmax=_softmax_activation)


@without_autograph
def _softmax_activation(x: Tensor, axis: int = -1) -> Any:
    """Over more than two axes it was not one op, so the loss clipped its output."""
    if x.shape.rank == 2:
        return stock.tf.nn.softmax(x)
    powers = stock.tf.exp(x - stock.tf.reduce_max(x, axis, keepdims=True))
    return powers / stock.tf.reduce_sum(powers, axis, keepdims=True)
