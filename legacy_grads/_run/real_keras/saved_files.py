"""Lets the old Keras open models that another Python saved, or that were saved under its imitation."""

from __future__ import annotations

from typing import Any, Mapping

from ..._loading.h5.archive import Config
from ..._values.framework_types import Function, Module
from ..._values.patching import Depth, intercepting
from ..saved_lambdas import with_safe_lambda
from .imitation_files import in_old_words, translate_pickles


def open_those_of_others(keras: Module) -> None:
    """Keras would run a Lambda's bytecode whatever Python wrote it, which can crash this one."""
    nesting = Depth()
    translate_pickles(keras)

    @intercepting(keras.layers, "deserialize")
    def deserialize(original: Function, config: Config, custom_objects: Mapping[str, Any] | None = None) -> Any:
        if nesting or not isinstance(config, dict):
            return original(config, custom_objects)
        known = {**keras.utils.get_custom_objects(), **(custom_objects or {})}
        config = in_old_words(config, {**vars(keras.layers), **known}.get)
        with nesting.entered():
            return original(config, with_safe_lambda(config, keras.__version__, known, keras))
