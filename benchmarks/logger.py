"""What tapping adds to `fit`: the time with a GradientLogger over the time without, interleaved in one run.

python benchmarks/logger.py [--graph] [--keras2] [--log-dir FOLDER] [--rounds N]
"""

import argparse
import os
import statistics
import time

import numpy as np

import legacy_grads as lg

BATCH = 32


def mlp(keras):
    layers = [keras.layers.Input((784,)), keras.layers.Dense(128, activation="relu")]
    return keras.Sequential([*layers, keras.layers.Dense(10, activation="softmax")]), 20_000


def cnn(keras):
    conv, pool = keras.layers.Conv2D, keras.layers.MaxPooling2D
    layers = [keras.layers.Input((32, 32, 3)), conv(32, 3, activation="relu"), pool()]
    layers += [conv(64, 3, activation="relu"), pool()]
    layers += [conv(64, 3, activation="relu"), keras.layers.Flatten(), keras.layers.Dense(64, activation="relu")]
    return keras.Sequential([*layers, keras.layers.Dense(10, activation="softmax")]), 3_200


def ratios(build, keras, options):
    """One for each round: an epoch with the logger, over an epoch of a twin model without."""
    (plain, rows), (tapped, _) = build(keras), build(keras)
    random = np.random.RandomState(0)
    x, y = random.rand(rows, *plain.input_shape[1:]).astype("float32"), random.randint(10, size=rows)
    logger = lg.GradientLogger(log_dir=options.log_dir)

    def seconds(model):
        start = time.perf_counter()
        model.fit(x, y, batch_size=BATCH, verbose=0, callbacks=[logger] if model is tapped else [])
        return time.perf_counter() - start

    for model in (plain, tapped):
        model.compile("adam", "sparse_categorical_crossentropy")
        seconds(model)  # traces the step
    for turn in range(options.rounds):
        times = {id(model): seconds(model) for model in ((plain, tapped) if turn % 2 else (tapped, plain))}
        yield times[id(tapped)] / times[id(plain)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--keras2", action="store_true", help="use tf_keras")
    parser.add_argument("--log-dir")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    os.environ["TF_USE_LEGACY_KERAS"] = str(int(options.keras2))
    import tensorflow as tf

    if options.graph:
        tf.compat.v1.disable_eager_execution()
    print(lg.detect())
    for build in (mlp, cnn):
        found = sorted(ratios(build, tf.keras, options))
        print(f"{build.__name__}: {statistics.median(found):.3f} (from {found[0]:.2f} to {found[-1]:.2f})")


if __name__ == "__main__":
    main()
