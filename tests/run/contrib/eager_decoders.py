"""The V2 decoders, which are Keras layers, in eager mode."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.seq2seq.python.ops import basic_decoder, beam_search_decoder, sampler

tf.enable_eager_execution()
r = np.random.RandomState(0)
x, table = tf.constant(r.randn(2, 3, 4), tf.float32), tf.constant(r.randn(5, 4), tf.float32)
cell = tf.nn.rnn_cell.LSTMCell(5, initializer=tf.constant_initializer(r.randn(9, 20)))
with tf.GradientTape() as tape:
    decoder = basic_decoder.BasicDecoderV2(cell, sampler.TrainingSampler())
    outputs = decoder(x, initial_state=cell.zero_state(2, tf.float32), sequence_length=[3, 2])[0].rnn_output
search = beam_search_decoder.BeamSearchDecoderV2(cell, 2, maximum_iterations=4)
beams = search(table, start_tokens=[0, 2], end_token=1, initial_state=cell.zero_state(4, tf.float32))[0]
np.savez(sys.argv[1], outputs=outputs, by_kernel=tape.gradient(outputs, cell.weights[0]), beams=beams.predicted_ids)
