"""The names that NumPy, SciPy and other libraries have dropped or moved, and what each stood for."""

from __future__ import annotations

import re

NUMPY_BUILTINS = {"bool": bool, "int": int, "float": float, "complex": complex, "object": object, "str": str}
NUMPY_RENAMED = {
    "float_": "float64",
    "complex_": "complex128",
    "cfloat": "complex128",
    "singlecomplex": "complex64",
    "longfloat": "longdouble",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "int0": "intp",
    "uint0": "uintp",
    "Inf": "inf",
    "Infinity": "inf",
    "infty": "inf",
    "PINF": "inf",
    "NaN": "nan",
    "NAN": "nan",
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "trapz": "trapezoid",
    "row_stack": "vstack",
    "mat": "asmatrix",
}

_SPLITS = "cross_val_predict cross_val_score train_test_split"
_GENERATORS = "make_blobs make_circles make_classification make_moons make_regression make_s_curve make_swiss_roll"
# Each old module, today's home of some of its names, and those names. `old>new` is one that was renamed too.
_MOVES = (
    ("collections", "collections.abc", "Callable Iterable Iterator Mapping MutableMapping Sequence Set"),
    ("time", "time", "clock>process_time"),
    ("numpy", "numpy.exceptions", "AxisError ComplexWarning RankWarning VisibleDeprecationWarning"),
    ("numpy.lib", "numpy", "pad"),
    ("numpy.lib.arraypad", "numpy", "pad"),
    ("scipy", "numpy", "arange array concatenate dot exp float32 float64 log mean ones pi random sqrt sum zeros"),
    ("scipy.integrate", "scipy.integrate", "cumtrapz>cumulative_trapezoid simps>simpson trapz>trapezoid"),
    ("scipy.misc", "scipy.special", "comb factorial factorial2 logsumexp"),
    ("scipy.signal", "scipy.signal.windows", "blackman gaussian hamming hann hanning>hann kaiser triang tukey"),
    ("scipy.sparse.linalg.eigen", "scipy.sparse.linalg", "eigs eigsh lobpcg svds"),
    ("scipy.sparse.linalg.eigen.arpack", "scipy.sparse.linalg", "ArpackError ArpackNoConvergence eigs eigsh svds"),
    ("sklearn.cross_validation", "sklearn.model_selection", _SPLITS),
    ("sklearn.datasets.samples_generator", "sklearn.datasets", _GENERATORS),
    ("sklearn.externals", "", "joblib six"),
    ("sklearn.grid_search", "sklearn.model_selection", "GridSearchCV ParameterGrid RandomizedSearchCV"),
    ("sklearn.learning_curve", "sklearn.model_selection", "learning_curve validation_curve"),
    ("sklearn.metrics.classification", "sklearn.metrics", "accuracy_score confusion_matrix f1_score log_loss"),
    ("sklearn.metrics.ranking", "sklearn.metrics", "auc average_precision_score roc_auc_score roc_curve"),
    ("sklearn.preprocessing.data", "sklearn.preprocessing", "MinMaxScaler StandardScaler normalize scale"),
    ("sklearn.preprocessing.label", "sklearn.preprocessing", "LabelBinarizer LabelEncoder MultiLabelBinarizer"),
)
MOVED = {
    f"{module}.{name.partition('>')[0]}": f"{home}.{name.rpartition('>')[2]}".lstrip(".")
    for module, home, names in _MOVES
    for name in names.split()
}
_INSTEAD = {
    r"scipy\.misc\.im(read|save)": "imageio.imread or imageio.imwrite",
    r"scipy\.(misc\.(imresize|imrotate|toimage|fromimage)|ndimage\.imread)": "PIL.Image",
    r"sklearn\.(cross_validation|grid_search)\.": "sklearn.model_selection, whose classes take other arguments",
    r"sklearn\.utils\.linear_assignment_": "scipy.optimize.linear_sum_assignment",
    r"skimage\.measure\.compare_": "skimage.metrics",
    r"PIL\.Image\.ANTIALIAS": "PIL.Image.LANCZOS",
    r"pandas\.DataFrame\.as_matrix": "to_numpy",
    r"pandas\.DataFrame\.ix": "loc or iloc",
    r"pandas\.DataFrame\.append": "pandas.concat",
    r"networkx\.(to|from)_scipy_sparse_matrix": "the same with _array for _matrix",
}


def replacement_for(path: str) -> str | None:
    """What to use for a name that is gone."""
    return next((text for pattern, text in _INSTEAD.items() if re.match(pattern, path)), None)
