"""Activations whose formula a later Keras changed."""

from __future__ import annotations

from typing import Any

from .._tensorflow.core import tf


def keras2_hard_sigmoid(x: Any) -> Any:
    return tf.clip_by_value(x * 0.2 + 0.5, 0.0, 1.0)
