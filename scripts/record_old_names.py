"""Writes down the names of the old stack that runs it: `/path/to/tf1.15/bin/python scripts/record_old_names.py`.

A table maps each module to its names, and each name to where it comes from: "module" for a module, "module:name" for
anything else. A name that the module itself defines has "".
"""

import importlib
import json
import pkgutil
import re
import sys
import types
from pathlib import Path

import tensorflow as tf

ROOT = Path(__file__).parent.parent
TABLES = ROOT / "legacy_grads/_run/names"
ERA = "tf" + ".".join(tf.__version__.split(".")[:2])
NOISE = {"absolute_import", "division", "print_function", "unicode_literals", "keras_export", "tf_export"}
OTHER_BACKENDS = re.compile(r"theano|cntk|_test$|test_util|testing_utils|parameterized|\.api\b|\.distribute|benchmark")


def plain(name):
    return name.replace("tensorflow_core", "tensorflow")


def members(module, private=False):
    for name in dir(module):
        if name not in NOISE and not name.startswith("__" if private else "_"):
            try:
                yield name, getattr(module, name)
            except (AttributeError, ImportError):
                continue


def origin(module, name, value):
    if isinstance(value, types.ModuleType):
        return plain(value.__name__)
    home = sys.modules.get(getattr(value, "__module__", None))
    for own in (getattr(value, "__name__", None), name):
        if home is not None and isinstance(own, str) and getattr(home, own, None) is value:
            return "" if (plain(home.__name__), own) == (module, name) else f"{plain(home.__name__)}:{own}"
    return ""


def source_tree(package):
    """Every file of a package, with its private classes and functions, since libraries import those too."""
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, package + ".", onerror=lambda name: None)
    table = {}
    for name in [package, *(each.name for each in found if not OTHER_BACKENDS.search(each.name))]:
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        table[name] = {
            key: origin(name, key, value)
            for key, value in members(module, private=True)
            if callable(value) or not key.startswith("_")
        }
    return table


def public_tree(path, module, skipped=(), depth=5):
    """Yields (module path, name, value) for a generated API, whose modules are found as attributes."""
    for name, value in members(module):
        if f"{path}.{name}" in skipped:
            continue
        yield path, name, value
        if (
            depth
            and isinstance(value, types.ModuleType)
            and re.search(r"\b_?api\b|^tensorflow\.(\w+$|keras)", value.__name__)
        ):
            yield from public_tree(f"{path}.{name}", value, skipped, depth - 1)


def tf_keras_table():
    table = source_tree("tensorflow.python.keras")
    for path, name, value in public_tree("tensorflow.keras", tf.keras):
        is_module = isinstance(value, types.ModuleType)
        table.setdefault(path, {})[name] = f"{path}.{name}" if is_module else origin(path, name, value)
    return table


def contrib_names():
    contrib = importlib.import_module("tensorflow.contrib")
    packages = [(name, value) for name, value in members(contrib) if isinstance(value, types.ModuleType)]
    return {f"tensorflow.contrib.{name}": dict(members(package)) for name, package in packages}


def private_table(public):
    """The public functions and classes in TensorFlow's own files."""
    paths = {id(value): f"{path}:{name}" for path, name, value in reversed(public) if callable(value)}
    files = [name for name in sys.modules if re.match(r"tensorflow\.python\.(framework|ops|training)\.(?!gen_)", name)]
    table = {
        file: {name: paths[id(value)] for name, value in members(sys.modules[file]) if id(value) in paths}
        for file in files
        if not file.endswith("standard_ops")
    }
    return {file: names for file, names in table.items() if names}


def write(path, table):
    lines = [f"{json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    skipped = [f"tensorflow.{name}" for name in ("compat", "contrib", "keras", "python", "core", "compiler", "tools")]
    public = list(public_tree("tensorflow", tf, [*skipped, "tensorflow.examples"]))
    write(TABLES / f"{ERA}-tf.keras.json", tf_keras_table())
    names = {}
    for path, name, _ in public:
        names.setdefault(path, []).append(name)
    if ERA == "tf1.15":
        for path, found in contrib_names().items():
            names[path] = [name for name, value in found.items() if not isinstance(value, types.ModuleType)]
        write(ROOT / "scripts/tf1.15-names.json", names)
        write(TABLES / "tf1.15-private.json", private_table(public))


if __name__ == "__main__":
    main()
