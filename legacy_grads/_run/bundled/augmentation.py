"""Images were turned, shifted, brightened and whitened by the package keras-preprocessing, which did it otherwise."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._formulas import images
from ..._values.framework_types import Data, Function
from ..._values.patching import intercept, intercepting
from .. import stock
from ..differences import warn_once
from ..eras import name_of


def restore(era: Version) -> None:
    module = stock.source("preprocessing.image")
    intercept(module.ImageDataGenerator, "fit", images.fit)

    @intercepting(module, "apply_brightness_shift")
    def apply_brightness_shift(original: Function, x: Data, brightness: float, scale: bool = True) -> Any:
        return original(x, brightness, scale=True)

    @intercepting(module, "apply_affine_transform")
    def apply_affine_transform(original: Function, x: Data, *args: Any, **kwargs: Any) -> Any:
        old = stock.optional("keras_preprocessing.image")
        if old is not None:
            return old.apply_affine_transform(x, *args, **kwargs)
        result = original(x, *args, **kwargs)
        if result is not x:
            warn_once(
                f"Images are rotated, shifted, sheared and zoomed otherwise than on {name_of(era)}. "
                "For the old way: pip install keras-preprocessing"
            )
        return result
