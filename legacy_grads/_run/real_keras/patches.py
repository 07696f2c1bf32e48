"""All that is changed for the old Keras. Each function's docstring is its reason."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, Iterator

import numpy as np

from ..._tensorflow.core import internal
from ..._values.framework_types import Function, Initializer, Module, Shape
from ..._values.patching import intercept, intercepting
from .. import stock
from ..bundled.augmentation import restore_brightness
from ..differences import warn_of_orthogonal_signs
from ..facade import overlay
from . import saved_files, update_order


def prepare_tensorflow() -> None:
    """`K.is_tensor` uses two private names that TensorFlow has dropped."""
    dense = (stock.tf.Tensor, stock.tf.Variable)
    vars(internal("framework.ops")).update(
        _TensorLike=(stock.tf.Tensor, stock.tf.SparseTensor, stock.tf.IndexedSlices),
        is_dense_tensor_like=lambda value: isinstance(value, dense),
    )


def apply(keras: Module) -> None:
    _give_attributes_as_bytes()
    _keep_old_defaults()
    _warn_of_signs(keras)
    for module in stock.loaded_below("keras_preprocessing"):
        restore_brightness(module)
    saved_files.open_those_of_others(keras)
    update_order.fix(keras)


def own_modules() -> Iterator[Any]:
    return (each for each in stock.loaded_below("keras") if _is_old_keras(each.__name__))


def _is_old_keras(module: str) -> bool:
    return module.startswith("keras.") and not module.startswith(("keras.src", "keras.api"))


def _give_attributes_as_bytes() -> None:
    """Keras decodes the text attributes of an .h5 file, which h5py 3 has decoded already.

    It also asks for the truth of an empty array of names, which NumPy now refuses.
    """
    import h5py

    def attribute(original: Function, attributes: Any, *args: Any, **kwargs: Any) -> Any:
        value = original(attributes, *args, **kwargs)
        if not _is_old_keras(sys._getframe(2).f_globals.get("__name__", "")):
            return value
        if isinstance(value, np.ndarray) and not value.size:
            return []
        if isinstance(value, np.ndarray) and value.dtype == object:
            return np.array([each.encode() if isinstance(each, str) else each for each in value], bytes)
        return value.encode() if isinstance(value, str) else value

    for method in ("__getitem__", "get"):
        intercept(h5py.AttributeManager, method, attribute)


def _keep_old_defaults() -> None:
    """NumPy no longer unpickles Keras's data sets unasked, PyYAML wants a loader named, and h5py a mode to write."""
    import h5py

    @intercepting(h5py.File, "__init__")
    def open_file(original: Function, file: Any, name: Any, mode: str | None = None, *args: Any, **kwargs: Any) -> None:
        is_writable = isinstance(name, (str, os.PathLike)) and (os.access(name, os.W_OK) or not os.path.exists(name))
        original(file, name, mode or ("a" if is_writable else "r"), *args, **kwargs)

    for module in own_modules():
        if module.__name__.startswith("keras.datasets.") and "np" in vars(module):
            module.np = overlay(np, load=lambda file, **options: np.load(file, **{"allow_pickle": True, **options}))
        if "yaml" in vars(module):
            module.yaml = overlay(module.yaml, load=functools.partial(_load_yaml, module.yaml))


def _load_yaml(yaml: Module, text: Any, Loader: Any = None) -> Any:
    return yaml.full_load(text)


def _warn_of_signs(keras: Module) -> None:
    """NumPy's SVD has changed, which no patch can undo."""

    @intercepting(keras.initializers.Orthogonal, "__call__")
    def draw(original: Function, initializer: Initializer, shape: Shape, *args: Any, **kwargs: Any) -> Any:
        warn_of_orthogonal_signs(shape)
        return original(initializer, shape, *args, **kwargs)
