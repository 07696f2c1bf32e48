"""The ready-made models of `keras.applications`."""

from __future__ import annotations

import ast

from ... import _changes as changes
from .. import facts
from ..known.data import APPLICATION, SAME_APPLICATIONS
from ..script import Script


def check(script: Script) -> None:
    for node in script.uses_in("keras.applications"):
        kind, call = script.name(node).last, script.call_of(node)
        if kind == "ResNet50":
            message = (
                "ResNet50 now has other layer names, another order of weights and another epsilon. To keep the old "
                "one, save it on the old stack and open it with legacy_grads.load."
            )
            script.changed(changes.RESNET50, node, message)
        elif call and kind in SAME_APPLICATIONS and node not in script.settled:
            _check_model(script, call, kind)


def _check_model(script: Script, call: ast.Call, kind: str) -> None:
    arguments = script.check_arguments(call, APPLICATION, kind)
    if script.constant(arguments, "weights") not in (None, "imagenet"):
        script.doubt(call, f"No test shows that {kind} reads this file of weights as it did.")
    if kind.startswith("DenseNet"):
        for text in (text for text in script.strings if text.startswith("conv1/")):
            for node in script.strings[text]:
                script.changed(changes.DENSENET_NAMES, node, f"This layer is now {text.replace('/', '_')}.")
    is_trained = (
        script.fact(facts.trains) or "training" in script.fact(facts.keywords) or script.uses("K.learning_phase")
    )
    if is_trained and not kind.startswith("VGG"):
        message = (
            "From TF 2 on, its frozen batch normalisation uses the moving statistics in training. Expect other losses."
        )
        if not (script.fact(facts.freezes) and script.changed(changes.FROZEN_BATCH_NORM, call, message)):
            message = "Its batch normalisation now moves the statistics by another rule, so later inference differs."
            script.changed(changes.FUSED_VARIANCE, call, message)
