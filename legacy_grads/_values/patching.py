"""Puts our code around a library's own."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib.abc
import inspect
import sys
import threading
from types import ModuleType
from typing import Any, Callable, Iterator, Mapping, Sequence

from .framework_types import Module

Function = Callable[..., Any]
# It is called with the original function, and then with that function's arguments.
Around = Callable[..., Any]


def without_autograph(function: Function) -> Any:
    """Marks a function of ours, so that AutoGraph does not rewrite it. Each mark is for some of its versions."""
    vars(function).update({"autograph_info__": None, "__ag_compiled": True})
    return function


def disguised(original: Function, replacement: Function) -> Any:
    """Gives the replacement the original's name, docstring and module."""
    return without_autograph(functools.wraps(original)(replacement))


def wrapped(original: Function, around: Around) -> Any:
    """A function that looks like the original, down to the signature that Keras reads, and calls `around`."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    disguised(original, wrapper)
    with contextlib.suppress(ValueError):  # one written in C has none
        vars(wrapper)["__signature__"] = inspect.signature(original)
    return wrapper


def intercept(owner: object, name: str, around: Around) -> None:
    """Wraps a function of a module, or a method that a class defines or inherits, for good."""
    setattr(owner, name, wrapped(getattr(owner, name), around))


def intercepting(owner: object, name: str) -> Callable[[Around], None]:
    """`intercept` as a decorator."""
    return functools.partial(intercept, owner, name)


def wrap(owner: object, name: str, around: Around) -> None:
    """Like `intercept`, but does nothing if the class or module does not itself define `name`, as versions differ."""
    if callable(vars(owner).get(name)):
        setattr(owner, name, wrapped(vars(owner)[name], around))


@contextlib.contextmanager
def patched(owner: Any, name: str, value: object) -> Iterator[None]:
    """Sets an attribute of a class or an instance for a while, past Keras's attribute tracking."""
    if isinstance(owner, type):
        set_it, delete_it = functools.partial(setattr, owner), functools.partial(delattr, owner)
    else:
        set_it, delete_it = vars(owner).__setitem__, vars(owner).__delitem__
    was_there, before = name in vars(owner), vars(owner).get(name)
    set_it(name, value)
    try:
        yield
    finally:
        if was_there:
            set_it(name, before)
        else:
            delete_it(name)


def argument(function: Function, name: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """What a call passes for a parameter; None if nothing."""
    return kwargs[name] if name in kwargs else dict(zip(inspect.signature(function).parameters, args)).get(name)


class Depth(threading.local):
    """Tells whether this thread is inside `entered`."""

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
    """In `sys.meta_path`, it calls a function after each import of a module."""

    def __init__(self, module: str, then: Callable[[], None]) -> None:
        self._module = module
        self._then = then

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Module = None) -> Any:
        if name != self._module:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = copy.copy(spec.loader)  # it may serve other modules too
                intercept(spec.loader, "exec_module", self._execute)
                return spec
        return None

    def _execute(self, original: Function, module: ModuleType) -> None:
        original(module)
        self._then()
