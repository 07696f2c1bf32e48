from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    """Says where a gradient is taken.

    Attributes:
        mode: "eager" or "graph".
        tensorflow, keras: the two versions.
        backend: "tape" or "graph", which follows from the mode.

    Examples:
        >>> runtime = lg.gradients(model, x, y).runtime
        >>> runtime.mode, runtime.backend, runtime.tensorflow == tf.__version__
        ('eager', 'tape', True)
    """

    mode: str
    tensorflow: str
    keras: str
    backend: str

    def __str__(self) -> str:
        if not self.tensorflow:  # a side of `parity` on another backend of Keras 3
            return f"{self.backend}, Keras {self.keras}"
        return f"TensorFlow {self.tensorflow}, Keras {self.keras}, {self.mode} mode, {self.backend} backend"
