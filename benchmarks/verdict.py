"""What a verdict of `parity` costs, as a ratio to what its two stacks need anyway.

    python benchmarks/verdict.py OLD_PYTHON NEW_PYTHON [ROUNDS]

The floor is both Pythons, side by side: each starts, builds the model and takes one training step. The two
measurements take turns, so that a busy machine slows both.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

STEP = "import runpy; model, x, y = runpy.run_path({!r})[{!r}](); model.train_on_batch(x, y)"


def small():
    import keras

    inputs = keras.Input((20,))
    model = keras.Model(inputs, keras.layers.Dense(3, activation="softmax")(keras.layers.Dense(16)(inputs)))
    return _with_data(model, (8, 20))


def inception():
    import keras

    return _with_data(
        keras.applications.InceptionV3(weights=None, input_shape=(139, 139, 3), classes=3), (4, 139, 139, 3)
    )


def stock_inception():
    """It is compared in training mode, where its two sides differ in float32 and need the second look."""
    from tensorflow import keras

    return _with_data(keras.applications.InceptionV3(weights=None), (2, 299, 299, 3), classes=1000)


def _with_data(model, shape, classes=3):
    model.compile("sgd", "categorical_crossentropy")
    return model, np.random.RandomState(0).rand(*shape), np.eye(classes)[np.arange(shape[0]) % classes]


def cpu_of_children():
    times = os.times()
    return times.children_user + times.children_system


def side_by_side(*commands):
    """The seconds until all have ended, their CPU seconds, and what the first printed."""
    start, cpu = time.perf_counter(), cpu_of_children()
    running = [
        subprocess.Popen(each, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) for each in commands
    ]
    printed = [process.communicate()[0] for process in running]
    assert all(process.returncode == 0 for process in running), printed
    return time.perf_counter() - start, cpu_of_children() - cpu, printed[0]


def main(old, new, rounds="3"):
    file = str(Path(__file__).resolve())
    for name in ("small", "inception", "stock_inception"):
        floor = [[python, "-c", STEP.format(file, name)] for python in (old, new)]
        parity = [sys.executable, "-m", "legacy_grads", "parity", f"{file}:{name}", "--old", old, "--new", new]
        parity += ["--training"] if name == "stock_inception" else []
        times = []
        for _ in range(int(rounds)):
            (least, least_cpu, _), (ours, cpu, report) = side_by_side(*floor), side_by_side(parity)
            times.append((least, ours, ours / least, cpu / least_cpu))
        least, ours, ratio, cpu_ratio = map(statistics.median, zip(*times))
        print(f"{name}: {ours:.1f} s against {least:.1f} s, ratio {ratio:.2f}; in CPU time {cpu_ratio:.2f}")
        print(f"  {report.splitlines()[-1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
