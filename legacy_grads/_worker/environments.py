"""The stacks' environments in the user's cache: where they are, and which are ready."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import sys
from typing import Any

from .._tensorflow.core import release
from .._values.cache import folder_of as folder_of
from .._values.names import nearest
from .._values.side import python_in
from .._values.stacks import EVERY_STACK, Stack
from .._values.writing import written_whole
from ..errors import RequestError, StackError

# Written last, so that an interrupted build never looks ready.
_READY = "legacy-grads-stack.json"
_FORMAT, _VERSION = "legacy-grads stack", 1


def stack_named(name: str) -> Stack:
    if name not in EVERY_STACK:
        raise RequestError(f"There is no stack {name!r}.{nearest(name, EVERY_STACK)}")
    return EVERY_STACK[name]


def mark_ready(name: str, version: str) -> None:
    with written_whole(os.path.join(folder_of(name), _READY)) as file:
        file.write(json.dumps({"format": _FORMAT, "version": _VERSION, stack_named(name).framework: version}).encode())


def unmark(name: str) -> None:
    path = os.path.join(folder_of(name), _READY)
    if os.path.exists(path):
        os.remove(path)


def built_version(name: str) -> str | None:
    """The version of the framework in a stack that is ready; None for any other."""
    try:
        with open(os.path.join(folder_of(name), _READY), "rb") as file:
            version: Any = json.load(file)[stack_named(name).framework]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return version if os.path.exists(python_in(folder_of(name))) and stack_named(name).has(release(version)) else None


def python_of(name: str) -> str:
    """The Python that serves a stack: the one built for it or, failing that, this one if it is that stack."""
    if built_version(name):
        return python_in(folder_of(name))
    if is_this_python(name):
        return sys.executable
    state = "was not built to the end, or has another version" if os.path.isdir(folder_of(name)) else "is not built"
    raise StackError(
        f"The stack {name} {state}. Run: legacy-grads stack create {name}. Or name a Python that has it as the side."
    )


def is_this_python(name: str) -> bool:
    """Goes by the installed packages' names, since importing TensorFlow takes seconds."""
    stack = stack_named(name)
    return (
        stack.has(installed(stack.framework))
        and all(installed(name) for name in ("jax", "keras") if name in stack.packages)
        and ("keras==2.2.4" not in stack.packages or bool(installed("keras")))
        and ("tf-keras" not in stack.packages or bool(installed("tf_keras")))
    )


def installed(package: str) -> tuple[int, ...]:
    """Its major and minor version; empty if it is not there."""
    module = sys.modules.get(package)
    if hasattr(module, "__version__"):
        return release(module.__version__)  # type: ignore[union-attr]
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        return ()
    site = glob.escape(os.path.dirname(os.path.dirname(spec.origin)))
    for folder in glob.glob(os.path.join(site, "*-info")):
        name, _, version = os.path.basename(folder).lower().partition("-")
        if name in (package, *(f"{package}_{build}" for build in ("cpu", "gpu", "macos", "intel"))):
            return release(version)
    return ()
