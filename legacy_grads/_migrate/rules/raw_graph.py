"""A TF 1 graph that no Keras trains. It stays a graph, on `tf.compat.v1` with TF 2's behaviour off."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import Append, Edit, Reimport, Replace
from ..findings import Rule, Severity
from ..kind_tables import OPTIMIZER, UNKNOWN
from ..known import fates
from ..known.names import V1, Name, is_gone, name_of
from ..script import Script
from ..syntax import ImportedName, root_of

ONLY_DATA = ("keras.datasets", "keras.preprocessing", "keras.utils")  # no graph is built with these
_SESSIONS = ("tf.Session", "tf.InteractiveSession", "tf.train.MonitoredTrainingSession", "tf.train.Supervisor")
_OFF = "tf.disable_v2_behavior"
_SWITCHES = (
    *facts.TURNING_EAGER_ON,
    *(f"tf.enable_{what}" for what in ("resource_variables", "control_flow_v2", "v2_tensorshape", "tensor_equality")),
)
_OF_MODELS = ("compile", "fit", "fit_generator", "train_on_batch")
_OF_KERAS = (*_OF_MODELS[1:], "get_layer", "input", "layers", "load_weights", "output", "predict", "trainable_weights")
_KERAS_IN_TF2 = ("tf.initializers", "tf.losses", "tf.metrics", "tf.optimizers")
_PLATFORM = tuple(f"tf.python.platform.{name}" for name in ("app", "flags", "gfile", "tf_logging"))
_VERSIONS = ("tf.__version__", "tf.VERSION", "tf.version")


def applies(script: Script) -> bool:
    return script.whole.fact(_is_raw_graph)


def _is_raw_graph(script: Script) -> bool:
    has_graph = bool(script.uses(*_SESSIONS, _OFF)) or script.fact(facts.needs_graph)
    if not has_graph or script.fact(facts.is_eager):
        return False
    names = [name for _, name in script.references if _builds_with_keras(name)]
    # Beside Keras 2, `import keras` still gives Keras 3.
    if any(name.flavour != "tf.keras" for name in names) or script.uses_in("lg.load"):
        return False
    is_trained_by_hand = script.method_calls("minimize", "compute_gradients", of={OPTIMIZER}) and script.uses(
        *_SESSIONS
    )
    if names and (not is_trained_by_hand or script.method_calls(*_OF_MODELS)):
        return False
    return script.fact(_is_for_tf1) or bool(script.uses(*facts.TURNING_EAGER_OFF))


def _builds_with_keras(name: Name) -> bool:
    return name.is_in("keras", "K", "pinned") and not name.is_in(*ONLY_DATA)


def _is_for_tf1(script: Script) -> bool:
    if script.era is not None:
        return script.surely_has(changes.FUNCTION_ARGUMENTS)
    plain = (name for _, name in script.references if name.is_in("tf") and not name.is_v1)
    return any(name.is_in("tf.contrib") or _is_only_in_tf1(name.spelled) for name in plain)


def is_for_tf1(script: Script) -> bool:
    return script.whole.fact(_is_for_tf1)


def _is_only_in_tf1(spelled: str) -> bool:
    return bool(fates.nearest(spelled, fates.TF_ONLY_V1)) and not fates.nearest(spelled, fates.TF_2_GONE)


def needs_keras_2(script: Script) -> list[ast.expr]:
    """This file's uses of what TensorFlow takes from Keras 2."""

    def is_taken(name: Name) -> bool:
        public = name.home.replace(".compat.v1", "")  # which may be there twice
        is_of_keras = name.flavour == "tf.keras" and not name.is_in(*ONLY_DATA)
        return is_of_keras or bool(fates.nearest(public, fates.TF_WITH_KERAS_2))

    return [node for node, name in script.references if is_taken(name)] if applies(script) else []


