"""Puts our code around a library's own."""

from __future__ import annotations

import contextlib
import functools
import importlib.abc
import importlib.util
import inspect
import sys
import threading
from typing import Any, Callable, Iterator, Mapping

# It is called with the original function, and then with that function's arguments.
Around = Callable[..., Any]


def wrapped(original: Any, around: Around) -> Any:
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    with contextlib.suppress(ValueError):  # one written in C has none
        vars(wrapper)["__signature__"] = inspect.signature(original)
    vars(wrapper)["autograph_info__"] = None  # AutoGraph leaves it alone
    return wrapper


def wrap(owner: Any, name: str, around: Around) -> None:
    """Does nothing if the class or module does not itself define `name`, as versions differ."""
    if callable(vars(owner).get(name)):
        setattr(owner, name, wrapped(vars(owner)[name], around))


def argument(function: Any, name: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """What a call passes for a parameter; None if nothing."""
    return kwargs[name] if name in kwargs else dict(zip(inspect.signature(function).parameters, args)).get(name)


class Depth(threading.local):
    """True inside `entered`, on that thread."""

    count = 0

    def __bool__(self) -> bool:
        return self.count > 0

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1


class AfterImport(importlib.abc.MetaPathFinder):
    """Calls a function once the program has imported a package."""

    def __init__(self, package: str, then: Callable[[], None]) -> None:
        self._package = package
        self._then = then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._package:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            spec.loader.exec_module = wrapped(spec.loader.exec_module, self._execute)
        return spec

    def _execute(self, original: Any, module: Any) -> None:
        original(module)
        self._then()
