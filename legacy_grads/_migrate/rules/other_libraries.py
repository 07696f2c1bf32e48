"""What else stops a script of that time on today's stack."""

from __future__ import annotations

import ast

from ..._values.dropped_names import NUMPY_BUILTINS, NUMPY_RENAMED
from ..edits import Replace
from ..findings import Rule
from ..kind_tables import ARRAYS
from ..script import Script

_GONE = (
    *("numpy.asscalar", "numpy.asfarray", "numpy.rank", "numpy.NINF", "numpy.in1d", "numpy.alen", "numpy.msort"),
    *("time.clock", "fractions.gcd", "inspect.getargspec", "imp", "distutils", "scipy.misc"),
    *(f"collections.{name}" for name in ("Iterable", "Mapping", "MutableMapping", "Sequence", "Callable")),
)
_BUILT_ON_TF1 = """cleverhans deepexplain edward foolbox innvestigate keras_applications keras_contrib keras_preprocessing
    keract rl sonnet tensorlayer tensorpack tf_slim tflearn vis""".split()  # noqa: SIM905
_MAKING_ARRAYS = ("numpy.array", "numpy.asarray", "numpy.save", "numpy.savez", "numpy.savez_compressed")


def check(script: Script) -> None:
    if not script.uses_framework:
        return
    for old in (*NUMPY_BUILTINS, *NUMPY_RENAMED):
        for node in script.uses(f"numpy.{old}") if old != "bool" else ():
            template = old if old in NUMPY_BUILTINS else f"{{value}}.{NUMPY_RENAMED[old]}"
            edits = [Replace(node, template)] if isinstance(node, ast.Attribute) else []
            script.report(Rule.MOVED_NAME, node, f"NumPy has dropped {old}.", *edits)
    for node in script.uses_in(*_GONE):
        script.doubt(node, f"{script.name(node).path} is gone from today's versions.")
    for each in script.program.imports:
        if each.name.is_in(*_BUILT_ON_TF1, *_GONE):
            script.doubt(
                each.statement, f"{each.name.path} was written for older versions, and may not run on today's."
            )
    for call in script.calls(*_MAKING_ARRAYS):
        given = [
            each
            for each in (*call.args, *(k.value for k in call.keywords if k.arg))
            if not isinstance(each, ast.Starred)
        ]
        if any(ARRAYS in script.kinds.names(each) for each in given) and not any(
            k.arg == "dtype" for k in call.keywords
        ):
            script.doubt(call, "NumPy no longer makes one array of weights with unequal shapes.")
