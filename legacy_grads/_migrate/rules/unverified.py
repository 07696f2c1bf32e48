"""Every use of TensorFlow and Keras that no other rule has vouched for or reported."""

from __future__ import annotations

import ast
import collections
import io

from .. import facts
from ..kind_tables import (
    CALLBACK,
    HISTORY,
    KERAS_KINDS,
    LAYER,
    LAZY,
    MODEL,
    MODEL_LOSS,
    OPTIMIZER,
    OWN,
    RAW,
    SESSION,
    TAPE,
    TENSOR,
    UNKNOWN,
    VARIABLE,
    WEIGHT,
)
from ..known.names import MODULES
from ..known.old_attributes import OLD_ATTRIBUTES
from ..known.signatures import KERAS
from ..script import Script
from ..syntax import text_of

_OF_LAYERS = """count_params get_weights input non_trainable_weights output set_weights trainable trainable_variables
    trainable_weights variables weights"""
_OF_TENSORS = "dtype get_shape shape"
SAFE_ATTRIBUTES = {
    kind: frozenset(names.split())
    for kind, names in {
        MODEL: f"{_OF_LAYERS} add history inputs layers optimizer outputs stop_training",
        LAYER: f"""{_OF_LAYERS} backward_layer beta bias built embeddings filters forward_layer gamma kernel kernel_size
            moving_mean moving_variance supports_masking units""",
        OPTIMIZER: "iterations learning_rate",
        CALLBACK: "history model set_model",
        HISTORY: "epoch get history items keys values",
        SESSION: "close",
        TAPE: "gradient watch",
        MODEL_LOSS: "feeds inputs loss sample_weights targets",
        **dict.fromkeys((TENSOR, LAZY, WEIGHT, VARIABLE), _OF_TENSORS),
    }.items()
}
_WHEN_EAGER = frozenset(("numpy", "assign", "assign_add", "assign_sub", "losses"))
_ASSIGNABLE = ("trainable", "stop_training", "supports_masking", "built")
_PLAIN_TYPES = (list, dict, set, str, float, io.TextIOWrapper, collections.deque)
_OF_ARRAYS = (
    "astype flatten max min reshape size T tolist mean sum std copy dot ravel squeeze item argmax ndim transpose"
)
_OF_PLAIN_VALUES = {name for each in _PLAIN_TYPES for name in dir(each)} | set(_OF_ARRAYS.split())
_OF_ANY = frozenset().union(*SAFE_ATTRIBUTES.values(), _OF_PLAIN_VALUES)


def check_names(script: Script) -> None:
    for node, name in script.references:
        if name.is_framework and node not in script.settled and not _is_harmless(script, node):
            script.doubt(node, f"No test shows that {name.spelled} works on the newest stack, with the same numbers.")


def check_attributes(script: Script) -> None:
    if not script.uses_framework:
        return
    for node in script.program.by_type[ast.Attribute]:
        if node not in script.settled and script.program.name(node) is None and not node.attr.startswith("__"):
            _check_attribute(script, node, node.value, node.attr, is_stored=not isinstance(node.ctx, ast.Load))
    for call in script.program.by_type[ast.Call]:
        function = getattr(call.func, "id", "")
        if function in ("getattr", "hasattr", "setattr") and len(call.args) > 1:
            attribute = text_of(script.program.assigned(call.args[1])) or "an attribute that is named at run time"
            _check_attribute(script, call, call.args[0], attribute, is_stored=function == "setattr")
        is_copy = script.name(call).is_in("copy", "pickle", "joblib")
        if function in ("eval", "exec") or (is_copy and any(script.kinds.names(x) & KERAS_KINDS for x in call.args)):
            script.doubt(call, "What this does with the objects of Keras cannot be seen from here.")


def _is_harmless(script: Script, node: ast.expr) -> bool:
    name, program = script.name(node), script.program
    if name.is_in("lg"):
        return True
    if program.is_alias_definition(node, name):
        return True
    outer = next(ancestor for ancestor in program.ancestors(node) if not isinstance(ancestor, ast.Tuple))
    is_tested_for = getattr(getattr(outer, "func", None), "id", "") == "isinstance" or isinstance(outer, ast.Compare)
    return is_tested_for and name.path in KERAS and name.path not in MODULES and not _had_kin(script, name.path)


def _had_kin(script: Script, path: str) -> bool:
    """Whether the script uses a layer that was a subclass of this one, and no longer is."""
    return bool(script.uses(f"{path}Transpose", path.replace(".Conv", ".DepthwiseConv"))) and ".Conv" in path


def _check_attribute(script: Script, node: ast.AST, owner: ast.AST, attribute: str, *, is_stored: bool) -> None:
    inference = script.kinds
    kinds, everything = inference.names(owner, 0), inference.of(owner)
    ours = kinds & KERAS_KINDS
    is_defined_here = attribute in script.own.stored_attributes or attribute in script.own.methods
    if is_defined_here and (OWN in kinds or attribute not in OLD_ATTRIBUTES):
        return
    if getattr(getattr(owner, "func", None), "id", "") == "super" and is_defined_here:
        return
    is_unknown = UNKNOWN in kinds or not everything
    may_be_plain = any(depth or kind not in KERAS_KINDS | {OWN, RAW} for kind, depth in everything)
    if is_stored:
        is_safe = attribute in _ASSIGNABLE or not (ours or (is_unknown and attribute in OLD_ATTRIBUTES))
    elif attribute in _WHEN_EAGER and (ours or is_unknown):
        is_safe = script.fact(facts.is_eager)
    elif ours:
        is_safe = any(attribute in SAFE_ATTRIBUTES.get(kind, ()) for kind in ours) or (
            may_be_plain and attribute in _OF_PLAIN_VALUES
        )
    else:
        is_safe = not is_unknown or attribute in _OF_ANY or attribute not in OLD_ATTRIBUTES
    if not is_safe:
        use = f"assigning {attribute}" if is_stored else attribute
        script.doubt(node, f"No test shows that {use} works on Keras 3 as it did.")
