"""The public `load`."""

from __future__ import annotations

from typing import Any, Mapping

from .._values import history
from .._values.files import Path, format_of
from .._values.gradients import load_gradients
from .saved_models import is_model_file, load_model


def load(path: Path, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """Opens what a `.save()` wrote: `Gradients`, a logger's history, or a Keras model. Loading a model runs its code.

    `custom_objects` has a model's own classes and functions, and each `Lambda` layer's function, by name.
    """
    if is_model_file(path):
        return load_model(path, custom_objects)
    return history.load_history(path) if format_of(path) == history.FORMAT else load_gradients(path)
