import sys

import numpy as np
import tensorflow as tf

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(32, 5, 4).astype("float32"), rng.randn(32, 1).astype("float32")

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    tf.compat.v1.train.import_meta_graph("model.ckpt.meta").restore(session, "./model.ckpt")
    gradients = lg.from_session(session, "loss:0", [lg.weights(), "rows:0"], {"rows:0": x, "labels:0": y})

print(gradients)
np.savez(sys.argv[1], *gradients.to_list())
