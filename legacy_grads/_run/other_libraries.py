"""What to tell a script that dies on a name which another library has dropped."""

from __future__ import annotations

import re
import sys

# The package on PyPI, by the name under which it is imported.
_LIBRARIES = {
    **{name: name for name in ("gym", "h5py", "matplotlib", "networkx", "numpy", "pandas", "scipy")},
    **{"PIL": "pillow", "skimage": "scikit-image", "sklearn": "scikit-learn", "yaml": "pyyaml"},
}
_INSTEAD = {
    r"scipy\.misc\.im(read|save)": "imageio.imread or imageio.imwrite",
    r"scipy\.(misc\.(imresize|imrotate|toimage|fromimage)|ndimage\.imread)": "PIL.Image",
    r"scipy\.misc\.(comb|factorial|logsumexp)": "the same name in scipy.special",
    r"scipy\.sparse\.linalg\.eigen": "scipy.sparse.linalg",
    r"sklearn\.(cross_validation|grid_search|learning_curve)": "sklearn.model_selection",
    r"sklearn\.externals\.(joblib|six)": "the package of that name",
    r"sklearn\.utils\.linear_assignment_": "scipy.optimize.linear_sum_assignment",
    r"skimage\.measure\.compare_": "skimage.metrics",
    r"PIL\.Image\.ANTIALIAS": "PIL.Image.LANCZOS",
    r"pandas\.DataFrame\.as_matrix": "to_numpy",
    r"pandas\.DataFrame\.ix": "loc or iloc",
    r"pandas\.DataFrame\.append": "pandas.concat",
    r"networkx\.(to|from)_scipy_sparse_matrix": "the same with _array for _matrix",
}
_MISSING = (
    r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'",
    r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"No module named '(?P<owner>[\w.]+)\.(?P<name>\w+)'",
    r"'(?P<owner>DataFrame)' object has no attribute '(?P<name>as_matrix|ix|append)'",
)


def advice_on(error: BaseException) -> str | None:
    matches = (re.match(each, str(error)) for each in _MISSING if isinstance(error, (ImportError, AttributeError)))
    match = next(filter(None, matches), None)
    if match is None:
        return None
    path = f"{match['owner'].replace('DataFrame', 'pandas.DataFrame')}.{match['name']}"
    library = path.partition(".")[0]
    if library not in _LIBRARIES:
        return None
    package, version = _LIBRARIES[library], getattr(sys.modules.get(library), "__version__", "")
    instead = next((f"Use {text}" for pattern, text in _INSTEAD.items() if re.match(pattern, path)), None)
    way_on = instead or f"If an older one had it, look in the release notes of {package} for what replaced it"
    return f"legacy-grads: {path} is not in {f'{package} {version}'.strip()}, which run does not restore. {way_on}."
