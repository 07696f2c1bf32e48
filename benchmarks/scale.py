"""The memory of `parity` and `record` on a large embedding, and the time of `verify` by the number of steps.

    python benchmarks/scale.py OLD_PYTHON NEW_PYTHON

Memory is the largest sum over all of a command's processes at any one time. It is read from /proc, so this needs Linux.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-m", "legacy_grads"]


def train(rows, steps):
    from keras import Sequential, layers, optimizers

    model = Sequential([layers.Embedding(rows, 100, input_shape=(4,)), layers.Flatten(), layers.Dense(1)])
    model.compile(optimizers.SGD(0.1), "mse")
    ids, y = np.random.randint(rows, size=(32 * steps, 4)), np.random.randn(32 * steps, 1).astype("float32")
    model.fit(ids, y, batch_size=32, epochs=2, verbose=0)


def resident_bytes(process):
    """With that of its descendants."""
    total, folder = 0, Path(f"/proc/{process}")
    with contextlib.suppress(OSError):  # it has ended meanwhile
        total += int((folder / "statm").read_text().split()[1]) * 4096
        for children in folder.glob("task/*/children"):
            total += sum(map(resident_bytes, children.read_text().split()))
    return total


def measured(*command):
    """The GiB and the seconds that it takes."""
    start, most = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            most = max(most, resident_bytes(process.pid))
            time.sleep(0.02)
    assert process.returncode == 0, command
    return most / 2**30, time.perf_counter() - start


def memory(old, new, path):
    program = ["train", 500_000, 20]
    own = [measured(python, __file__, *program)[0] for python in (old, new)]
    print(f"the programs: {own[0]:.2f} and {own[1]:.2f} GiB", flush=True)
    for name, floor, arguments in (
        ("parity", sum(own), ["--old", old, "--new", new]),
        ("record", own[0], [path, "--on", old]),
        ("verify", own[1], [path, "--on", new]),
    ):
        size, seconds = measured(*COMMAND, name, __file__, *arguments, "--", *program)
        print(f"{name}: {size:.2f} GiB, {size / floor:.2f} times its programs' own; {seconds:.0f} s", flush=True)


def steps(old, new, path, counts=(1, 250, 1000)):
    seconds = []
    for count in counts:
        measured(*COMMAND, "record", __file__, path, "--on", old, "--train-steps", count, "--", "train", 10, count)
        seconds.append(measured(*COMMAND, "verify", __file__, path, "--on", new)[1])
    for count, total in zip(counts[1:], seconds[1:]):
        print(f"verify of {count} steps: {1000 * (total - seconds[0]) / (count - 1):.1f} ms a step", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(*map(int, sys.argv[2:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            memory(*sys.argv[1:], Path(folder, "run.npz"))
            steps(*sys.argv[1:], Path(folder, "run.npz"))
