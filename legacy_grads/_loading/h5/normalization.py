"""Decides which BatchNormalization layers of a file would compute otherwise in this Keras."""

from __future__ import annotations

from ... import _changes as changes
from ..._changes.training import LEAST_FUSED_EPSILON
from ..._changes.versions import TF_2_0, standalone
from ..._formulas.batch_norm import LIKE
from ..._keras.families import Family
from ..._values import nest
from .archive import Archive, Config, objects_in, settings

# Those whose layer is that of Keras 2.2.4. The others do not debias, or lack the factor for the batch's size.
FIRST_LIKE_2_2_4, LAST_LIKE_2_2_4 = standalone(2, 1, 6), standalone(2, 2, 5)


def like(entry: Config, masked: bool, archive: Archive, family: Family) -> str | None:
    """The version that the layer must compute like. None if the stock layer does all that the file is for."""
    config = entry["config"]
    if not is_normalization(entry) or "like" in config or family.is_standalone:
        return None
    if not _has_plain_options(entry):
        return None
    writer = TF_2_0 if archive.is_early_tf2 else archive.writer
    has_small_epsilon = config.get("epsilon", 1) < LEAST_FUSED_EPSILON and _may_get_images(config, archive)
    if archive.training is None and not (
        has_small_epsilon and changes.FUSED_EPSILON.separates(writer, family.generation)
    ):
        return None
    if FIRST_LIKE_2_2_4 <= writer <= LAST_LIKE_2_2_4:
        return "keras2.2.4"
    shows = {
        changes.FROZEN_BATCH_NORM: not config.get("trainable", True),
        changes.FUSED_EPSILON: has_small_epsilon,
        changes.FUSED_VARIANCE: _may_get_images(config, archive),
        changes.MASKED_BATCH_NORM: masked,
    }
    if not any(is_shown and change.separates(writer, family.generation) for change, is_shown in shows.items()):
        return None
    return next((name for name, each in LIKE.items() if not each.is_standalone and writer <= each), "tf2.15")


def is_normalization(entry: Config) -> bool:
    return entry["class_name"] in ("BatchNormalization", "BatchNormalizationV1", "BatchNormalizationV2")


def _has_plain_options(entry: Config) -> bool:
    config = entry["config"]
    is_special = any(config.get(key) for key in ("renorm", "virtual_batch_size", "synchronized"))
    return not is_special and len(nest.flatten(config["axis"])) == 1


def _may_get_images(config: Config, archive: Archive) -> bool:
    """tf.keras saves the axis counted from the front. 1 is that of a vector, or of channels that come first."""
    (axis,) = nest.flatten(config["axis"])
    if axis != 1:
        return axis != 2
    layers = [settings(entry) for _, entry in objects_in(archive.model)]
    return any(
        layer.get("data_format") == "channels_first"
        or len(layer.get("batch_input_shape") or ()) > 3
        or len(layer.get("target_shape", ())) > 2
        for layer in layers
    )
