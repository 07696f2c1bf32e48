"""What the mixins for Keras's layers share. Keras is not imported yet, so a mixin cannot name its base."""

from __future__ import annotations

from typing import Any

from .._keras.families import family_of
from .._values.framework_types import Layer


def stock(cls: type, layer: Layer) -> Any:
    """The layer without the mixin `cls`."""
    return super(cls, layer)


def keras_of(layer: Layer) -> Any:
    family = family_of(layer)
    assert family is not None
    return family.api
