"""Names the fix when the user's own code calls what this Keras no longer has."""

from __future__ import annotations

import re

_BACKEND = r"'(?:keras|tensorflow\.keras)[\w.]*\.backend'"
_LACKS_A_BACKEND_FUNCTION = re.compile(rf"module {_BACKEND} has no attribute|cannot import name '\w+' from {_BACKEND}")
_LACKS_A_MODULE = re.compile(r"(No module named|cannot import name '\w+' from|module) '(keras|tensorflow)\b")


def missing_name(error: BaseException | None) -> BaseException | None:
    """The first error that such a name raised. Keras wraps it in others, which quote it or have it as their context."""
    found = None
    while error is not None:
        is_lookup = isinstance(error, (AttributeError, ImportError, RuntimeError))
        if is_lookup and (_LACKS_A_BACKEND_FUNCTION.search(str(error)) or _LACKS_A_MODULE.search(str(error))):
            found = error
        error = error.__context__
    return found


def fix_for(error: BaseException) -> str | None:
    missing = missing_name(error)
    if missing is None:
        return None
    if "No module named 'tensorflow'" in str(missing):
        return "This side has no TensorFlow. For Keras 3 on JAX or PyTorch, write `import keras`, and use keras.ops."
    if _LACKS_A_BACKEND_FUNCTION.search(str(missing)):
        return (
            "This Keras lacks that function of the old backend. In the file that calls it, import the backend as "
            "`from legacy_grads import backend as K`."
        )
    return "The code was written for an older version. `legacy-grads migrate FILE.py` shows what to change."
