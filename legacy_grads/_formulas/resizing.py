"""The bilinear upsampling of standalone Keras."""

from __future__ import annotations

from typing import Sequence

from .._keras.process import require_tensorflow
from .._tensorflow.core import tf
from .._values.framework_types import Tensor


def bilinear_from_corners(x: Tensor, factors: Sequence[int], data_format: str) -> Tensor:
    """Upsamples to float32 from the pixels' top-left corners, where later versions take their centres."""
    require_tensorflow("The old bilinear resize")
    is_first = data_format == "channels_first"
    images = tf.transpose(x, [0, 2, 3, 1]) if is_first else x
    resized = tf.compat.v1.image.resize_bilinear(images, tf.shape(images)[1:3] * factors)
    return tf.transpose(resized, [0, 3, 1, 2]) if is_first else resized
