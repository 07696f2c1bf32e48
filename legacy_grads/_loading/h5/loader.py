"""Chooses between Keras's loader and this package's, and runs it."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

from ... import _changes as changes
from ..._changes.versions import Version, tf_keras
from ..._keras import private
from ..._keras.families import Family
from ..._keras.layer_tree import LayerTree
from ..._keras.process import is_on_tensorflow
from ..._tensorflow.core import process_mode, release, tf
from ...errors import ModelError
from . import archive, optimizer_state, optimizers, training, training_gaps, weights, zipped
from .archive import Archive
from .custom import CustomObjects, Refusal
from .lambdas import Lambdas
from .networks import NetworkBuilder
from .registry import register_those_in


def load(path: str, version: str, family: Family, custom_objects: Mapping[str, Any] | None) -> Any:
    saved = archive.read(path)
    register_those_in(str(saved.training), family)
    custom = CustomObjects(custom_objects, family.api)
    is_from_tf1 = family.generation == tf_keras(2, 0) and not saved.is_early_tf2  # the two sign their files alike
    if is_from_tf1 or not _keras_reads_it_rightly(version, family):
        return _rebuilt(saved, family, custom)
    try:
        return _loaded_by_keras(path, saved, family, custom)
    except Refusal:
        raise
    except Exception:  # Keras cannot open all that it saves. If the file is at fault, the second try says how.
        return _rebuilt(saved, family, custom)


def load_apart(
    config: str, version: str, weights_path: str, family: Family, custom_objects: Mapping[str, Any] | None
) -> Any:
    """Builds a model from the JSON of `to_json` and the file of `save_weights`."""
    saved = archive.read_apart(config, version, weights_path)
    return _rebuilt(saved, family, CustomObjects(custom_objects, family.api))


def load_zipped(path: str, version: str, family: Family, custom_objects: Mapping[str, Any] | None) -> Any:
    """Opens a `.keras` file of Keras 2."""
    saved = zipped.read(path, version)
    return _rebuilt(saved, family, CustomObjects(custom_objects, family.api))


def _keras_reads_it_rightly(version: str, family: Family) -> bool:
    writer, reader = Version.of(version), family.generation
    if not changes.FILE_FORMATS.applies_to(reader):
        return False
    if reader.is_standalone:
        first_steps = changes.MASKED_FIRST_STEPS
        return writer.is_standalone and first_steps.applies_to(writer) == first_steps.applies_to(reader)
    return version == family.version or writer >= tf_keras(2, 4)


def _loaded_by_keras(path: str, saved: Archive, family: Family, custom: CustomObjects) -> Any:
    safe_lambda = Lambdas(saved.model, saved.writer, custom, family.api).for_keras()
    return family.api.models.load_model(path, custom_objects={"Lambda": safe_lambda, **custom.for_keras()})


def _rebuilt(saved: Archive, family: Family, custom: CustomObjects) -> Any:
    with family.api.utils.custom_object_scope(custom.for_keras()):
        built = NetworkBuilder(saved, family, custom).build()
        pairs = weights.restore(built, saved, family)
        model, optimizer = built.layer, None
        if saved.training is not None:
            optimizer = optimizers.build(saved, model, family, custom)
            training.compile_model(model, saved, family, optimizer.instance, custom)
            training_gaps.warn_of_those_in(saved, family)
    layers = LayerTree(model).layers
    is_graph = is_on_tensorflow() and process_mode() == "graph"
    if (
        is_graph
        and not family.is_keras3
        and release(tf.__version__) >= (2,)
        and any(hasattr(e, "cell") for e in layers)
    ):
        # Once the session has seen a TF 2 loop, fit could no longer differentiate it.
        with contextlib.suppress(ValueError, RuntimeError, AttributeError, ModelError):  # it cannot train
            private.make_train_function(model)
    if optimizer is not None and not (is_graph and family.is_keras3):  # which cannot train
        pairs += optimizer_state.restore(optimizer, model, [variable for variable, _ in pairs], saved, family)
    weights.assign(pairs, family)
    if is_graph and family.is_keras3:
        weights.initialize_in_session(model)
    for layer in layers:
        if type(layer).__name__.endswith("Normalization") and hasattr(layer, "adapt") and layer.weights:
            layer.finalize_state()  # it computes with a copy of its weights
    return model
