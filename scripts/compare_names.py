"""Counts the public names of TF 1.15 and Keras 2.2.4 that resolve: `legacy-grads run scripts/compare_names.py`.

With --missing it lists the others. A name that only leads to an error is missing.
"""

import functools
import json
import sys
from pathlib import Path

import tensorflow as tf

from legacy_grads._run.facade import RemovedName, table

OLD_NAMES = json.loads(Path(__file__).with_name("tf1.15-names.json").read_text())


def own_names(table_name, root):
    """Without private names, and without what a file merely imported from another package."""
    return {
        module: [name for name, origin in names.items() if name[0] != "_" and (not origin or "keras" in origin)]
        for module, names in table(table_name).items()
        if module.startswith(root)
    }


def within(*prefixes, but=()):
    return {key: names for key, names in OLD_NAMES.items() if key.startswith(prefixes) and not key.startswith(but)}


PARTS = {
    "tf": within("tensorflow", but=("tensorflow.contrib", "tensorflow.estimator")),
    "tf.keras": own_names("tf1.15-tf.keras", "tensorflow.keras"),
    "tf.estimator": within("tensorflow.estimator"),
    "tf.contrib": within("tensorflow.contrib"),
}


def resolves(module, name):
    try:
        return not isinstance(functools.reduce(getattr, [*module.split(".")[1:], name], tf), RemovedName)
    except (AttributeError, ImportError):
        return False


def missing(part):
    return [f"{module}.{name}" for module, names in PARTS[part].items() for name in names if not resolves(module, name)]


if __name__ == "__main__":
    for part, modules in PARTS.items():
        total, absent = sum(map(len, modules.values())), missing(part)
        print(f"{part}: {total - len(absent)} of {total} ({1 - len(absent) / total:.1%})")
        if "--missing" in sys.argv:
            print(*(f"  {name}" for name in absent), sep="\n")
