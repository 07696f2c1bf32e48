"""Images were turned, shifted, brightened and whitened by the package keras-preprocessing, which did it otherwise."""

from __future__ import annotations

import inspect
from typing import Any

from ..._changes.versions import Version
from ..._formulas import images
from ..._values.framework_types import Data, Function, Module
from ..._values.patching import intercept, intercepting
from .. import stock
from ..facade import overlay


def restore(era: Version) -> None:
    module = stock.source("preprocessing.image")
    intercept(module.ImageDataGenerator, "fit", images.fit)
    intercept(module, "apply_affine_transform", lambda original, *args, **kwargs: images.warped(*args, **kwargs))

    @intercepting(module, "apply_brightness_shift")
    def apply_brightness_shift(original: Function, x: Data, brightness: float, scale: bool = True) -> Any:
        return original(x, brightness, scale=True)

    for name in ("random_rotation", "random_shear", "random_zoom"):
        intercept(module, name, _about_the_first_axes)
    restore_brightness(module)


def _about_the_first_axes(original: Function, *args: Any, **kwargs: Any) -> Any:
    """They took the centre from the first two axes, whatever `row_axis` and `col_axis` said."""
    return original(**{**inspect.signature(original).bind(*args, **kwargs).arguments, "row_axis": 0, "col_axis": 1})


def restore_brightness(module: Module) -> None:
    if getattr(module, "ImageEnhance", None):  # it is None without Pillow
        module.ImageEnhance = overlay(module.ImageEnhance, Brightness=images.Brightness)
