"""What `parity` of a program costs, as a ratio to what the program needs anyway on its two stacks.

    python benchmarks/training.py OLD_PYTHON NEW_PYTHON [ROUNDS]

The floor is both Pythons, side by side: each starts and trains a CIFAR-sized CNN for 20 steps. The two measurements
take turns, so that a busy machine slows both. With them runs the default verdict of the same CNN with 10 epochs of
50,000 rows and validation, as a ratio to that of the 20 steps. Then comes the peak memory of shorter and longer runs.
"""

import resource
import statistics
import subprocess
import sys

import numpy as np
from verdict import side_by_side

STEPS = 20


def train(batches, epochs, held_out=0):
    from keras import Sequential, layers, optimizers

    def block(filters, **more):
        first = layers.Conv2D(filters, 3, padding="same", activation="relu", **more)
        return [first, layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D(), layers.Dropout(0.25)]

    head = [layers.Flatten(), layers.Dense(512, activation="relu"), layers.Dropout(0.5)]
    model = Sequential([*block(32, input_shape=(32, 32, 3)), *block(64), *head, layers.Dense(10, activation="softmax")])
    model.compile(optimizers.SGD(0.01, 0.9), "categorical_crossentropy")
    validation = rows(held_out) if held_out else None
    model.fit(*rows(32 * batches), batch_size=32, epochs=epochs, validation_data=validation, verbose=0)


def rows(count):
    images = np.random.RandomState(count).randint(0, 256, (count, 32, 32, 3), np.uint8).astype("float32")
    images /= 255
    return images, np.eye(10)[np.arange(count) % 10]


def parity(old, new, steps=None, epochs=10):
    """Of so many steps, or else of the whole program."""
    options = ["--old", old, "--new", new, *(["--train-steps", steps] if steps else [])]
    sizes = [STEPS, steps // STEPS] if steps else [1563, epochs, 10000]
    return [sys.executable, "-m", "legacy_grads", "parity", __file__, *map(str, [*options, "--", "train", *sizes])]


def main(old, new, rounds="3"):
    floor = [[python, __file__, "train", str(STEPS), "1"] for python in (old, new)]
    times = []
    for _ in range(int(rounds)):
        (least, least_cpu, _), (ours, cpu, report) = side_by_side(*floor), side_by_side(parity(old, new, STEPS))
        whole, whole_cpu, whole_report = side_by_side(parity(old, new))
        times.append((least, ours, ours / least, cpu / least_cpu, whole, whole / ours, whole_cpu / cpu))
    least, ours, ratio, cpu_ratio, whole, whole_ratio, whole_cpu_ratio = map(statistics.median, zip(*times))
    print(f"{ours:.1f} s against {least:.1f} s, ratio {ratio:.2f}; in CPU time {cpu_ratio:.2f}")
    print(f"  {report.splitlines()[-1]}")
    print(f"The whole program: {whole:.1f} s, {whole_ratio:.2f} times as long; in CPU time {whole_cpu_ratio:.2f}")
    print(f"  {whole_report.splitlines()[-1]}")
    for steps, epochs in ((STEPS, 1), (5 * STEPS, 5), (0, 2), (0, 10)):
        subprocess.run([sys.executable, __file__, "memory", old, new, str(steps), str(epochs)], check=True)


def memory(old, new, steps, epochs):
    report = subprocess.run(parity(old, new, int(steps), epochs), stdout=subprocess.PIPE, text=True).stdout
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"The largest process took {largest / 1024:.0f} MiB\n  {report.splitlines()[-1]}")


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(*map(int, sys.argv[2:]))
    elif sys.argv[1] == "memory":
        memory(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
