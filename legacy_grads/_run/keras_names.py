"""The module paths and names of an old Keras, each traced to where the installed one keeps it."""

from __future__ import annotations

import functools
import importlib
import re
import sys
import types
from typing import Any

from .._changes.versions import TF_2_2, TF_2_10, Version
from . import stock
from .differences import warn_once
from .eras import OLD_NAMES, name_of
from .facade import Facade, gone, no_attribute, table

_PRIVATE = "tensorflow.python.keras"
_PUBLIC = "tensorflow.keras"
_MOVED = {
    r"^optimizer_v2\.learning_rate_schedule": "optimizers.schedules.learning_rate_schedule",
    r"^optimizer_v2|^optimizers\.optimizer_v2": "optimizers.legacy",
    r"^engine\.network": "engine.functional",
    r"^engine\.(training_(?:arrays|generator|eager|distributed|utils))$": r"engine.\1_v1",
    r"^saving\.(hdf5_format|model_config|save|saving_utils|saved_model)\b": r"saving.legacy.\1",
    r"^layers\.recurrent_v2|^layers\.normalization_v2": "layers",
    r"^applications\.resnet50": "applications.resnet",
    r"^applications\.mobilenetv2": "applications.mobilenet_v2",
}
_RENAMED = {
    "Network": "Functional",
    "Container": "Functional",
    "cosine_proximity": "cosine_similarity",
    "huber_loss": "huber",
    "logcosh": "log_cosh",
}
_NEIGHBOURS = {"engine": ("saving",), "utils": ("saving",), "models": ("engine", "saving"), "preprocessing": ("utils",)}
_INSTEAD = {
    "multi_gpu_model": "tf.distribute.MirroredStrategy",
    "KerasClassifier": "the scikeras package",
    "KerasRegressor": "the scikeras package",
    "HDF5Matrix": "the h5py dataset itself",
    "model_to_estimator": "model.fit",
    "export_saved_model": "tf.saved_model.save",
    "load_from_saved_model": "tf.keras.models.load_model",
}


