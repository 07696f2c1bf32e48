"""Warns of what a file shows to have trained otherwise than the rebuilt model will."""

from __future__ import annotations

import warnings
from typing import Any, Iterator

from ... import _changes as changes
from ..._keras.families import Family
from ..._values import nest
from ...errors import GradientWarning
from . import normalization
from .archive import Archive, Config, name_of, objects_in, settings
from .masks import MaskFlow


def warn(message: str) -> None:
    warnings.warn(message, GradientWarning, stacklevel=3)


def warn_of_those_in(archive: Archive, family: Family) -> None:
    first_with_gap: dict[str, str] = {}
    for _, entry in objects_in(archive.model):
        for gap in _gaps(entry, archive, family):
            first_with_gap.setdefault(gap, name_of(entry))
    for gap, layer in first_with_gap.items():
        warn(f"The layer {layer!r} will train otherwise than in {archive.writer}. {gap}")
    count = changes.MASKED_LOSS_COUNT
    if count.applies_to(archive.writer) != count.applies_to(family.generation) and _has_masked_output(archive.model):
        warn(f"If a mask reaches the loss, that will have another scale than in {archive.writer}. {count.what}")


def _gaps(entry: Config, archive: Archive, family: Family) -> Iterator[str]:
    writer = archive.writer
    if settings(entry).get("activity_regularizer") and changes.ACTIVITY_REGULARIZER.separates(
        writer, family.generation
    ):
        yield changes.ACTIVITY_REGULARIZER.what
    if entry["class_name"] == "CuDNNLSTM" and not family.is_standalone:
        yield "It had two biases, each of which took a step. Their sum now takes one."
    if normalization.is_normalization(entry) and writer.is_standalone:
        is_known = normalization.FIRST_LIKE_2_2_4 <= writer <= normalization.LAST_LIKE_2_2_4
        if not is_known or (family.is_standalone and family.generation > normalization.LAST_LIKE_2_2_4):
            yield "Its moving statistics follow another rule."


def _has_masked_output(model: Config) -> bool:
    """As far as the stock layers tell."""
    config, masks = settings(model), MaskFlow(lambda kind: False)
    layers: dict[str, Any] = {name_of(layer): layer for layer in config.get("layers", ())}
    if not layers:
        return False
    outputs = nest.flatten(config.get("output_layers", list(layers)[-1:]))
    reached = masks.reached(model, False)
    return any(masks.emits(layers[name], name in reached) for name in outputs if name in layers)
