"""Images were turned, shifted, brightened and whitened by the package keras-preprocessing, which did it otherwise."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._formulas import images
from ..._values.framework_types import Data, Function
from ..._values.patching import intercept, intercepting
from .. import stock


def restore(era: Version) -> None:
    module = stock.source("preprocessing.image")
    intercept(module.ImageDataGenerator, "fit", images.fit)
    intercept(module, "apply_affine_transform", lambda original, *args, **kwargs: images.warped(*args, **kwargs))

    @intercepting(module, "apply_brightness_shift")
    def apply_brightness_shift(original: Function, x: Data, brightness: float, scale: bool = True) -> Any:
        return original(x, brightness, scale=True)
