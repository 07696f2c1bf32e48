"""Before 3.7, Keras saves a function by its bare name, and would read our `hinge` back as its own."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .._values.framework_types import Function, Module
from .._values.patching import intercepting

MODULE = "keras.src.saving.serialization_lib"


def keep_registered_names() -> None:
    """Makes Keras 3 save our functions, and no others, under the names that they are registered by."""
    saving = sys.modules.get(MODULE)
    if hasattr(saving, "_get_class_or_fn_config") and "keras.src.backend.common.keras_tensor" in sys.modules:
        _patch(saving)


@functools.lru_cache(maxsize=None)
def _patch(saving: Module) -> None:
    @intercepting(saving, "_get_class_or_fn_config")
    def config_of(stock: Function, value: object) -> Any:
        config = stock(value)
        if isinstance(config, str) and ">" not in config and hasattr(value, "__code__"):
            name = saving.object_registration.get_registered_name(value)
            return name if name.startswith(("legacy_grads>", "legacy_grads.pinned>")) else config
        return config
