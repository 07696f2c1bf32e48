"""Prints the public callables of a Keras as JSON, each with its parameters. It runs on that stack."""

import ast
import functools
import importlib
import inspect
import json
import sys

MODULES = """layers losses metrics optimizers optimizers.schedules initializers regularizers constraints callbacks
    activations preprocessing.sequence preprocessing.text preprocessing.image utils""".split()  # noqa: SIM905
METHODS = ("compile", "fit", "evaluate", "predict", "train_on_batch", "test_on_batch")
REQUIRED, NO_LITERAL = "required", "no literal"


def default_of(parameter):
    if parameter.default is parameter.empty:
        return REQUIRED
    try:
        ast.literal_eval(repr(parameter.default))
    except (ValueError, SyntaxError):
        return NO_LITERAL
    return repr(parameter.default)


def parameters_of(function):
    found = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters.values()
    return {
        parameter.name: default_of(parameter)
        for parameter in found
        if parameter.name != "self" and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    }


def is_of(value, module):
    """Standalone Keras has no `__all__`, so its modules also show the helpers that they import."""
    is_callable = inspect.isclass(value) or inspect.isfunction(value)
    if not is_callable or not value.__module__.startswith(("keras", "tensorflow")):
        return False
    return module == "utils" or not value.__module__.endswith(("generic_utils", "conv_utils", "training_utils"))


def callables(keras):
    found = {}
    for module in MODULES:
        holder = functools.reduce(lambda outer, name: getattr(outer, name, None), module.split("."), keras)
        for name in dir(holder):
            value = getattr(holder, name)
            if not name.startswith("_") and is_of(value, module):
                found[f"keras.{module}.{name}"] = {"is": value.__name__, "parameters": parameters_of(value)}
    for name in METHODS:
        found[f"Model.{name}"] = {"is": name, "parameters": parameters_of(getattr(keras.Model, name))}
    return found


if __name__ == "__main__":
    root = importlib.import_module("keras") if sys.argv[1] == "keras" else importlib.import_module("tensorflow").keras
    print(json.dumps(callables(root)))
