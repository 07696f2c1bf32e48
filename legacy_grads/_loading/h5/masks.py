"""Works out from a config which layers a mask can reach. In doubt, it can."""

from __future__ import annotations

import re
from typing import Callable

from .archive import MODELS, Config, name_of, settings

RECURRENT = re.compile(r"RNN|SimpleRNN|(CuDNN)?(GRU|LSTM)|ConvLSTM[123]D")
_ENDS_A_MASK = re.compile(r"Flatten|Reshape|Permute|RepeatVector|Dot|.*Pooling[123]D|(Separable)?Conv[123]D")


class MaskFlow:
    def __init__(self, is_custom: Callable[[str], bool]) -> None:
        self._is_custom = is_custom

    def reached(self, model: Config, masked: bool) -> set[str]:
        """The names of the layers that may get a mask. `masked` tells whether the model's inputs may have one."""
        layers = settings(model)["layers"]
        if model["class_name"] == "Sequential":
            sources = [[name_of(before)] for before in layers[:-1]]
            inbound = dict(zip(map(name_of, layers), [[], *sources]))
        else:
            inbound = {name_of(layer): _strings(layer["inbound_nodes"]) for layer in layers}
        reached = {name for name, sources in inbound.items() if masked and not sources}
        emitting: set[str] = set()
        while True:
            before = len(reached) + len(emitting)
            for layer in layers:
                name = name_of(layer)
                if emitting.intersection(inbound[name]):
                    reached.add(name)
                if name not in emitting and self.emits(layer, name in reached):
                    emitting.add(name)
            if len(reached) + len(emitting) == before:
                return reached

    def emits(self, layer: Config, masked: bool) -> bool:
        kind, config = layer["class_name"], settings(layer)
        if self._is_custom(kind) or kind == "Masking" or config.get("mask_zero") or config.get("mask") is not None:
            return True
        if kind == "Bidirectional":
            return self.emits(config["layer"], masked)
        if kind in (*MODELS, "TimeDistributed"):
            return masked or any(self.emits(inner, False) for inner in config.get("layers", [config.get("layer")]))
        if RECURRENT.fullmatch(kind):
            return masked and config["return_sequences"]
        return masked and kind not in ("Lambda", "Embedding") and not _ENDS_A_MASK.fullmatch(kind)


def _strings(value: object) -> list[str]:
    if isinstance(value, (dict, list, tuple)):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []
