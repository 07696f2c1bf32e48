"""Finds the uses of Keras that the sweep measures, each with its traits."""

from __future__ import annotations

import ast
from typing import Iterator, NamedTuple

from . import facts
from .kind_tables import MODEL
from .known.measured import CALL, FORM, FUNCTION, OBJECT, TEXT, Traits
from .known.signatures import OPTIMIZERS, SWEPT, Signature, swept_in
from .program import NOT_CONSTANT
from .script import Argument, Script
from .syntax import text_of

_PINS = {
    **{f"pinned.{path.rpartition('.')[2]}": path for path in (*OPTIMIZERS, *swept_in("keras.callbacks"))},
    "pinned.BatchNormalization": "keras.layers.BatchNormalization",
    "pinned.Constant": "keras.initializers.Constant",
    "pinned.ImageDataGenerator": "keras.preprocessing.image.ImageDataGenerator",
    "pinned.TimeDistributed": "keras.layers.TimeDistributed",
    "pinned.compile": "Model.compile",
}
_METHODS = [path.rpartition(".")[2] for path in swept_in("Model")]
_OPTIMIZERS_BY_TEXT = {path.lower(): path for path in OPTIMIZERS}
_FREE_TEXT = frozenset(
    """bias_axes equation filename filepath filters input_text log_dir mask_token name oov_token path separator split
    text""".split()  # noqa: SIM905
)
# By the last word of an argument: the module whose members it takes by name.
_MODULES = {
    "activation": "keras.activations",
    "constraint": "keras.constraints",
    "initializer": "keras.initializers",
    "loss": "keras.losses",
    "metrics": "keras.metrics",
    "optimizer": "keras.optimizers",
    "regularizer": "keras.regularizers",
}


class KerasUse(NamedTuple):
    node: ast.expr
    path: str
    traits: Traits
    is_pinned: bool = False


def uses_in(script: Script) -> Iterator[KerasUse]:
    """Those of this file."""
    for node, name in script.references:
        path = _PINS.get(name.path, name.path)
        if path not in SWEPT:
            continue
        call, known = script.call_of(node), SWEPT[path]
        if name.path == "pinned.compile":
            known = known._replace(positional=("model", *known.positional))
        if call is not None:
            yield from _of_call(script, call, name.path, known, is_pinned=name.path in _PINS)
        elif "y_true" in known.keywords or name.is_in("keras.activations"):
            yield KerasUse(node, path, {FORM: FUNCTION})
    for method in _METHODS:
        for call in filter(script.holds, script.method_calls(method, of={MODEL})):
            is_pinned = facts.is_of_pinned_model(script, call)
            yield from _of_call(script, call, f"Model.{method}", SWEPT[f"Model.{method}"], is_pinned=is_pinned)


def _of_call(script: Script, call: ast.Call, path: str, known: Signature, *, is_pinned: bool) -> Iterator[KerasUse]:
    arguments = {name: given for name, given in script.arguments(call, known).items() if name in known.keywords}
    traits = {name: _kind_of(name, script.program.constant(given.value)) for name, given in arguments.items()}
    yield KerasUse(call, path, {FORM: CALL, **traits}, is_pinned)
    yield from _named_by_text(script, arguments)


def _named_by_text(script: Script, arguments: dict[str, Argument]) -> Iterator[KerasUse]:
    for name, given in arguments.items():
        module = _MODULES.get(name.rpartition("_")[2])
        if module is None:
            continue
        for part in script.parts_of(given.value):
            if text_of(part) is not None:
                path = f"{module}.{text_of(part)}"
                is_written_here = given.value in script.program.ancestors(part)  # and not in a variable
                yield KerasUse(
                    part if is_written_here else given.value, _OPTIMIZERS_BY_TEXT.get(path.lower(), path), {FORM: TEXT}
                )


def _kind_of(argument: str, value: object) -> str:
    if value is NOT_CONSTANT:
        return OBJECT
    if isinstance(value, str):
        is_free = argument in _FREE_TEXT or argument.rpartition("_")[2] in _MODULES
        return "text" if is_free else repr(value.replace(" ", "_"))
    if value is None or (isinstance(value, bool) and argument != "verbose"):
        return repr(value)
    if isinstance(value, (int, float)):
        return "positive" if value > 0 else "negative" if value < 0 else "0"
    return "sequence"
