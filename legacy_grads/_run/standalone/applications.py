"""Keras 2.2.4 took its pretrained models from the package keras-applications."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from .. import stock
from ..differences import warn_once
from .scope import scoped

_FILES = ("vgg16", "vgg19", "resnet50", "inception_v3", "inception_resnet_v2", "xception", "mobilenet", "mobilenet_v2")


def original(path: str, name: str) -> Any:
    """None where the installed Keras's own is to be used."""
    if stock.optional("keras_applications") is None:
        return _later_resnet50 if name == "ResNet50" else None
    file = path.partition(".")[2].replace("mobilenetv2", "mobilenet_v2")
    for each in [file] if file else (*_FILES, "densenet", "nasnet"):
        function = getattr(importlib.import_module(f"keras_applications.{each}"), name, None)
        if function is not None:
            parts = {
                part: importlib.import_module(f"keras.{part}") for part in ("backend", "layers", "models", "utils")
            }
            return functools.wraps(function)(functools.partial(function, **parts))
    return None


@scoped
def _later_resnet50(*args: Any, **kwargs: Any) -> Any:
    warn_once(
        "This ResNet50 has other layer names, another epsilon and other pretrained weights than that of Keras 2.2.4. "
        "For the old one: pip install keras-applications"
    )
    return stock.source("applications.resnet").ResNet50(*args, **kwargs)
