"""What is known of each op's shape while the graph is built, where the batch or the size is not."""
import sys

import numpy as np
import tensorflow as tf


def given(*shape, dtype=tf.float32):
    return tf.placeholder(dtype, shape)


found = {}
for kind, x in {"batch": given(None, 8, 8, 4), "size": given(2, None, None, 4), "all": given(2, 8, 8, 4)}.items():
    n, k, ids, row = tf.shape(x)[0], tf.ones((3, 3, 4, 4)), given(None, dtype=tf.int32), x[:, :, 0]
    one, two = [1, 1, 1, 1], [1, 2, 2, 1]
    ops = {
        "deconv": lambda: tf.nn.conv2d_transpose(x, k, [2, 16, 16, 4], two),
        "deconv_stacked": lambda: tf.nn.conv2d_transpose(x, k, tf.stack([n, 16, 16, 4]), two),
        "deconv_list": lambda: tf.nn.conv2d_transpose(x, k, [n, 16, 16, 4], two),
        "deconv_shape": lambda: tf.nn.conv2d_transpose(x, k, tf.shape(x), one),
        "deconv_fed": lambda: tf.nn.conv2d_transpose(x, k, given(4, dtype=tf.int32), one),
        "deconv_first": lambda: tf.nn.conv2d_transpose(tf.transpose(x, (0, 3, 1, 2)), k, [2, 4, 8, 8], one, data_format="NCHW"),
        "deconv_raw": lambda: tf.nn.conv2d_backprop_input([2, 16, 16, 4], k, x, two, "SAME"),
        "deconv_1d": lambda: tf.nn.conv1d_transpose(row, k[0], [2, 16, 4], 2),
        "deconv_3d": lambda: tf.nn.conv3d_transpose(x[:, None], k[None], [2, 1, 8, 8, 4], [1] * 5),
        "deconv_atrous": lambda: tf.nn.atrous_conv2d_transpose(x, k, [2, 8, 8, 4], 2, "SAME"),
        "deconv_layer": lambda: tf.layers.conv2d_transpose(x, 3, 3, 2),
        "deconv_gradient": lambda: tf.gradients(tf.nn.conv2d(x, k, two, "SAME"), x)[0],
        "halved": lambda: tf.get_variable(kind + "_halved", [6 / 2, np.ceil(2.5)]),
        "conv": lambda: tf.nn.conv2d(x, k, two, "VALID"),
        "conv_1d": lambda: tf.nn.conv1d(row, k[0], 2, "SAME"),
        "conv_3d": lambda: tf.nn.conv3d(x[:, None], k[None], [1] * 5, "SAME"),
        "atrous": lambda: tf.nn.atrous_conv2d(x, k, 2, "SAME"),
        "dilated": lambda: tf.layers.conv2d(x, 3, 3, dilation_rate=2),
        "depthwise": lambda: tf.nn.depthwise_conv2d(x, k, one, "SAME", [2, 2]),
        "separable": lambda: tf.layers.separable_conv2d(x, 3, 3),
        "max_pool": lambda: tf.nn.max_pool(x, two, two, "SAME"),
        "avg_pool": lambda: tf.nn.avg_pool(x, two, two, "VALID"),
        "argmax_pool": lambda: tf.nn.max_pool_with_argmax(x, two, two, "SAME")[1],
        "batch_norm": lambda: tf.layers.batch_normalization(x, training=given(dtype=tf.bool)),
        "moments": lambda: tf.nn.moments(x, [1, 2], keep_dims=True)[1],
        "lrn": lambda: tf.nn.lrn(x),
        "dropout": lambda: tf.nn.dropout(x, given(), [n, 1, 1, 4]),
        "dense": lambda: tf.layers.dense(x, 3),
        "flatten": lambda: tf.layers.flatten(x),
        "softmax": lambda: tf.nn.softmax(x, 1),
        "entropy": lambda: tf.nn.softmax_cross_entropy_with_logits_v2(x, x),
        "sparse_entropy": lambda: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.argmax(x, -1), logits=x),
        "resize": lambda: tf.image.resize_images(x, (5, 5)),
        "resize_twice": lambda: tf.image.resize_nearest_neighbor(x, 2 * tf.shape(x)[1:3]),
        "crop_or_pad": lambda: tf.image.resize_image_with_crop_or_pad(x, 5, 9),
        "central_crop": lambda: tf.image.central_crop(x, 0.5),
        "random_crop": lambda: tf.random_crop(x[0], (4, 4, 4)),
        "flip": lambda: tf.image.random_flip_left_right(x),
        "standardize": lambda: tf.image.per_image_standardization(x[0]),
        "patches": lambda: tf.extract_image_patches(x, two, two, one, "VALID"),
        "depth_to_space": lambda: tf.depth_to_space(x, 2),
        "reshape": lambda: tf.reshape(x, [n, -1, 4]),
        "reshape_rest": lambda: tf.reshape(x, [-1, 4]),
        "reshape_joined": lambda: tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, 2]], 0)),
        "tile": lambda: tf.tile(x, [n, 1, 2, 1]),
        "pad": lambda: tf.pad(x, [[0, 0], [1, 1], [0, n], [0, 0]]),
        "slice": lambda: tf.slice(x, [0, n, 0, 0], [-1, 2, -1, 1]),
        "strided": lambda: x[:n, 1:-1, ::2, None],
        "split": lambda: tf.split(x, [1, -1], 3)[1],
        "concat": lambda: tf.concat([x, tf.ones((2, 8, 8, 1))], 3),
        "gather": lambda: tf.gather(x, ids, axis=1),
        "batch_gather": lambda: tf.batch_gather(x, given(None, 3, dtype=tf.int32)),
        "gather_nd": lambda: tf.gather_nd(x, tf.stack([ids, ids], 1)),
        "scatter_nd": lambda: tf.scatter_nd(ids[:, None], x, [n, 8, 8, 4]),
        "mask": lambda: tf.boolean_mask(x, x[:, 0, 0, 0] > 0),
        "where": lambda: tf.where(ids > 0, x, x),
        "lookup": lambda: tf.nn.embedding_lookup(x, ids),
        "one_hot": lambda: tf.one_hot(ids, 5),
        "sequence_mask": lambda: tf.sequence_mask(ids, tf.shape(x)[1]),
        "segments": lambda: tf.unsorted_segment_sum(x, ids, 3),
        "top_k": lambda: tf.nn.top_k(x, 2)[1],
        "zeros": lambda: tf.zeros([n, 3]),
        "ones_like": lambda: tf.ones_like(x),
        "fill": lambda: tf.fill(tf.shape(x), 1.0),
        "range": lambda: tf.range(n),
        "linspace": lambda: tf.linspace(0.0, 1.0, 5),
        "meshgrid": lambda: tf.meshgrid(tf.range(n), tf.range(3))[0],
        "eye": lambda: tf.eye(3, batch_shape=[n]),
        "normal": lambda: tf.random_normal(tf.shape(x)),
        "multinomial": lambda: tf.multinomial(row[:, 0], 2),
        "broadcast": lambda: tf.broadcast_to(1.0, tf.shape(x)),
        "matmul": lambda: tf.matmul(x, x, transpose_b=True),
        "tensordot": lambda: tf.tensordot(x, k[0, 0], 1),
        "einsum": lambda: tf.einsum("bhwc,cd->bwd", x, k[0, 0]),
        "norm": lambda: tf.norm(x, axis=-1),
        "map": lambda: tf.map_fn(tf.tanh, x),
        "scan": lambda: tf.scan(tf.add, x),
        "cond": lambda: tf.cond(n > 0, lambda: x, lambda: x[:1]),
        "rnn": lambda: tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3, name=kind), row, ids, dtype=tf.float32)[0],
        "batched": lambda: tf.train.batch([tf.ones(3)], 2, allow_smaller_final_batch=kind == "all"),
    }
    found.update({"{}.{}".format(name, kind): str(op().shape) for name, op in ops.items()})
np.savez(sys.argv[1], **found)
