"""What to tell a script that dies on a name which another library has dropped, a habit of Python 2, or oneDNN."""

from __future__ import annotations

import re
import sys

from .._values.dropped_names import MOVED, replacement_for

# The package on PyPI, by the name under which it is imported.
_LIBRARIES = {
    **{name: name for name in ("gym", "h5py", "matplotlib", "networkx", "numpy", "pandas", "scipy")},
    **{"PIL": "pillow", "skimage": "scikit-image", "sklearn": "scikit-learn", "yaml": "pyyaml"},
}
_MISSING = (
    r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'",
    r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"No module named '(?P<owner>[\w.]+)\.(?P<name>\w+)'",
    r"'(?P<owner>DataFrame)' object has no attribute '(?P<name>as_matrix|ix|append)'",
)


_LIKE_PYTHON_2 = re.compile(
    r"name '(xrange|unicode|basestring|long|reduce|reload|cmp|raw_input)' is not defined|'(map|zip|filter|dict_\w+)'"
    r"|no attribute '(iter(items|keys|values)|has_key|next)'|No module named '(cPickle|cStringIO|Queue|urllib2)'"
    r"|Missing parentheses|'range' object does not support"
)


def advice_on(error: BaseException) -> str | None:
    if _LIKE_PYTHON_2.search(str(error)):
        return "legacy-grads: if this code was written for Python 2, pass --python2."
    if "Fusion is not implemented" in str(error):
        return "legacy-grads: this is a fault in TensorFlow's oneDNN kernels. Set TF_ENABLE_ONEDNN_OPTS=0."
    matches = (re.match(each, str(error)) for each in _MISSING if isinstance(error, (ImportError, AttributeError)))
    match = next(filter(None, matches), None)
    if match is None:
        return None
    path = f"{match['owner'].replace('DataFrame', 'pandas.DataFrame')}.{match['name']}"
    library = path.partition(".")[0]
    if library not in _LIBRARIES:
        return None
    package, version = _LIBRARIES[library], getattr(sys.modules.get(library), "__version__", "")
    instead = replacement_for(path) or next((new for old, new in MOVED.items() if f"{old}.".startswith(f"{path}.")), "")
    way_on = (
        f"Use {instead}"
        if instead
        else f"If an older one had it, look in the release notes of {package} for what replaced it"
    )
    return f"legacy-grads: {path} is not in {f'{package} {version}'.strip()}. {way_on}."