def check(script: Script) -> None:
    _check_imports(script)
    for node, name in script.references:
        if node not in script.settled and (name.is_in("tf") or name.flavour == "tf.keras"):
            _check_use(script, node, name)
    first = min(needs_keras_2(script), key=lambda node: (node.lineno, node.col_offset), default=None)
    if first is not None and "TF_USE_LEGACY_KERAS" not in script.strings:
        message = (
            f"{script.name(first).path} fails beside Keras 3. Run this on the stack latest-keras2: "
            "pip install tf-keras, and set TF_USE_LEGACY_KERAS=1."
        )
        script.report(Rule.NEEDS_KERAS2, first, message)
    _check_numbers(script)
    for node in script.attributes(*(name for name in script.attribute_names() if name[0] == "_" and name[:2] != "__")):
        script.doubt(node, f"{node.attr} is private, and TensorFlow may have changed it.")
    imported = [node for node, name in script.references if not name.is_framework and name.last in _OF_KERAS]
    for node in (*script.attributes(*_OF_KERAS), *imported):
        if isinstance(node, ast.Attribute) and UNKNOWN in script.kinds.names(node.value, 0):
            script.doubt(node, "If this is a model of Keras 3, it does not work in a TF 1 graph.")


def _in_v1(name: Name) -> str | None:
    """Its spelling through tf.compat.v1, if it has one and needs it."""
    if name.is_v1 or name.spelled.startswith((V1, "tensorflow.compat")) or not name.spelled.startswith("tensorflow"):
        return None
    if name.flavour == "tf.keras" and (name.path == "keras" or not name.is_in(*ONLY_DATA)):
        is_public = name.spelled.startswith("tensorflow.keras")
        home = name.home.replace("legacy_grads.backend", "tensorflow.keras.backend")
        return (name.spelled if is_public else home).replace("tensorflow", V1, 1)
    public = fates.followed(name.spelled, fates.TF_INNER_MOVED)
    is_known = name.is_in("tf") and (public == "tensorflow" or fates.nearest(public, fates.TF_NAMES))
    return public.replace("tensorflow", V1, 1) if is_known and not is_gone(name_of(public)) else None


def _imported_from_v1(name: Name) -> str | None:
    """To import from within tf.nn.rnn_cell is to get a stale copy of the cells, so their uses are spelled out."""
    home = _in_v1(name)
    return None if home is None or ".rnn_cell." in home else home


def _moves(script: Script) -> dict[ImportedName, Reimport]:
    imports = script.program.imports if script.whole.fact(_is_for_tf1) else []
    fixed = {each.local for each in imports if each.bound != each.name.spelled}  # `import tensorflow.nn` binds the root
    homes = ((imported, _imported_from_v1(imported.name)) for imported in imports if imported.local not in fixed)
    return {each: Reimport(each.statement, each.position, home) for each, home in homes if home}


def _move_of(script: Script, local: str) -> Reimport | None:
    return next((move for imported, move in script.fact(_moves).items() if imported.local == local), None)


def _check_imports(script: Script) -> None:
    if not script.whole.fact(_is_for_tf1):
        return
    ours = [imported for imported in script.program.imports if imported.name.is_in("tf") and not is_gone(imported.name)]
    roots = [each for each in ours if each.name.path == "tf" and each.local != "*"]
    is_off = any(script.holds(node) for node in script.uses(_OFF))
    switches = script.calls(*_SWITCHES)
    # Each call undoes the switches that ran before it, so then only the files that hold one may have it.
    needs_line = not is_off and (not switches or any(map(script.holds, switches)))
    at_the_top = [each for each in roots if script.program.function_around(each.statement) is None]
    places = (at_the_top[:1] or roots or ours[:1]) if needs_line else []
    message = "This graph of TF 1 runs on tf.compat.v1, with the behaviour of TF 2 turned off."
    edits: list[Reimport | Append] = [*script.fact(_moves).values(), *(_turning_off(script, place) for place in places)]
    for statement in dict.fromkeys(edit.statement for edit in edits):
        script.report(Rule.RAW_GRAPH, statement, message, *(edit for edit in edits if edit.statement is statement))
    if script.whole is not script:
        for call in switches:
            script.doubt(
                call, "disable_v2_behavior undoes this switch. Call it first, and build no graph before the two."
            )


