"""Looks up the classes and functions that a file names."""

from __future__ import annotations

from typing import Any, Mapping

from ..._values.framework_types import Module
from ...errors import FileError

KERAS_MODULES = ("keras.", "tf_keras.", "tensorflow.python.keras.")


class Refusal(FileError):
    """Why a file cannot be opened. The loader puts the file's name in front."""


def missing(what: str, name: str, placeholder: str) -> Refusal:
    return Refusal(f"{what}. {how_to_supply(name, placeholder)}")


def how_to_supply(name: str, placeholder: str) -> str:
    return f'Pass custom_objects={{"{name}": {placeholder}}} (--custom-objects FILE.py on the command line).'


class CustomObjects:
    def __init__(self, given: Mapping[str, Any] | None, keras: Module) -> None:
        self.given = {**keras.utils.get_custom_objects(), **(given or {})}
        # A module that imports LSTM or hard_sigmoid from Keras does not mean to replace the file's.
        self.overrides = {
            name: value for name, value in self.given.items() if callable(value) and not _is_keras_own(name, value)
        }

    def override(self, name: str) -> Any:
        """What takes the place of Keras's own object of this name, if anything."""
        return self.overrides.get(name) or self.overrides.get(name.rpartition(">")[2])

    def for_keras(self) -> dict[str, Any]:
        """Keras's own classes are left out: they may be those of another Keras."""
        functions = {
            name: value for name, value in self.given.items() if callable(value) and not isinstance(value, type)
        }
        return {**{name: value for name, value in functions.items() if name != "hard_sigmoid"}, **self.overrides}

    def any(self, name: str) -> Any:
        found = self.override(name) or self.given.get(name)
        return found if callable(found) else None


def _is_keras_own(name: str, value: object) -> bool:
    is_from_keras = (getattr(value, "__module__", None) or "").startswith(KERAS_MODULES)
    return is_from_keras and getattr(value, "__name__", None) == name
