"""The arguments of Keras's classes, functions and methods. `nox -s sweep` reads them off the real stacks.

A signature only names arguments. Whether a use keeps its meaning is in `measured`.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Mapping, NamedTuple

from .renamed import renamed_in

RECURRENT = ("LSTM", "GRU", "SimpleRNN")


class Signature(NamedTuple):
    positional: tuple[str, ...]  # those that stand at the same place in every version
    keywords: frozenset[str]
    renamed: Mapping[str, str]


def signature(text: str) -> Signature:
    """Positional names, then `|` and keywords. `old>new` is a keyword that changed its name."""
    positional, _, others = text.partition("|")
    renamed = dict(word.split(">") for word in others.split() if ">" in word)
    keywords = {*positional.split(), *(word.rpartition(">")[2] for word in others.split())}
    return Signature(tuple(positional.split()), frozenset(keywords), renamed)


def _in_every_version(path: str, versions: Mapping[str, str]) -> Signature:
    renamed = renamed_in(path)
    each_version = list(map(signature, versions.values()))
    positional = []
    for names in zip(*(known.positional for known in each_version)):
        todays = {renamed.get(name, name) for name in names}
        if len(todays) > 1:
            break
        positional.append(todays.pop())
    keywords = {renamed.get(name, name) for known in each_version for name in known.keywords}
    return Signature(tuple(positional), frozenset(keywords), renamed)


_PARAMETERS = json.loads(Path(__file__).with_name("parameters.json").read_text("utf-8"))
SWEPT = {path: _in_every_version(path, versions) for path, versions in _PARAMETERS.items()}


def swept_in(*modules: str) -> dict[str, Signature]:
    return {path: known for path, known in SWEPT.items() if path.rpartition(".")[0] in modules}


LAYERS = {path: known for path, known in swept_in("keras.layers").items() if not path.islower()}
OPTIMIZERS = swept_in("keras.optimizers")
RANDOM_INITIALIZERS = {path for path, known in swept_in("keras.initializers").items() if "seed" in known.keywords}

# What every program of the sweep is built with. The scripts in tests/migrate/catalog try their arguments.
BY_HAND = {
    "keras.activations.get": signature("identifier"),
    "keras.initializers.get": signature("identifier"),
    "keras.layers.Input": signature("shape | batch_shape dtype name tensor"),
    "keras.layers.InputLayer": signature("shape | input_shape>shape name"),
    "keras.models.Model": signature("inputs outputs | name input>inputs output>outputs"),
    "keras.models.Sequential": signature("layers | name"),
}
OTHERS = {
    **BY_HAND,
    **{path: known for path, known in swept_in("keras.layers").items() if path not in LAYERS},
    **{
        path: known
        for path, known in swept_in("keras.losses", "keras.metrics").items()
        if "y_true" not in known.keywords
    },
    **swept_in("keras.callbacks", "keras.constraints", "keras.initializers", "keras.regularizers"),
    **swept_in("keras.optimizers.schedules"),
}
KERAS = {**LAYERS, **OTHERS, **OPTIMIZERS}

METHODS_BY_HAND = {"get_layer": signature("name index"), "predict_on_batch": signature("x"), "summary": signature("")}
METHODS = {**METHODS_BY_HAND, **{path.rpartition(".")[2]: known for path, known in swept_in("Model").items()}}
