"""What depends on the number of axes: a vector that meets a column, and a Dot of more than three."""

from __future__ import annotations

import ast
import collections
import re

from ... import _changes as changes
from ..._values import nest
from .. import facts
from ..findings import Severity
from ..kind_tables import MODEL
from ..known.signatures import METHODS, SWEPT
from ..script import Script
from ..syntax import index_of

_FUNCTIONS = {"fit": "train", "train_on_batch": "train", "evaluate": "test", "test_on_batch": "test"}
_FUNCTIONS.update(dict.fromkeys(("predict", "predict_on_batch"), "predict"))
_RESHAPING = re.compile("reshape|ravel|flatten|squeeze|expand_dims")


def check(script: Script) -> None:
    _check_vectors(script)
    for call in script.calls("keras.layers.Dot", "keras.layers.dot"):
        axes = script.constant(script.arguments(call, SWEPT[script.name(call).path]), "axes")
        has_many = any(isinstance(axis, int) and axis > 2 for axis in nest.flatten(axes))
        if has_many or script.fact(_has_three_axes_a_row):
            message = "With more than three axes, Dot now gives another product. Call K.batch_dot in a Lambda."
            severity = Severity.CHANGES if has_many else Severity.UNKNOWN
            script.changed(changes.BATCH_DOT, call, message, severity=severity)


def _has_three_axes_a_row(script: Script) -> bool:
    """Whether the program shows such a tensor, anywhere."""
    layers = script.uses_in("keras.layers")
    if any(re.search("[23]D", script.name(layer).last) for layer in layers):
        return True
    calls = (call for call in map(script.call_of, layers) if call)
    shapes = (
        script.program.assigned(value)
        for call in calls
        for value in (*call.args[:1], *(each.value for each in call.keywords if "shape" in (each.arg or "")))
    )
    return any(isinstance(shape, ast.Tuple) and len(shape.elts) > 2 for shape in shapes)


def _check_vectors(script: Script) -> None:
    """Keras 2 made a column of any vector. Keras 3 fails if one function of a model meets a vector and a column."""
    given = collections.defaultdict(list)
    for method, function in _FUNCTIONS.items():
        for call in (
            each for each in script.method_calls(method, of={MODEL}) if not facts.is_of_pinned_model(script, each)
        ):
            model = ast.dump(call.func.value)  # type: ignore[attr-defined]
            arguments = {name: each.value for name, each in script.arguments(call, METHODS[method]).items()}
            validation = getattr(script.program.assigned(arguments.get("validation_data", call)), "elts", ())
            for name, value in zip("xy", validation):
                given[model, "test", name].append((call, value))
            for name in set("xy") & set(arguments):
                given[model, function, name].append((call, arguments[name]))
    for (_, _, name), uses in given.items():
        # An input is a vector only for a model of one feature.
        if name == "y" or script.fact(_has_one_feature):
            reshaped = [call for call, value in uses if _changes_the_rank(script, value)]
            message = f"Keras 3 fails if {name} is a vector in one call and a column in another. Give it one shape."
            if len(reshaped) < len(uses):
                for call in reshaped:
                    script.changed(changes.VECTORS_AS_COLUMNS, call, message)


def _has_one_feature(script: Script) -> bool:
    calls = (call for call in map(script.call_of, script.uses_in("keras.layers")) if call)
    given = [(k.arg, k.value) for call in calls for k in call.keywords]
    given += [("shape", call.args[0]) for call in script.calls("keras.layers.Input") if call.args]
    sizes = (script.program.constant(value) for name, value in given if name in ("shape", "input_shape", "input_dim"))
    return any(size in (1, (1,), [1]) for size in sizes)


def _changes_the_rank(script: Script, node: ast.AST) -> bool:
    value = script.program.assigned(node)
    if isinstance(value, ast.Subscript):
        last = [*getattr(index_of(value), "elts", ()), *getattr(value.slice, "dims", ())][-1:]
        return any(not isinstance(each, ast.Slice) for each in last) or _changes_the_rank(script, value.value)
    return isinstance(value, ast.Call) and bool(_RESHAPING.fullmatch(getattr(value.func, "attr", "")))
