"""What `legacy-grads run` adds to TensorFlow's own start-up, as a ratio within one run of this file.

Both sides load the same TensorFlow and the same Keras 2. They take turns, so that a busy machine slows both.
"""

import importlib.util
import os
import statistics
import subprocess
import sys
import time

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 7
PLAIN = "import tensorflow as tf; from tensorflow.keras.layers import Dense; from tensorflow.keras.models import Model"
OLD = "import tensorflow as tf; from keras.layers import Dense; from keras.models import Model"
COMMANDS = {"python": ["-c", PLAIN], "legacy-grads run": ["-m", "legacy_grads", "run", "-c", OLD]}
ENVIRONMENT = {**os.environ, "TF_USE_LEGACY_KERAS": str(int(importlib.util.find_spec("tf_keras") is not None))}


def seconds(arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=ENVIRONMENT, check=True, capture_output=True)
    return time.perf_counter() - start


rounds = [[seconds(arguments) for arguments in COMMANDS.values()] for _ in range(ROUNDS + 1)][1:]  # one to warm up
for name, times in zip(COMMANDS, zip(*rounds)):
    print(f"{name}: median {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")
print(f"median ratio: {statistics.median(ours / plain for plain, ours in rounds):.3f}")
