"""Reads the public callables off each stack, and writes their parameters for `migrate`."""

import collections
import json

from legacy_grads._migrate.known import measured
from legacy_grads._migrate.known.names import name_of

from .running import KERAS_3, OLD_SIDES
from .uses import hidden_parameters, is_tried
from .values import values_for

FILE = measured.FILE.with_name("parameters.json")
NEWEST = "keras3"


def callables_of(runner, side):
    """Each under the one path that `migrate` has for it."""
    return {path: entry for path, entry in runner.callables(side).items() if name_of(path).path == path}


def of_each_keras(runner):
    sides = {**OLD_SIDES, NEWEST: KERAS_3._replace(root="tensorflow.keras")}  # which has the old helpers too
    return {keras: callables_of(runner, side) for keras, side in sides.items()}


def grouped(by_keras):
    """Kerases that have the same value share a key."""
    kerases = collections.defaultdict(list)
    for keras, value in by_keras.items():
        kerases[value].append(keras)
    return {" ".join(names): value for value, names in kerases.items()}


def as_json(table):
    """A line for each name, so that a diff shows what a new release has changed."""
    return "{\n" + ",\n".join(f"{json.dumps(path)}: {json.dumps(table[path])}" for path in sorted(table)) + "\n}\n"


def table_of(callables):
    """For the names that Keras 3 still has."""
    tried = {path for keras in OLD_SIDES for path, x in callables[keras].items() if is_tried(path, x["parameters"])}

    def text_of(path, keras):
        return " ".join([*callables[keras][path]["parameters"], "|", *hidden_parameters(path)]).rstrip(" |")

    return {
        path: grouped({keras: text_of(path, keras) for keras in callables if path in callables[keras]})
        for path in tried & set(callables[NEWEST])
    }


def write(callables):
    FILE.write_text(as_json(table_of(callables)), "utf-8")


def other_names(callables):
    """For the path of each function of labels and outputs, those of its other names."""
    found = collections.defaultdict(list)
    for path, entry in callables.items():
        module, _, name = path.rpartition(".")
        if "y_true" in entry["parameters"] and entry["is"] != name:
            found[f"{module}.{entry['is']}"].append(path)
    return found


def gaps(callables):
    """Lines that say what the sweep leaves out. `migrate` calls that unknown."""
    names, arguments = set(), set()
    for path, entry in (pair for keras in OLD_SIDES for pair in callables[keras].items()):
        name = path.rpartition(".")[2]
        if is_tried(path, entry["parameters"]):
            arguments.update(key for key, default in entry["parameters"].items() if not values_for(name, key, default))
        else:
            names.add(name)
    return [f"Arguments with no value: {' '.join(sorted(arguments))}", f"Names not tried: {' '.join(sorted(names))}"]
