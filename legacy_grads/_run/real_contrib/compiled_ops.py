"""Contrib's compiled ops are gone. Those that public code uses are made of today's ops, and the others refuse."""

from __future__ import annotations

from typing import Any

from ..._values.framework_types import Tensor
from .. import stock
from ..facade import Facade, gone

tf = stock.tf


def library(name: str) -> Any:
    """Stands for a library of ops, or for the module that was generated from it."""
    return Facade(name, _op, list)


def _op(name: str) -> Any:
    message = (
        f"{name} needs compiled code that TensorFlow no longer has. "
        "Run this program on the old stack: legacy-grads stack create tf1.15"
    )
    return _OPS.get(name) or gone(name, message)


def gather_tree(
    step_ids: Tensor, parent_ids: Tensor, max_sequence_lengths: Tensor, end_token: Tensor, name: str | None = None
) -> Tensor:
    """Follows each beam back from its last step. The ids have the axes time, batch and beam."""
    with stock.v1.name_scope(name, "GatherTree"):
        step_ids, parent_ids = tf.convert_to_tensor(step_ids), tf.convert_to_tensor(parent_ids)
        end_token, shape = tf.cast(end_token, step_ids.dtype), tf.shape(step_ids)
        is_inside = tf.range(shape[0])[:, None, None] < tf.cast(max_sequence_lengths, tf.int32)[None, :, None]
        is_inside = tf.broadcast_to(is_inside, shape)

        def step_back(later: tuple[Tensor, Tensor], step: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            (_, beams), (ids, parents, inside) = later, step
            return (
                tf.where(inside, tf.gather(ids, beams, batch_dims=1), end_token),
                tf.where(inside, tf.gather(parents, beams, batch_dims=1), beams),
            )

        last = tf.zeros(shape[1:], step_ids.dtype)
        start = (last, last + tf.cast(tf.range(shape[2]), step_ids.dtype))
        ids = tf.scan(step_back, (step_ids, parent_ids, is_inside), start, reverse=True)[0]
        has_ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)) > 0
        return tf.ensure_shape(tf.where(has_ended, end_token, ids), step_ids.shape)


def image_projective_transform_v2(images: Tensor, transforms: Tensor, output_shape: Tensor, **options: Any) -> Tensor:
    return tf.raw_ops.ImageProjectiveTransformV2(
        images=images, transforms=transforms, output_shape=output_shape, **options
    )


def resampler(data: Tensor, warp: Tensor) -> Tensor:
    """Bilinear samples of images at (x, y), with zeros outside."""
    size = tf.cast(tf.shape(data)[2:0:-1], warp.dtype)
    corner, terms = tf.floor(warp), []
    is_near = tf.reduce_all((warp > -1) & (warp < size), -1)
    for offset in ([0, 0], [0, 1], [1, 0], [1, 1]):
        point = corner + offset
        is_inside = is_near & tf.reduce_all((point >= 0) & (point < size), -1)
        shares = tf.where(tf.equal(offset, 1), warp - corner, 1 - (warp - corner))
        weight = shares[..., 0] * shares[..., 1] * tf.cast(is_inside, warp.dtype)
        indices = tf.cast(tf.clip_by_value(point, 0, size - 1), tf.int32)[..., ::-1]
        terms.append(weight[..., None] * tf.gather_nd(data, indices, batch_dims=1))
    return tf.add_n(terms)


def sparse_feature_cross_v2(
    indices: Any, values: Any, shapes: Any, dense: Any, hashed_output: bool, num_buckets: int, **options: Any
) -> Any:
    columns = {"indices": indices, "values": values, "shapes": shapes, "dense_inputs": dense}
    return tf.raw_ops.SparseCross(**columns, hashed_output=hashed_output, num_buckets=num_buckets, **options)


def sparse_feature_cross(
    indices: Any, values: Any, shapes: Any, dense: Any, hashed_output: bool, num_buckets: int, **options: Any
) -> Any:
    """The first version had a hash of its own. The columns are crossed as text, and each cross is then hashed."""
    if not hashed_output:
        return sparse_feature_cross_v2(indices, values, shapes, dense, False, num_buckets, hash_key=0, **options)
    values, dense = ([tf.as_string(_fingerprints(column)) for column in columns] for columns in (values, dense))
    options.update(out_type=tf.string, internal_type=tf.string, hash_key=0)
    indices, crosses, shape = sparse_feature_cross_v2(indices, values, shapes, dense, False, 0, **options)
    numbers = tf.strings.to_number(tf.strings.split(crosses, "_X_").flat_values, tf.int64)
    hashes = tf.constant(0xDECAFCAFFE, tf.int64)
    for column in tf.unstack(tf.reshape(numbers, (-1, len(values) + len(dense))), axis=1):
        mixed = column + (0x9E3779B97F4A7800 - 2**64) + hashes * 2**10 + hashes // 2**4
        hashes = tf.bitwise.bitwise_xor(hashes, mixed)
    limit = tf.constant(num_buckets or 2**63 - 1, tf.uint64)
    return indices, tf.cast(tf.math.floormod(tf.bitcast(hashes, tf.uint64), limit), tf.int64), shape


def _fingerprints(column: Tensor) -> Tensor:
    column = tf.convert_to_tensor(column)
    if column.dtype != tf.string:
        return column
    return tf.reshape(tf.bitcast(tf.fingerprint(tf.reshape(column, [-1])), tf.int64), tf.shape(column))


_CROSSES = (sparse_feature_cross, sparse_feature_cross_v2)
_OPS = {op.__name__: op for op in (gather_tree, image_projective_transform_v2, resampler, *_CROSSES)}
