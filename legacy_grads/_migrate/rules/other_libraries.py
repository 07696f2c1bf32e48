"""What else stops a script of that time on today's stack."""

from __future__ import annotations

import ast

from ..._values.dropped_names import MOVED, NUMPY_BUILTINS, NUMPY_RENAMED, replacement_for
from ..edits import AddImport, EditCall, Reimport, Replace
from ..findings import Rule
from ..kind_tables import ANY_KIND, ARRAYS, FUNCTION, WEIGHT
from ..known import fates
from ..known.fates import NUMPY_GONE, NUMPY_LOST_ARGUMENTS
from ..script import Script

_GONE = (
    *sorted(NUMPY_GONE - {f"numpy.{name}" for name in (*NUMPY_BUILTINS, *NUMPY_RENAMED)}),
    "numpy.rank",
    *("fractions.gcd", "inspect.getargspec", "imp", "distutils", "scipy.misc"),
)
_BUILT_ON_TF1 = """cleverhans deepexplain edward foolbox innvestigate keras_applications keras_contrib
    keras_preprocessing keract rl sonnet stable_baselines baselines tensorflow_addons tensorflow_hub
    tensorflow_probability tensorlayer tensorpack tf_slim tflearn vis""".split()  # noqa: SIM905
_STILL_THERE = "collections time numpy numpy.lib scipy scipy.integrate scipy.misc scipy.signal sklearn.externals"
_GONE_MODULES = {path.rpartition(".")[0] for path in MOVED} - set(_STILL_THERE.split())
_RENAMED_ARGUMENTS = {"newshape": "shape", "interpolation": "method"}
_GONE_FROM_ARRAYS = ("ptp", "itemset", "newbyteorder", "tostring")
_WITHOUT_MAKING_AN_ARRAY = ("concatenate", "hstack", "vstack")


def check(script: Script) -> None:
    if not script.uses_framework:
        return
    for old in (*NUMPY_BUILTINS, *NUMPY_RENAMED):
        if old == "bool":  # NumPy 2 has it again
            continue
        for node in script.uses(f"numpy.{old}"):
            template = old if old in NUMPY_BUILTINS else f"{{value}}.{NUMPY_RENAMED[old]}"
            edits = [Replace(node, template)] if isinstance(node, ast.Attribute) else []
            script.report(Rule.MOVED_NAME, node, f"NumPy has dropped {old}. Use {NUMPY_RENAMED.get(old, old)}.", *edits)
    for call in script.calls(*NUMPY_LOST_ARGUMENTS):
        _check_arguments(script, call)
    _check_moved(script)
    for node in (each for each in script.uses_in(*_GONE) if each not in script.settled):
        script.doubt(node, f"{script.name(node).path} is gone from today's versions.")
    for imported in script.program.imports:
        if imported.name.is_in(*_BUILT_ON_TF1, *_GONE) and imported.statement not in script.settled:
            script.doubt(
                imported.statement, f"{imported.name.path} was written for older versions, and may not run on today's."
            )
    for node in script.attributes(*_GONE_FROM_ARRAYS, of=ANY_KIND):
        script.doubt(node, f"An array of NumPy 2 has no {node.attr}.")
    for call in script.whole.fact(_arrays_of_ragged_lists):
        script.doubt(call, "NumPy no longer makes one array of a list with unequal shapes.")
    _check_bytes(script)


def _check_moved(script: Script) -> None:
    """An import of a moved name gets its new path. A module that was imported only for such names is taken out."""
    program, imported_names = script.program, {each.name.path for each in script.program.imports}
    for node, name in script.references:
        old = fates.nearest(name.path, MOVED)
        if old and old not in imported_names and isinstance(node, ast.Attribute):
            new = MOVED[old] + name.path[len(old) :]
            edits = Replace(node, new), AddImport(f"import {MOVED[old].rpartition('.')[0] or MOVED[old]}")
            script.report(Rule.MOVED_NAME, node, f"{old} is now {MOVED[old]}.", *edits)
        elif not old and replacement_for(name.path):
            script.doubt(node, f"{name.path} is gone. Use {replacement_for(name.path)}.")
    for imported in program.imports:
        path, statement = imported.name.path, imported.statement
        if path in MOVED:
            edit = Reimport(statement, imported.position, MOVED[path])
            script.report(Rule.MOVED_NAME, statement, f"{path} is now {MOVED[path]}.", edit)
        elif path in _GONE_MODULES:
            is_needed = imported.local == "*" or any(name.is_in(path) for _, name in script.references)
            is_needed = is_needed or imported.bound != imported.name.spelled  # it also binds its package
            removal = [] if is_needed else [Reimport(statement, imported.position, None)]
            script.report(
                Rule.MOVED_NAME, statement, f"{path} is gone. Take its names from their new modules.", *removal
            )


def _check_arguments(script: Script, call: ast.Call) -> None:
    name = script.name(call)
    for lost in (keyword.arg for keyword in call.keywords if keyword.arg in NUMPY_LOST_ARGUMENTS[name.path]):
        if lost in _RENAMED_ARGUMENTS:
            new = _RENAMED_ARGUMENTS[lost]
            script.report(
                Rule.MOVED_NAME, call, f"In {name.path}, {lost} is now {new}.", EditCall(call, keywords={lost: new})
            )
        else:
            script.doubt(call, f"In today's NumPy, {name.last} takes no {lost}.")


def _arrays_of_ragged_lists(script: Script) -> list[ast.Call]:
    found = []
    by_weights = [
        call
        for call in script.calls("K.gradients", "K.get_gradients")
        if WEIGHT in script.kinds.names(call.args[-1] if call.args else call, 1)
    ]
    for call in filter(None, map(script.call_of, script.uses_in("numpy"))):
        if script.name(call).last in _WITHOUT_MAKING_AN_ARRAY or any(each.arg == "dtype" for each in call.keywords):
            continue
        for each in (*call.args, *(k.value for k in call.keywords if k.arg)):
            value = script.program.assigned(each)
            is_run = isinstance(value, ast.Call) and FUNCTION in script.kinds.names(value.func, 0)
            if not isinstance(each, ast.Starred) and (
                ARRAYS in script.kinds.names(each) or (by_weights and is_run and _gives(script, value, by_weights))
            ):
                found.append(call)
    return found


def _gives(script: Script, run: ast.AST, gradients: list[ast.Call]) -> bool:
    """Whether the outputs of the K.function that is run are one of these lists of gradients."""
    function = script.program.assigned(run.func)  # type: ignore[attr-defined]
    given = [*getattr(function, "args", ()), *(each.value for each in getattr(function, "keywords", ()))]
    return any(script.program.assigned(each) in gradients for each in given)


def _check_bytes(script: Script) -> None:
    """NumPy 1 widened an array of bytes to fit a number. NumPy 2 raises."""
    if not script.strings.get("uint8") and not script.uses("numpy.uint8"):
        return
    for node in script.program.by_type[ast.BinOp]:
        for array, number in ((node.left, node.right), (node.right, node.left)):
            value, is_widened = script.program.constant(number), not isinstance(node.op, ast.Div)
            if (
                is_widened
                and isinstance(value, int)
                and not 0 <= value <= 255
                and "uint8" in ast.dump(script.program.assigned(array))
            ):
                script.doubt(node, f"NumPy 2 does not widen an array of bytes to hold {value}. Cast it first.")
