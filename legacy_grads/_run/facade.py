"""A module that finds each of its names on first use."""

from __future__ import annotations

import functools
import importlib.machinery
import json
import pkgutil
import types
from typing import Any, Callable, Iterable, NoReturn

from .._values.framework_types import Module
from ..errors import Error, StackError


class GoneAttribute(Error, AttributeError):
    """An old name with no counterpart. `hasattr` is false for it."""


class GoneImport(Error, ImportError):
    pass


class Facade(types.ModuleType):
    def __init__(self, name: str, find: Callable[[str], Any], names: Callable[[], Iterable[str]]) -> None:
        super().__init__(name)
        self.__path__ = []
        self.__spec__ = importlib.machinery.ModuleSpec(name, None, is_package=True)
        self.__find, self.__names = find, names

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in self.__names() if not each.startswith("_") and hasattr(self, each)]
        if name.startswith("__") and name not in self.__names():
            raise no_attribute(self.__name__, name)
        value = vars(self)[name] = self.__find(name)
        return value

    def __dir__(self) -> Iterable[str]:
        return {*self.__all__, *(name for name in vars(self) if not name.startswith("_Facade"))}


def overlay(module: Module, name: str | None = None, **replaced: Any) -> Any:
    """The module with some names replaced, for those who use it through this."""
    facade = Facade(name or module.__name__, functools.partial(getattr, module), lambda: dir(module))
    vars(facade).update(replaced)
    return facade


def no_attribute(module: str, name: str) -> AttributeError:
    return AttributeError(f"module {module!r} has no attribute {name!r}")


class RemovedName(type):
    """The type of a class or function that can be imported and given to `isinstance`, but refuses any use."""

    _message: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise StackError(cls._message)

    def __getattr__(cls, name: str) -> NoReturn:
        raise GoneAttribute(cls._message)


def gone(name: str, message: str) -> Any:
    return RemovedName(name, (), {"_message": message})


@functools.lru_cache(maxsize=None)
def table(name: str) -> dict[str, Any]:
    """What scripts/record_old_names.py found on the old stack."""
    return json.loads(pkgutil.get_data(__name__, f"names/{name}.json") or "")
