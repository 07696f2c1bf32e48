"""Models for the service's tests, some of which misbehave."""

import ctypes
import os
import subprocess
import sys
import time

import keras
import numpy as np


def linear():
    print("from Python")
    ctypes.CDLL(None).puts(b"from C")
    ctypes.CDLL(None).fflush(None)
    inputs = keras.Input((2,), name="features")
    model = keras.Model(inputs, keras.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="score")(inputs))
    model.compile("sgd", "mse")
    return model


def two_columns():
    inputs = [keras.Input((1,), name=name) for name in ("width", "height")]
    return keras.Model(inputs, keras.layers.Multiply()(inputs))


def wide():
    inputs = keras.Input((2**12,))
    return keras.Model(inputs, keras.layers.Dense(1, use_bias=False, name="score")(inputs))


def with_data():
    return {"model": linear(), "x": np.array([[1.0, 2.0]]), "y": np.array([1.0])}


def hanging():
    """Starts a child, notes both ids, and hangs in C with the interpreter's lock held."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    os.write(2, b"last words\n")
    os.mkdir(os.path.join(os.environ["NOTE_IDS_IN"], f"ids {os.getpid()} {child.pid}"))
    ctypes.PyDLL(None).sleep(300)


def crashing():
    """Its forked child holds the worker's pipes open."""
    if os.fork() == 0:
        time.sleep(300)
    os.write(2, b"last words\n")
    ctypes.string_at(0)
