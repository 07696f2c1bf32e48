"""The compiled loss of a file, with the formula that it had there."""

from __future__ import annotations

from typing import Any

from ... import _changes as changes
from ..._formulas import losses as formulas
from ..._keras.families import Family
from .archive import Archive, Config, is_object
from .custom import CustomObjects, missing
from .objects import instance, stock
from .registry import old_loss, registered
from .stock_names import had

_COSINES = ("cosine", "cosine_proximity", "cosine_similarity", "CosineSimilarity")
_HINGES = {"hinge": formulas.keras224_hinge, "squared_hinge": formulas.keras224_squared_hinge}
SYNONYMS = {
    "logcosh": "log_cosh",
    "kullback_leibler_divergence": "kl_divergence",
    "kld": "kl_divergence",
    "KLD": "kl_divergence",
    "huber_loss": "huber",
    "cosine": "cosine_similarity",
    "cosine_proximity": "cosine_similarity",
}


class LossBuilder:
    def __init__(self, archive: Archive, family: Family, custom: CustomObjects) -> None:
        self._archive, self._family, self._custom = archive, family, custom

    def get(self, saved: Any) -> Any:
        if saved is None:
            return None
        name, config = (saved["class_name"], saved["config"]) if is_object(saved) else (saved, None)
        if name == "function" and isinstance(config, str):
            name, config = config, None
        if config is not None and config.get("reduction") == "auto":
            config = {**config, "reduction": "sum_over_batch_size"}
        found, writer = self._custom.override(name), self._archive.writer
        if found is None and not had(writer, "loss", name):
            found = self._custom.any(name)
            if found is None:
                raise missing(f"its loss {name!r} is unknown", name, "function" if config is None else name)
        if found is None and config is not None:
            config = {key: value for key, value in config.items() if key != "fn"}  # the class implies it
            if name == "Huber" and config["reduction"] in ("sum", "none") and changes.HUBER_MEAN.applies_to(writer):
                return self._old(formulas.elementwise_huber, config, "delta")
        if found is None and name in _COSINES:
            return self._cosine(name, config)
        if found is None and name in _HINGES and changes.HINGE_LABELS.applies_to(writer):
            return registered(self._family, _HINGES[name])
        if found is None and config is None and self._stock_name(name):
            return self._stock_name(name)
        found = found or getattr(self._family.api.losses, name, None) or self._custom.any(name)
        if found is None:
            raise missing(f"its loss {name!r} is unknown", name, "function" if config is None else name)
        if config is None:
            return found() if isinstance(found, type) else found
        return instance(found, config) if isinstance(found, type) else found

    def _stock_name(self, name: str) -> str | None:
        return next((each for each in (name, SYNONYMS.get(name, name)) if stock(self._family.api.losses, each)), None)

    def _cosine(self, name: str, config: Any) -> Any:
        is_positive = changes.COSINE_SIGN.applies_to(self._archive.writer)
        if is_positive and not self._archive.has_tf1_initializers:
            if self._custom.any(name):
                return self._custom.any(name) if config is None else instance(self._custom.any(name), config)
            cause = f"the sign of its loss {name!r} is unknown, since TF 1.15 and TF 2.1 sign their files alike"
            raise missing(cause, name, "function")
        if is_positive == changes.COSINE_SIGN.applies_to(self._family.generation):
            stock = "cosine_proximity" if self._family.is_standalone else "cosine_similarity"
            return stock if config is None else instance(self._family.api.losses.CosineSimilarity, config)
        function = formulas.positive_cosine if is_positive else formulas.negative_cosine
        return registered(self._family, function) if config is None else self._old(function, config, "axis")

    def _old(self, function: Any, config: Config, option: str) -> Any:
        common = {key: config[key] for key in ("name", "reduction")}
        return old_loss(self._family)(function.__name__, {option: config[option]} if option in config else {}, **common)
