"""What `from keras.layers import *` and its like give."""

from __future__ import annotations

import builtins
from typing import Sequence

from ..._backend.namespace import OURS
from ..._values.old_losses import OLD_LOSSES
from .fates import IN_KERAS_3, KERAS_MODULES
from .names import name_of
from .signatures import KERAS

BUILTINS = frozenset(dir(builtins))
# The old modules had no `__all__`, so a star also gave what they had imported for themselves. Those of Keras 3 do not.
_OF_KERAS = ("activations", "constraints", "initializers", "losses", "optimizers", "regularizers")
_OF_OTHERS = {"np": "numpy", "tf": "tensorflow", **{name: name for name in ("copy", "json", "os", "time", "warnings")}}


def is_known_in(module: str, local: str) -> bool:
    name = name_of(f"{module}.{local}")
    if name.path == f"K.{local}":
        return local in OURS
    is_kept = name.path in IN_KERAS_3["tf.keras"] and name.path not in KERAS_MODULES
    return is_kept or name.path in KERAS or (name.path == f"keras.losses.{local}" and local in OLD_LOSSES)


def by_the_way(modules: Sequence[str], local: str) -> str | None:
    """The module that an old Keras passed on under this name."""
    stars = [name for name in map(name_of, modules) if name.flavour and name.path != "keras"]
    if not stars:
        return None
    root = "keras" if stars[-1].flavour == "keras" else "tensorflow.keras"
    return f"{root}.backend" if local == "K" else f"{root}.{local}" if local in _OF_KERAS else _OF_OTHERS.get(local)


def is_a_module_by_the_way(spelled: str) -> bool:
    return spelled in _OF_OTHERS.values() or name_of(spelled).path in ("K", *(f"keras.{x}" for x in _OF_KERAS))


def name_from_stars(modules: Sequence[str], local: str) -> str | None:
    """The dotted name behind one that is bound nowhere. If no module is known to have it, the last of Keras's may."""
    ours = [module for module in reversed(modules) if name_of(module).is_framework]
    known = next((module for module in ours if is_known_in(module, local)), None)
    if known is not None:
        return f"{known}.{local}"
    if local in BUILTINS or local.startswith("_") or not ours:
        return None
    return by_the_way(modules, local) or f"{ours[0]}.{local}"
