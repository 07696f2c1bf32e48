"""Decides between Keras and plain PyTorch for a program that imports both, whichever it imports first."""

from __future__ import annotations

import pathlib
import re
from typing import Collection

_IMPORTS_TORCH = re.compile(rb"^\s*(import|from)\s+torch\b", re.MULTILINE)
_BUILDS = rb"(Model|Sequential|Input|Layer|layers|models|applications|saving|optimizers)\b"
_BUILDS_WITH_KERAS = re.compile(rb"^[^#\n]*\bkeras(\.|\s+import\s[^#\n]*\b)" + _BUILDS, re.MULTILINE)
_TRAINS_WITH_TENSORFLOW = re.compile(rb"^[^#\n]*\btf\.[\w.]*(GradientTape|Optimizer|gradients)\(", re.MULTILINE)
_DEFINES_MODULES = re.compile(rb"\bnn\.(Module|Sequential)\b")


def awaited(frameworks: Collection[str], program: str, names_a_backend: bool) -> list[str]:
    """Those whose import starts the watch. A port may import Keras for its data, and Keras's user a DataLoader."""
    path = pathlib.Path(program)
    source = path.read_bytes() if path.is_file() else b""
    if names_a_backend or _BUILDS_WITH_KERAS.search(source) or _TRAINS_WITH_TENSORFLOW.search(source):
        return [name for name in frameworks if name != "torch"]
    is_a_port = "torch" in frameworks and _IMPORTS_TORCH.search(source) and _DEFINES_MODULES.search(source)
    return ["torch"] if is_a_port else list(frameworks)
