"""What `lg.load` gives for a checkpoint, a TF 1 SavedModel or a frozen graph."""

from __future__ import annotations

import dataclasses
from typing import Any

from .._values.framework_types import Tensor


@dataclasses.dataclass(eq=False, repr=False)
class SavedGraph:
    """A TF 1 graph in a session of its own, which `lg.gradients` takes in a model's place.

    Attributes:
        session: holds the graph and its weights.
        inputs: the placeholders by name, without the training flags.
        outputs: the tensors that could be a target, by name.
        weights: the variables by name. A frozen graph's constants have become variables again.
    """

    path: str
    session: Any
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    weights: dict[str, Any]
    trainable: list[str]
    losses: list[str]  # the outputs that training minimised
    training_flags: list[Any]
    aliases: dict[str, str]  # from a signature's key to the name of an input or a tensor
    parsed: dict[str, Any]  # for each input that is a feature of a tf.Example, the tensor that parsed it
    left_out: dict[str, str]  # why an op could not be imported, by its name
    unset: list[str]  # the weights that the file has no values for

    def __repr__(self) -> str:
        return f"<TF 1 graph {self.path!r}: inputs {list(self.inputs)}, outputs {list(self.outputs)}>"

    def __enter__(self) -> SavedGraph:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.session.close()


def name_of(tensor: Tensor) -> str:
    return tensor.name if tensor.value_index else tensor.op.name


def parts_of(value: Any) -> list[Any]:
    """The three tensors of a sparse one; else the tensor alone."""
    return [value.indices, value.values, value.dense_shape] if hasattr(value, "dense_shape") else [value]