class TfKerasNames:
    """`tf.keras` and `tensorflow.python.keras`. From TF 2 on, `keras` too."""

    def __init__(self, era: Version) -> None:
        self._era, self._major = era, 1 if era.is_tf1 else 2
        self._table_name, self._version = OLD_NAMES[era].keras_table, OLD_NAMES[era].keras
        self._modules: dict[str, Facade] = {}

    @property
    def _table(self) -> dict[str, dict[str, str]]:
        return table(self._table_name) if self._table_name else {}

    def module(self, name: str) -> Any:
        if name not in self._modules and self._has_module(name):
            names = functools.partial(self._names, name)
            self._modules[name] = Facade(name, functools.partial(self._find, name), names)
            vars(self._modules[name]).update(self._dunders() if name.endswith("keras") else {})
        return self._modules.get(name)

    def _dunders(self) -> dict[str, Any]:
        package = sys.modules[stock.SOURCE]
        folder = package.__path__[0].rpartition("src")[0]
        found: dict[str, Any] = {"__version__": self._version, "__file__": f"{folder}__init__.py"}
        return {**found, "src": package, "__path__": [folder]} if stock.PACKAGE == "keras" else found

    def _has_module(self, name: str) -> bool:
        if name.startswith(_PRIVATE):  # from TF 2.6 on that is a Keras of its own, and still is
            return name in self._table and self._era != TF_2_10
        return bool(self._listed_as(name) or stock.api(self._major, relative(name)) or self._source_of(name))

    def _source_of(self, name: str) -> Any:
        path = re.sub(r"^optimizers\.optimizer_v2", "optimizers.legacy", relative(name))
        return name.startswith("keras.") and stock.optional(f"{stock.SOURCE}.{path}")

    def _listed_as(self, module: str) -> list[str]:
        if module.startswith("keras"):
            roots = [_PUBLIC, _PRIVATE]
        else:
            roots = [_PRIVATE if module.startswith(_PRIVATE) else _PUBLIC]
        return [path for path in (f"{root}.{relative(module)}".rstrip(".") for root in roots) if path in self._table]

    def _names(self, module: str) -> list[str]:
        public = None if module.startswith(_PRIVATE) else stock.api(self._major, relative(module))
        listed = [name for path in self._listed_as(module)[:1] for name in self._table[path]]
        is_whole = listed and self._table_name == f"{name_of(self._era)}-tf.keras"  # else it is an earlier era's
        return [*listed, *(dir(public) if public and not is_whole else ())]

    def _find(self, module: str, name: str) -> Any:
        path = relative(module)
        if self._era == TF_2_2 and module.startswith("keras.") and name in ("GRU", "Adagrad", "Adadelta"):
            warn_once(
                f"Here keras.{path}.{name} is that of tf.keras, as in Keras 2.4. In Keras 2.3 it had other defaults. "
                "If the script ran on that, pass reset_after=False to a GRU, and a learning_rate to an optimizer."
            )
        if name == "load_model":
            from .saved_lambdas import load_model

            return load_model
        if not module.startswith(_PRIVATE):
            if not name.startswith("_") and self._is_public_module(f"{path}.{name}".lstrip(".")):
                return self.module(f"{module}.{name}")
            # The optimizers of these names are new classes, which lack `decay`, `get_updates` and `get_gradients`.
            public = stock.api(self._major, f"{path}.legacy") if path == "optimizers" and self._table else None
            for place in (public, stock.api(self._major, path)):
                if hasattr(place, name):
                    return getattr(place, name)
        for listed in self._listed_as(module):
            if name in self._table[listed]:
                return self._from_table(listed, name)
        found = self.module(f"{module}.{name}") or getattr(self._source_of(module), name, None)
        found = self._counterpart(path, name) if found is None and not module.startswith(_PUBLIC) else found
        if found is None:
            raise no_attribute(module, name)
        return found

    def _is_public_module(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        found = getattr(stock.api(self._major, parent), name, None)
        return isinstance(found, types.ModuleType) and stock.api(self._major, path) is not None

    def _from_table(self, module: str, name: str) -> Any:
        home, _, own = (self._table[module][name] or f"{module}:{name}").partition(":")
        if not own:
            return self.module(home) or _foreign(home, module, name)
        if not f"{home}.".startswith((f"{_PRIVATE}.", f"{_PUBLIC}.", "keras_preprocessing.")):
            return getattr(_foreign(home, module, name), own)
        found = self._counterpart(relative(home), own)
        return missing(home, own) if found is None else found

    def _counterpart(self, path: str, name: str) -> Any:
        if path == "optimizers" and hasattr(stock.source("optimizers.optimizer_v1"), name):
            path = "optimizers.optimizer_v1"
        major = 2 if path.endswith("_v2") else 1 if re.search(r"recurrent$|normalization$", path) else self._major
        for pattern, new in _MOVED.items():
            path = re.sub(pattern, new, path)
        section = path.partition(".")[0]
        exact = [stock.api(major, path), stock.optional(f"{stock.SOURCE}.{path}".rstrip("."))]
        places = [stock.api(major, section), *exact] if section == "layers" else [*exact, stock.api(major, section)]
        for each in (section, *_NEIGHBOURS.get(section, ())):
            places += stock.loaded_below(f"{stock.SOURCE}.{each}")
        for candidate in (name, _RENAMED.get(name), name.lstrip("_") if name[:2] != name[:2].lower() else None):
            for place in filter(None, places):
                if candidate in vars(place) and not isinstance(vars(place)[candidate], types.ModuleType):
                    return vars(place)[candidate]
                if candidate and "_tfmw_wrapped_module" in vars(place) and hasattr(place, candidate):
                    return getattr(place, candidate)
        return None


def relative(module: str) -> str:
    return re.sub(r"^(tensorflow\.(python\.)?)?keras(_(?=preprocessing)|\.|$)", "", module)


@functools.lru_cache(maxsize=None)
def missing(home: str, name: str) -> Any:
    fix = f"Use {_INSTEAD[name]}" if name in _INSTEAD else "Copy it into your project from the old Keras's source"
    return gone(name, f"{home}.{name} has no counterpart in the installed Keras. {fix}.")


def _foreign(home: str, module: str, name: str) -> Any:
    """What an old module merely imported."""
    try:
        return importlib.import_module(home)
    except ImportError:
        raise no_attribute(module, name) from None
