"""Seeds. The same seed gives other weights, other dropout and another shuffle in Keras 3."""

from __future__ import annotations

from ... import _changes as changes
from .. import facts
from ..script import Script

_MESSAGE = "This seed now gives other initial weights, dropout or shuffling. To compare, load the weights."


def check(script: Script) -> None:
    draws = script.whole.fact(_draws)
    if not script.fact(facts.has_layers) and not draws:
        return
    for call in script.calls(
        "tf.set_random_seed", "tf.random.set_random_seed", "tf.random.set_seed", "keras.utils.set_random_seed"
    ):
        script.changed(changes.SEEDS, call, _MESSAGE)
    for call in script.calls("numpy.random.seed"):
        fits = script.method_calls("fit")
        shuffles = any(
            not any(k.arg == "shuffle" and script.program.constant(k.value) is False for k in each.keywords)
            for each in fits
        )
        script.changed(changes.SEEDS if shuffles or draws else changes.NUMPY_SEEDS, call, _MESSAGE)
    for call in script.calls("random.seed"):
        script.changed(
            changes.SEEDS,
            call,
            "Keras 3 draws its seeds from Python's generator, so later draws from it differ. Draw from a "
            "random.Random(seed) of your own.",
        )
    for keyword in script.fact(facts.keywords).get("seed", ()):
        seeded = script.program.parents[keyword]
        if script.name(seeded).is_in("K"):
            script.changed(
                changes.SEEDS, seeded, "A seeded op now starts its stream anew in each function that holds it."
            )


def _draws(script: Script) -> bool:
    names = (name for _, name in script.references if name.is_in("K", "tf"))
    return any("random_" in name.path or ".random." in name.path for name in names)
