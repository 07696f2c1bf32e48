"""Block cells, beam search, and contrib's other compiled ops that public code uses."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn, seq2seq
from tensorflow.contrib.layers.python.ops.sparse_feature_cross_op import sparse_feature_cross

tf.enable_resource_variables()
r = np.random.RandomState(0)
table = tf.get_variable("table", (6, 4))
memory, _ = rnn.LSTMBlockFusedCell(5)(tf.gather(table, r.randint(6, size=(4, 2))), dtype=tf.float32)
cell = rnn.MultiRNNCell([rnn.LSTMBlockCell(5), rnn.GRUBlockCell(5), rnn.LayerNormBasicLSTMCell(5)])
attention = seq2seq.LuongAttention(5, seq2seq.tile_batch(tf.transpose(memory, (1, 0, 2)), 3))
cell = seq2seq.AttentionWrapper(cell, attention)
decoder = seq2seq.BeamSearchDecoder(cell, table, [0, 1], 5, cell.zero_state(6, tf.float32), 3, tf.layers.Dense(6), 0.5)
beams = seq2seq.dynamic_decode(decoder, maximum_iterations=6)[0]
images, warp = tf.constant(r.rand(2, 5, 4, 3), tf.float32), tf.constant(r.uniform(-2, 6, (2, 9, 2)), tf.float32)
sampled, turned = tf.contrib.resampler.resampler(images, warp), tf.contrib.image.rotate(images, 0.4, "BILINEAR")
words = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], ["a", "b", "c"], [2, 2])
found = {
    "beams": beams.predicted_ids,
    "scores": beams.beam_search_decoder_output.scores,
    "by_table": tf.convert_to_tensor(tf.gradients(memory**2, table)[0]),
    "tree": seq2seq.gather_tree(r.randint(6, size=(5, 3, 4), dtype="i"), r.randint(4, size=(5, 3, 4), dtype="i"), [9, 3, 0], 5),
    "sampled": sampled,
    "turned": turned,
    "by_images": tf.gradients([sampled**2, turned**2], images)[0],
    "by_warp": tf.gradients(sampled**2, warp)[0],
    "crossed": sparse_feature_cross([words, tf.constant([[7], [-8]], tf.int64)], True, 1000).values,
    "keyed": sparse_feature_cross([words, words], True, 1000, hash_key=5).values,
}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for weight in tf.trainable_variables():
        weight.load(r.randn(*weight.shape.as_list()), session)
    np.savez(sys.argv[1], names=[each.name for each in tf.global_variables()], **session.run(found))
