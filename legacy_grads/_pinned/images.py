"""Random changes of images, as the package keras-preprocessing made them."""

from __future__ import annotations

import importlib
from typing import Any

from .._formulas import images
from .._values.framework_types import Data
from . import keras3

keras3.load()
_stock = importlib.import_module("tensorflow.keras.preprocessing.image")
_UNCHANGED = {"theta": 0, "tx": 0, "ty": 0, "shear": 0, "zx": 1, "zy": 1}


class ImageDataGenerator(_stock.ImageDataGenerator):  # type: ignore[misc,name-defined]
    """The `ImageDataGenerator` that changes and whitens images as keras-preprocessing 1.1 did.

    That of Keras 3 swaps the two axes, and turns about another centre. It turns an image in the range of 0 to 1
    black when it changes the brightness, and its ZCA has another epsilon.

    Args:
        *args, **options: as in Keras 2.2.4.

    Raises:
        lg.Error: when it turns or whitens an image, if SciPy is not installed.

    Examples:
        >>> image = np.arange(4.0).reshape(2, 2, 1)
        >>> pinned.ImageDataGenerator().apply_transform(image, {"tx": 1}).ravel().tolist()
        [2.0, 3.0, 2.0, 3.0]
    """

    def apply_transform(self, x: Data, transform_parameters: dict[str, Any]) -> Any:
        given = {name: transform_parameters.get(name, value) for name, value in _UNCHANGED.items()}
        axes = {name: getattr(self, name) - 1 for name in ("row_axis", "col_axis", "channel_axis")}
        x = images.warped(x, **given, **axes, fill_mode=self.fill_mode, cval=self.cval, order=self.interpolation_order)
        x = super().apply_transform(x, {**transform_parameters, **_UNCHANGED, "brightness": None})
        brightness = transform_parameters.get("brightness")
        if brightness is None:
            return x
        return _stock.img_to_array(images.Brightness(_stock.array_to_img(x)).enhance(brightness))

    def fit(self, x: Data, augment: bool = False, rounds: int = 1, seed: int | None = None) -> None:
        images.fit(_stock.ImageDataGenerator.fit, self, x, augment, rounds, seed)
