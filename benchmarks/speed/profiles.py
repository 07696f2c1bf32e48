"""Shows where the time of a warm call goes, for the work that is mostly TensorFlow's.

python -m benchmarks.speed.profiles
"""

import collections
import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import legacy_grads as lg

from . import models

# The model, its mode, the rows, and the arguments.
WORK = [
    ("cnn", "graph", 32, {}),
    ("cnn", "graph", 10_000, {}),
    ("inception", "graph", 32, {}),
    ("gru", "eager", 32, {"jit_compile": True}),
]
SECONDS = 3


def repeat(call):
    end = time.perf_counter() + SECONDS
    call()
    while time.perf_counter() < end:
        call()


def share_inside_tensorflow(call, mode):
    """Of the wall time, that in the one C function that runs the graph."""
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.client import pywrap_tf_session

    module, name = (pywrap_tf_session, "TF_SessionRunCallable") if mode == "graph" else (pywrap_tfe, "TFE_Py_Execute")
    real, inside = getattr(module, name), []

    def timed(*arguments):
        start = time.perf_counter()
        result = real(*arguments)
        inside.append(time.perf_counter() - start)
        return result

    setattr(module, name, timed)
    start = time.perf_counter()
    repeat(call)
    whole = time.perf_counter() - start
    setattr(module, name, real)
    return sum(inside) / whole


def kernel_times(call, tf):
    """By the type of op, from TensorFlow's profiler."""
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            repeat(call)
        space = XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    times = collections.Counter()
    for plane in space.planes:
        for event in (event for line in plane.lines for event in line.events):
            described = plane.event_metadata[event.metadata_id]
            if described.display_name and described.name.endswith(f":{described.display_name}"):
                times[described.display_name.replace("_MklNative", "")] += event.duration_ps
    return times


def profile(name, mode, rows, arguments):
    model = models.built(name, mode)
    call = functools.partial(lg.gradients, model, *models.data(model, rows), **arguments)
    call()
    share = share_inside_tensorflow(call, mode)
    times = kernel_times(call, models.tensorflow(mode))
    largest = ", ".join(f"`{op}` {spent / sum(times.values()):.0%}" for op, spent in times.most_common(4))
    work = f"{name}, {mode}, {rows:,} rows" + ", XLA" * bool(arguments)
    print(f"| {work} | {share:.1%} | {'one compiled program' if arguments else largest} |", flush=True)


def main():
    if sys.argv[1:]:
        return profile(*WORK[int(sys.argv[1])])
    print("| work | inside TensorFlow | largest shares of the kernels' time |\n|---|---|---|", flush=True)
    for at, (_, mode, _, _) in enumerate(WORK):
        subprocess.run([sys.executable, "-m", __spec__.name, str(at)], env=models.environment(mode), check=True)


if __name__ == "__main__":
    main()
