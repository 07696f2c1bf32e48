"""Which device computes, and the settings that make it repeat itself."""

from __future__ import annotations

import functools
import os
import types
from typing import Any

from ...._tensorflow.core import internal, tf
from ...._values.framework_types import Operation

_FOR_OLD_VERSIONS = ("TF_DETERMINISTIC_OPS", "TF_CUDNN_DETERMINISTIC")


def name() -> str:
    """Of the device that ops go to by default."""
    config = tf.config.experimental
    gpus = config.get_visible_devices("GPU")
    if not gpus:
        return "CPU"
    model = config.get_device_details(gpus[0]).get("device_name") if hasattr(config, "get_device_details") else None
    return f"GPU ({model})" if model else "GPU"


def make_exact() -> None:
    """Turns off TF32, which rounds a GPU's products to 10 bits, and kernels that sum in no fixed order."""
    config = tf.config.experimental
    if hasattr(config, "enable_tensor_float_32_execution"):
        config.enable_tensor_float_32_execution(False)
    if hasattr(config, "enable_op_determinism"):
        config.enable_op_determinism()
        _seed_every_graph()
        _keep_fused_cross_entropy()
    else:
        os.environ.update(dict.fromkeys(_FOR_OLD_VERSIONS, "1"))


def allow_any_kernel() -> bool:
    """For a model with an op that has no deterministic kernel. Returns whether that changed anything."""
    config = internal("framework.config")
    if not (hasattr(config, "is_op_determinism_enabled") and config.is_op_determinism_enabled()):
        return False
    config.disable_op_determinism()
    return True


@functools.lru_cache(maxsize=None)
def _seed_every_graph() -> None:
    """Under determinism a random op needs a seed, and a graph that a spec makes for itself has none."""
    module = internal("framework.random_seed")
    get_seed = module.get_seed

    def seeded(op_seed: Any) -> Any:
        if not tf.executing_eagerly() and tf.compat.v1.get_default_graph().seed is None:
            tf.compat.v1.get_default_graph().seed = 0
        return get_seed(op_seed)

    module.get_seed = seeded


@functools.lru_cache(maxsize=None)
def _keep_fused_cross_entropy() -> None:
    """Under determinism TensorFlow swaps in a formula with another gradient, where labels do not sum to 1.

    A comparison must see what training computes. So the fused kernels stay, on the CPU, where they are deterministic.
    """
    nn_ops = internal("ops.nn_ops")
    nn_ops.config = types.SimpleNamespace(**{**vars(nn_ops.config), "is_op_determinism_enabled": lambda: False})

    def on_cpu(op: Operation, *args: Any, **kwargs: Any) -> Any:
        with tf.device("CPU:0"):
            return op(*args, **kwargs)

    for op in ("softmax_cross_entropy_with_logits", "sparse_softmax_cross_entropy_with_logits"):
        setattr(nn_ops.gen_nn_ops, op, functools.partial(on_cpu, getattr(nn_ops.gen_nn_ops, op)))
