"""What `parity` and `verify` of 30 small models cost, as a ratio to one model.

    python benchmarks/many_models.py OLD_SIDE NEW_SIDE [ROUNDS]

The models are MLPs and small CNNs, all of different sizes. They are given as functions, and as the .h5 files that this
Python's Keras saves, so run this with the old side's Python. One model and thirty take turns, so that a busy machine
slows both.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

COUNT = 30


def build(number):
    from tensorflow import keras

    layers = keras.layers
    if number % 3 == 2:
        body = [layers.Conv2D(2 + number, 3, activation="relu", input_shape=(8, 8, 1)), layers.Flatten()]
    else:
        body = [layers.Dense(8 + number, activation="tanh", input_shape=(6,))]
    model = keras.Sequential([*body, layers.Dense(3, activation="softmax")])
    model.compile("sgd", "categorical_crossentropy")
    return model


globals().update({f"model_{number}": lambda number=number: build(number) for number in range(COUNT)})


def seconds(*arguments):
    """By the clock, and of CPU time in all processes."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-m", "legacy_grads", *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def main(old, new, rounds="3"):
    with tempfile.TemporaryDirectory() as folder:
        files = [os.path.join(folder, f"model_{number}.h5") for number in range(COUNT)]
        for number, path in enumerate(files):
            build(number).save(path)
        snapshots = os.path.join(folder, "snapshots")
        seconds("record", *files, snapshots, "--on", old)
        functions = [f"{__file__}:model_{number}" for number in range(COUNT)]
        cases = {
            "parity of functions": ("parity", functions, ["--old", old, "--new", new]),
            "parity of files": ("parity", files, ["--old", old, "--new", new]),
            "verify of files": ("verify", files, [snapshots, "--on", new]),
        }
        for title, (command, models, rest) in cases.items():
            times = [(seconds(command, models[0], *rest), seconds(command, *models, *rest)) for _ in range(int(rounds))]
            for at, clock in enumerate(("elapsed", "CPU time")):
                pairs = [(one[at], many[at]) for one, many in times]
                one, many = map(statistics.median, zip(*pairs))
                ratio = statistics.median(many / one for one, many in pairs)
                print(f"{title}, {clock}: {many:.1f} s against {one:.1f} s, ratio {ratio:.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
