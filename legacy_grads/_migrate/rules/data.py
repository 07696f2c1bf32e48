"""Keras's data sets, its helpers for text and images, and its files."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..edits import EditCall, Replace
from ..findings import Rule
from ..kind_tables import ANY_KIND
from ..known.data import HELPERS
from ..script import Argument, Script

_SEEDING = tuple(f"keras.datasets.{name}.load_data" for name in ("boston_housing", "imdb", "reuters"))
_AUGMENTING = (
    *(f"keras.preprocessing.image.random_{name}" for name in ("brightness", "rotation", "shear", "shift", "zoom")),
    *(f"keras.preprocessing.image.apply_{name}" for name in ("affine_transform", "brightness_shift")),
)
_NO_DRAWS = ("seed", "RandomState", "default_rng")


def check(script: Script) -> None:
    for call in script.calls(*HELPERS):
        name = script.name(call)
        if call in script.settled:
            continue
        arguments = script.check_arguments(call, HELPERS[name.path], name.last)
        if name.path in _SEEDING:
            _check_data_set(script, call, arguments)
        elif name.last == "load_img":
            _check_colors(script, call, arguments)
        elif name.last == "get_file" and any(script.constant(arguments, each) for each in ("untar", "extract")):
            message = "get_file now extracts into a folder of its own, and returns that. Mend the paths made from it."
            script.changed(changes.EXTRACTED_FILES, call, message)
    for call in script.calls(*_AUGMENTING):
        message = f"{script.name(call).last} now gives other images. pinned.ImageDataGenerator has the old transforms."
        script.changed(changes.IMAGE_AUGMENTATION, call, message)
    script.vouch(*script.uses(*(path for path in HELPERS if path.endswith("preprocess_input"))))
    if script.fact(facts.is_eager):
        for call in script.calls("keras.utils.to_categorical"):
            if script.uses("tf.GradientTape") and getattr(script.program.parents[call], "attr", "") != "astype":
                message = "to_categorical now gives float64, which TensorFlow does not mix with float32."
                script.report(Rule.MOVED_NAME, call, message, Replace(call, '{self}.astype("float32")'), is_common=True)
    for call in script.method_calls("next", of=ANY_KIND):
        source = script.program.assigned(call.func.value)  # type: ignore[attr-defined]
        if getattr(getattr(source, "func", None), "attr", "").startswith("flow") and not call.args:
            script.report(
                Rule.MOVED_NAME, call, "next() is gone from image iterators.", Replace(call, "next({receiver})")
            )


def _check_data_set(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    if script.name(call).is_in("keras.datasets.imdb") and script.constant(arguments, "maxlen"):
        message = "With maxlen, imdb moved test reviews into the training set. Load all, and filter and split by hand."
        script.changed(changes.IMDB_SPLIT, call, message)
    if any(script.name(node).last not in _NO_DRAWS for node in script.uses_in("numpy.random")):
        message = "This seeded NumPy's generator, and no longer does. Call np.random.seed after it."
        script.changed(changes.DATASET_SEEDS, call, message)


def _check_colors(script: Script, call: ast.Call, arguments: dict[str, Argument]) -> None:
    if "grayscale" not in arguments:
        return
    key, is_gray = arguments["grayscale"].key, script.constant(arguments, "grayscale")
    if isinstance(key, int) and not isinstance(is_gray, bool):  # it may be the color_mode of today
        script.vouch(call) if isinstance(is_gray, str) else script.doubt(call, "Pass color_mode by keyword.")
        return
    edits = []
    if len(call.args) < 3 and (is_gray is False or (is_gray is True and "color_mode" not in arguments)):
        edits = [EditCall(call, dropped=[key], added={"color_mode": '"grayscale"'} if is_gray else {})]
    script.report(Rule.MOVED_NAME, call, 'load_img has lost grayscale. Pass color_mode="grayscale".', *edits)
