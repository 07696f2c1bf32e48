from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    """Where a gradient is taken: the mode, the two versions, and the backend that follows from the mode."""

    mode: str
    tensorflow: str
    keras: str
    backend: str

    def __str__(self) -> str:
        return f"TensorFlow {self.tensorflow}, Keras {self.keras}, {self.mode} mode, {self.backend} backend"
