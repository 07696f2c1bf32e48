"""Runs each function of a script in a fresh graph, and saves what it yields under its name."""

import sys
import traceback

import numpy as np


def save(functions, reset):
    results = {}
    for function in functions:
        reset()
        np.random.seed(0)
        try:
            results.update(
                (f"{function.__name__}.{index}", np.asarray(value)) for index, value in enumerate(function())
            )
        except Exception:
            print("FAILED", function.__name__, traceback.format_exc(limit=-4))
    np.savez(sys.argv[1], **results)


def defined_in(scope):
    return [each for name, each in scope.items() if getattr(each, "__module__", "") == "__main__" and name[0].islower()]
