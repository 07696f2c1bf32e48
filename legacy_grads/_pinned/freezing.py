"""What trains. In TF 1 a frozen model or wrapper froze all that was reached through it, whatever their own flags."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any, Iterator, Sequence

from .._keras import private
from .._values.framework_types import Layer, Model
from . import keras3
from .versions import STANDALONE, version_like

keras = keras3.load()
_FROZEN_ALONE: weakref.WeakSet[Any] = weakref.WeakSet()


def set_trainable(part: Layer, trainable: bool, like: str = STANDALONE) -> None:
    """`part.trainable = trainable`, handed on to inner layers as it was.

    A model of standalone Keras left its layers' flags alone, and `tf.keras` set them all. Keras 3 sets them only if
    the model's own flag changes.

    Args:
        part: a model or a layer.
        trainable: the new flag.
        like: the old Keras: "keras2.2.4" for `import keras`, or "tf1.15" for its `tf.keras`.

    Raises:
        lg.Error: if `like` names neither.

    Examples:
        >>> pinned.set_trainable(model, False)
        >>> model.trainable, model.layers[0].trainable
        (False, True)
    """
    if not version_like(like).is_standalone:
        for layer in layers_in(part) if isinstance(part, keras.layers.Layer) else [part]:
            layer.trainable = trainable
    elif isinstance(part, keras.Model):
        keras3.set_own_trainable(part, trainable)
        (_FROZEN_ALONE.discard if trainable else _FROZEN_ALONE.add)(part)
    elif isinstance(part, keras.layers.Wrapper):
        keras3.set_own_trainable(part, trainable)
        set_trainable(part.layer, trainable)
    else:
        part.trainable = trainable


def layers_in(layer: Layer, *, trained_only: bool = False) -> list[Any]:
    """The layer, and all inside it."""
    if trained_only and not layer.trainable:
        return []
    inner = (found for each in private.sublayers(layer) for found in layers_in(each, trained_only=trained_only))
    return list(dict.fromkeys((layer, *inner)))


def trained_weights(model: Model) -> list[Any]:
    trained = {
        id(each) for layer in layers_in(model, trained_only=True) for each in keras3.own_trainable_weights(layer)
    }
    return [weight for weight in model.weights if id(weight) in trained]


@contextlib.contextmanager
def flags_set(flags: Sequence[tuple[Any, bool]]) -> Iterator[None]:
    before = [(layer, layer.trainable) for layer, _ in flags]
    for layer, trainable in flags:
        keras3.set_own_trainable(layer, trainable)
    try:
        yield
    finally:
        for layer, trainable in before:
            keras3.set_own_trainable(layer, trainable)


def as_saved() -> contextlib.AbstractContextManager[None]:
    """A file of standalone Keras did not record that a model was frozen."""
    return flags_set([(model, True) for model in _FROZEN_ALONE])