def _turning_off(script: Script, imported: ImportedName) -> Append:
    if imported.name.path == "tf" and imported.local != "*":
        root = imported.local if imported.name.is_v1 or imported in script.fact(_moves) else V1
        return Append(imported.statement, (f"{root}.disable_v2_behavior()",))
    return Append(imported.statement, (f"from {V1} import disable_v2_behavior", "disable_v2_behavior()"))


def reach(script: Script, home: str, at: ast.AST) -> tuple[str, list[Edit]]:
    """As `Script.reach`, but for the imports as they are after this pass."""
    module, _, last = home.rpartition(".")  # the name itself may be bound by the very import that has to go
    start, imports = script.reach(module, at)
    code = f"{start}.{last}"
    local, found, rest = code.partition(".compat.v1")
    move = _move_of(script, local)
    return (local + rest, [move]) if found and move else (code, list(imports))


def _home_of_use(script: Script, node: ast.expr, name: Name) -> str | None:
    """The path that a use must get. None where it stays, or moves with its import."""
    root = root_of(node)
    if name.is_in("tf.contrib", "tf.python") and script.name(root).path == "tf":
        return _in_v1(name_of(f"tensorflow{name.path[2:]}"))
    imports = (each for each in script.program.bindings_of(root) if isinstance(each, ImportedName))
    is_fixed = any(imported.bound != imported.name.spelled for imported in imports)
    stays = is_fixed or (script.name(root).is_in("tf") and not _imported_from_v1(script.name(root)))
    return _in_v1(name) if stays and script.whole.fact(_is_for_tf1) else None


def _check_use(script: Script, node: ast.expr, name: Name) -> None:
    home = _home_of_use(script, node, name)
    if home:
        code, imports = reach(script, home, node)
        script.report(Rule.MOVED_NAME, node, f"{name.path} is now {home}.", Replace(node, code), *imports)
    elif name.is_in(*_VERSIONS):
        if script.is_printed(node):
            script.vouch(node)
    elif name.is_in(*_KERAS_IN_TF2) and not name.is_v1 and not script.whole.fact(_is_for_tf1):
        script.doubt(node, f"{name.path} is now of Keras 3, which works in no TF 1 graph.")
    elif name.is_in("tf"):
        public = fates.followed(f"tensorflow{name.path[2:]}", fates.TF_INNER_MOVED)
        known = fates.nearest(public, fates.TF_NAMES)
        is_there = known and (known == public or known not in fates.TF_MODULES) and known not in fates.TF_GONE
        if is_there or public in fates.TF_INNER_SAME or name.is_in(*_PLATFORM):
            script.vouch(node)
    elif _builds_with_keras(name):
        script.doubt(node, f"No test shows that {name.path} computes in the last Keras 2 as it did in TF 1.")


def _check_numbers(script: Script) -> None:
    if {"get_shape", "shape"}.intersection(script.attribute_names()):
        for node in script.uses("tf.nn.conv2d_transpose", "tf.nn.conv1d_transpose", "tf.nn.atrous_conv2d_transpose"):
            message = "Its static batch size is now that of its input. Where that is unknown, call set_shape after it."
            script.changed(changes.TRANSPOSED_SHAPES, node, message, rule=Rule.RAW_GRAPH, severity=Severity.CRASHES)
    for node in script.uses("tf.set_random_seed", "tf.random.set_random_seed"):
        message = "Under this seed, ops may draw other numbers than they did. Give each its own seed=, or load weights."
        script.changed(changes.GRAPH_SEEDS, node, message)
