"""Names that Keras made up. Keras 2.2.4 counted from dense_1, and a weight's name was its whole path."""

from __future__ import annotations

import ast
import re

from ... import _changes as changes
from .. import facts
from ..kind_tables import LAYER, LAZY, MODEL, OWN, TENSOR, VARIABLE, WEIGHT
from ..known.signatures import LAYERS
from ..script import Script
from ..syntax import text_of


def _squeezed(text: str) -> str:
    return text.lower().replace("_", "")


_AUTOMATIC = re.compile(r"(?:val_)?([a-z_\d]+?)(_\d+|_%d|_\{\}|_|_input)?(?:_loss|_acc)?")
_STEMS = {_squeezed(path.rpartition(".")[2]) for path in LAYERS} | {"input", "model", "sequential"}


def check(script: Script) -> None:
    if not script.fact(facts.has_layers):
        return
    for node, text, change in script.whole.fact(_made_up_names):
        script.changed(change, node, f"{text!r} looks like an automatic name, and those have changed. Name the layer.")
    for node in script.attributes("name"):
        if isinstance(node.ctx, ast.Load):
            _check_name(script, node)


def _made_up_names(script: Script) -> list[tuple[ast.AST, str, changes.Change]]:
    given = {text_of(script.program.assigned(each.value)) for each in script.fact(facts.keywords).get("name", ())}
    names: list[tuple[ast.AST, str, changes.Change]] = []
    for text, nodes in script.strings.items():
        found = _AUTOMATIC.fullmatch(text)
        if found and found[2] and text not in given and _squeezed(found[1]) in _STEMS:
            is_counted_alike = _squeezed(found[1]) not in ("input", "model") and found[2] != "_input"
            change = changes.LAYER_NUMBERS if is_counted_alike else changes.INPUT_NAMES
            used = (node for node in nodes if not script.is_printed(node) and not _is_in_a_given_name(script, node))
            names += [(node, text, change) for node in used]
    return names


def _is_in_a_given_name(script: Script, node: ast.AST) -> bool:
    return any(getattr(ancestor, "arg", None) == "name" for ancestor in script.program.ancestors(node))


def _check_name(script: Script, node: ast.Attribute) -> None:
    kinds = script.kinds.names(node.value, 0)
    script.vouch(node)
    if script.is_printed(node) or OWN in kinds:
        return
    if kinds & {WEIGHT, VARIABLE, TENSOR, LAZY} or not kinds & {LAYER, MODEL}:
        script.changed(
            changes.WEIGHT_NAMES,
            node,
            "In Keras 3 a weight is called kernel, where it was dense/kernel:0. Use its path.",
        )
    elif not _is_only_looked_up(script, node) and not script.whole.fact(_names_every_layer):
        change = changes.INPUT_NAMES if script.uses("keras.layers.Input") else changes.LAYER_NUMBERS
        script.changed(change, node, "Automatic names have changed. Name the layers.")


def _is_only_looked_up(script: Script, node: ast.Attribute) -> bool:
    """In a comparison, or as the key of its own layer. The strings that it meets are checked on their own."""
    parent = script.program.parents[node]
    if isinstance(parent, ast.Compare) or getattr(parent, "attr", "") in ("startswith", "endswith"):
        return True
    pair = [parent.key, parent.value] if isinstance(parent, ast.DictComp) else getattr(parent, "elts", [])
    return len(pair) == 2 and pair[0] is node and script.kinds.names(pair[1]) <= {LAYER, TENSOR}


def _names_every_layer(script: Script) -> bool:
    calls = [call for call in map(script.call_of, script.uses_in("keras.layers")) if call]
    return all(any(keyword.arg == "name" for keyword in call.keywords) for call in calls)
