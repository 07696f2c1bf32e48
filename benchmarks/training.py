"""What `parity` of a program costs, as a ratio to what the program needs anyway on its two stacks.

    python benchmarks/training.py OLD_PYTHON NEW_PYTHON [ROUNDS]

The floor is both Pythons, side by side: each starts and trains a CIFAR-sized CNN for 20 steps. The two measurements
take turns, so that a busy machine slows both. Then comes the peak memory at 20 and 100 steps.
"""

import resource
import statistics
import subprocess
import sys

import numpy as np
from verdict import side_by_side

STEPS = 20


def train(steps):
    from keras import Sequential, layers, optimizers

    def block(filters, **more):
        first = layers.Conv2D(filters, 3, padding="same", activation="relu", **more)
        return [first, layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D(), layers.Dropout(0.25)]

    head = [layers.Flatten(), layers.Dense(512, activation="relu"), layers.Dropout(0.5)]
    model = Sequential([*block(32, input_shape=(32, 32, 3)), *block(64), *head, layers.Dense(10, activation="softmax")])
    model.compile(optimizers.SGD(0.01, 0.9), "categorical_crossentropy")
    x, y = np.random.rand(32 * STEPS, 32, 32, 3).astype("float32"), np.eye(10)[np.arange(32 * STEPS) % 10]
    model.fit(x, y, batch_size=32, epochs=steps // STEPS, verbose=0)


def parity(old, new, steps):
    sides = ["--old", old, "--new", new, "--train-steps", str(steps)]
    return [sys.executable, "-m", "legacy_grads", "parity", __file__, *sides, "--", "train", str(steps)]


def main(old, new, rounds="3"):
    floor = [[python, __file__, "train", str(STEPS)] for python in (old, new)]
    times = []
    for _ in range(int(rounds)):
        (least, least_cpu, _), (ours, cpu, report) = side_by_side(*floor), side_by_side(parity(old, new, STEPS))
        times.append((least, ours, ours / least, cpu / least_cpu))
    least, ours, ratio, cpu_ratio = map(statistics.median, zip(*times))
    print(f"{ours:.1f} s against {least:.1f} s, ratio {ratio:.2f}; in CPU time {cpu_ratio:.2f}")
    print(f"  {report.splitlines()[-1]}")
    for steps in (STEPS, 5 * STEPS):
        subprocess.run([sys.executable, __file__, "memory", old, new, str(steps)], check=True)


def memory(old, new, steps):
    report = subprocess.run(parity(old, new, steps), stdout=subprocess.PIPE, text=True).stdout
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"{steps} steps: the largest process took {largest / 1024:.0f} MiB\n  {report.splitlines()[-1]}")


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(int(sys.argv[2]))
    elif sys.argv[1] == "memory":
        memory(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
