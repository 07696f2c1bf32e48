"""Keras imports SciPy, PyYAML and distutils at once, though few scripts use them, and TensorFlow needs none."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import sys
from typing import Any, Iterator

from ..._tensorflow.core import release
from ..facade import Facade, gone

# By package: the name to install, and the modules that Keras imports.
_PACKAGES = {
    "scipy": ("scipy", ("scipy", "scipy.linalg", "scipy.ndimage", "scipy.sparse")),
    "yaml": ("pyyaml", ("yaml",)),
    "distutils": ("setuptools", ("distutils", "distutils.version")),
}
# Without SciPy nothing is one of its matrices.
_KNOWN = {"scipy.sparse.issparse": lambda value: False, "distutils.version.StrictVersion": release}


@contextlib.contextmanager
def for_absent_packages() -> Iterator[None]:
    """Lets Keras import stand-ins for packages that are missing. The script's own import still fails."""
    modules: dict[str, Any] = {}

    def find(module: str, distribution: str, name: str) -> Any:
        path = f"{module}.{name}"
        found = modules.get(path) or _KNOWN.get(path)
        return found or gone(name, f"Keras needs {path} for this. Install it: pip install {distribution}")

    for package, (distribution, names) in _PACKAGES.items():
        if importlib.util.find_spec(package) is None:
            modules.update({name: Facade(name, functools.partial(find, name, distribution), list) for name in names})
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
