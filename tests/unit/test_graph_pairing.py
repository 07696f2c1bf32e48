"""A graph's variables find their partners in a rewrite."""

import numpy as np

from legacy_grads._compare.pairing.by_signs import pair_weights


def weights(**kernels):
    shapes = {f"{name}/kernel": shape for name, shape in kernels.items()}
    shapes.update((f"{name}/bias", shape[-1:]) for name, shape in kernels.items())
    return {key: np.zeros(shape) for key, shape in shapes.items()}


def test_an_automatic_name_that_went_to_another_layer_does_not_pair():
    pairs, notes = pair_weights(weights(dense=(6, 4), dense_1=(4, 4)), weights(dense=(4, 4), dense_1=(6, 4)), {})
    assert (pairs["dense/kernel"], pairs["dense/bias"], notes) == ("dense_1/kernel", "dense_1/bias", [])


def test_a_layer_of_another_width_is_still_paired_by_its_name():
    pairs, _ = pair_weights(weights(hidden=(6, 4)), weights(hidden=(6, 5)), {})
    assert pairs == {"hidden/kernel": "hidden/kernel", "hidden/bias": "hidden/bias"}


def test_pairing_by_order_is_noted_and_a_map_overrules_it():
    old, new = weights(first=(4, 4), second=(4, 4)), weights(dense=(4, 4), dense_1=(4, 4))
    pairs, (note,) = pair_weights(old, new, {})
    assert pairs["first/kernel"] == "dense/kernel" and "--map" in note
    pairs, notes = pair_weights(old, new, {"first": "dense_1"})
    assert (pairs["first/bias"], pairs["second/bias"], notes) == ("dense_1/bias", "dense/bias", [])
