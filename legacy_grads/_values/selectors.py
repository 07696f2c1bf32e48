"""What to differentiate (`of`), and by what (`wrt`)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import RequestError
from .names import nearest

KINDS = ("weights", "inputs", "layers")


@dataclass(frozen=True)
class Selector:
    kind: str
    globs: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"lg.{self.kind}({', '.join(map(repr, self.globs))})"


@dataclass(frozen=True)
class Output:
    index: int | tuple[int, ...] | None = None
    layer: Any = None
    logits: bool = False

    @property
    def tensor(self) -> str | None:
        """The name of a saved graph's tensor, such as `scores:0`, if that stands in the layer's place."""
        return self.layer if isinstance(self.layer, str) and ":" in self.layer else None


def weights(*globs: str) -> Selector:
    """Selects weights as the sources of a gradient.

    Args:
        *globs: patterns such as "*/kernel", which match the key of a weight or its layer. With none, all trainable
            weights are selected.

    Returns:
        What `wrt` takes.

    Raises:
        lg.Error: if a pattern is no string. One that matches nothing is an error when the gradient is taken.

    Examples:
        >>> list(lg.gradients(model, x, y, wrt=lg.weights("*/kernel")))
        ['dense/kernel']
    """
    return _selector("weights", globs)


def inputs(*globs: str) -> Selector:
    """Selects the model's inputs as the sources of a gradient.

    Args:
        *globs: patterns that match the names of inputs. With none, all are selected.

    Returns:
        What `wrt` takes.

    Raises:
        lg.Error: if a pattern is no string. One that matches nothing is an error when the gradient is taken.

    Examples:
        >>> lg.gradients(model, x, y, wrt=lg.inputs())["input"].tolist()
        [[4.0, 4.0]]
    """
    return _selector("inputs", globs)


def layers(*globs: str) -> Selector:
    """Selects the outputs of layers as the sources of a gradient.

    Args:
        *globs: patterns such as "mixed*", which match the paths of layers, also in nested models. With none, all layers
            are selected.

    Returns:
        What `wrt` takes.

    Raises:
        lg.Error: if a pattern is no string. One that matches nothing is an error when the gradient is taken.

    Examples:
        >>> lg.gradients(model, x, y, wrt=lg.layers("dense"))["dense/output"].tolist()
        [[4.0]]
    """
    return _selector("layers", globs)


def output(index: object = None, *, layer: object = None, logits: bool = False) -> Output:
    """Selects the model's output, or that of a layer, as the target of a gradient.

    Args:
        index: a class or unit on the last axis: one int, or one int for each row. By default all are summed.
        layer: a layer, its name or path, or the key of one of several outputs. By default it is the model's output.
        logits: whether to take the value before the final activation.

    Returns:
        What `of` takes.

    Raises:
        lg.Error: if `index` is neither one int nor one for each row.

    Examples:
        >>> lg.gradients(model, x, of=lg.output(0))["dense/kernel"].tolist()
        [[1.0], [2.0]]
    """
    if index is None:
        return Output(None, layer, bool(logits))
    array = np.asarray(index)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and array.ndim == 1 and np.all(array % 1 == 0))
    if not whole or array.ndim > 1 or array.size == 0:
        raise RequestError(
            f"lg.output takes one int, or one int for each row, but got {array.dtype} of shape {array.shape}. "
            "To name a layer write lg.output(layer=name); for one-hot labels pass labels.argmax(-1)."
        )
    return Output(int(array) if array.ndim == 0 else tuple(int(i) for i in array), layer, bool(logits))


def tensor(name: str, index: object = None) -> Output:
    """A tensor of a TF 1 graph that `lg.load` opened, as the target `of`, or as a source in `wrt`.

    Args:
        name: the name of the tensor, "scores:0", or of its op, "scores"; or its key in a SavedModel's signature.
        index: picks a class or unit on the last axis: one int, or one int for each row. By default all are summed.

    Returns:
        What `of` and `wrt` take.

    Raises:
        lg.Error: if `name` is no string, or `index` no int.

    Examples:
        >>> with tf.Graph().as_default() as graph:
        ...     _ = tf.square(tf.compat.v1.placeholder("float32", (None, 2), name="features"), name="squares")
        >>> _ = tf.io.write_graph(graph, ".", "frozen.pb", as_text=False)
        >>> lg.gradients(lg.load("frozen.pb"), x, of=lg.tensor("squares", 1), wrt="inputs")["features"].tolist()
        [[0.0, 4.0]]
    """
    if not isinstance(name, str) or not name:
        raise RequestError(f'lg.tensor takes a name, as in lg.tensor("scores", 3), but got {name!r}.')
    return output(index, layer=name if ":" in name else f"{name}:0")


def as_sources(wrt: object) -> list[Any]:
    """`wrt` as a flat list of selectors, variables and layers."""
    if wrt is None:
        return [weights()]
    if isinstance(wrt, str):
        if wrt not in KINDS:
            raise RequestError(
                f"wrt={wrt!r} is not one of the words {', '.join(KINDS)}.{nearest(wrt, KINDS)} "
                f"To select by name, write lg.weights({wrt!r}) or lg.layers({wrt!r})."
            )
        return [Selector(wrt)]
    if isinstance(wrt, (list, tuple)):
        if not wrt:
            raise RequestError("wrt is an empty list. Name at least one source, or leave it out for the weights.")
        return [source for item in wrt for source in as_sources(item)]
    return [wrt]


def _selector(kind: str, globs: tuple[str, ...]) -> Selector:
    for glob in globs:
        if not isinstance(glob, str):
            raise RequestError(
                f"lg.{kind} takes names or patterns as separate strings, but got a {type(glob).__name__}. "
                "Unpack a list with *, and pass variables and layers to wrt directly."
            )
    return Selector(kind, globs)
