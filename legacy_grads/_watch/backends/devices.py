"""Which framework and device compute, and the settings that make a GPU exact."""

from __future__ import annotations

import importlib.util
import os
import sys

import keras

_NAMES = {"jax": "JAX", "torch": "PyTorch"}


def framework() -> str:
    backend = keras.backend.backend()
    return f"{_NAMES[backend]} {sys.modules[backend].__version__}"


def name() -> str:
    """Of the device that tensors go to by default."""
    is_jax = keras.backend.backend() == "jax"
    kind = sys.modules["jax"].default_backend() if is_jax else keras.ops.zeros(()).device.type
    return "GPU" if kind in ("cuda", "mps", "xpu") else str(kind).upper()


def make_exact() -> None:
    """Turns off TF32, which rounds a GPU's products to 10 bits, and kernels that sum in no fixed order.

    It must come before JAX computes anything.
    """
    if keras.backend.backend() == "jax":
        if importlib.util.find_spec("jax_plugins"):  # it holds the support for GPUs
            os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"
            sys.modules["jax"].config.update("jax_default_matmul_precision", "highest")
    elif name() != "CPU":
        torch = sys.modules["torch"]
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.benchmark = False
        torch.use_deterministic_algorithms(True, warn_only=True)


def notes() -> list[str]:
    note = (
        f"On the {name()}, reduced-precision products and non-deterministic kernels of {framework()} were turned off."
    )
    return [note] if name() == "GPU" else []
