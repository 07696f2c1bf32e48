"""Pairs: how values cross them, how they are guessed and spelled out, and what is said where none is confirmed."""

import functools

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._compare.pairing.by_signs import first_guess
from legacy_grads._compare.records.pairs import Pair
from legacy_grads._compare.records.steps import Weight

from .networks import Form, from_step, program
from .threads import parity

PAIRS = [
    Pair({"a": (3, 1, 4)}, {"b": (3, 4)}),
    Pair({"a": (3, 4)}, {"b": (4, 3)}, axes=(1, 0)),
    Pair({"a": (2, 3, 4, 5)}, {"b": (5, 4, 2, 3)}, axes=(3, 2, 0, 1)),
    Pair({"q": (3, 2), "k": (3, 4)}, {"qk": (6, 3)}, axes=(1, 0)),
    Pair({"cell": (5, 12)}, {"x": (12, 2), "h": (12, 3)}, blocks=(1, 2, 3, 0), axes=(1, 0)),
    Pair({"gates": (5, 6), "candidate": (5, 3)}, {"x": (2, 9), "h": (3, 9)}, blocks=(1, 0, 2), split_on=-2),
    Pair({"bias": (12,)}, {"b": (12,)}, blocks=(0, 2, 1, 3), offsets=(0, 1, 0, 0)),
    Pair({"bias": (6,)}, {"bias": (2, 6)}),
]


@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_weights_come_back_and_gradients_follow_the_chain_rule(pair):
    random = np.random.RandomState(0)
    old, moved = ({key: random.randn(*shape) for key, shape in pair.old.items()} for _ in range(2))
    new = pair.to_new(old)
    assert {key: value.shape for key, value in new.items()} == pair.new
    assert all(np.allclose(value, old[key]) for key, value in pair.to_old(new).items())
    gradients = {key: random.randn(2, *shape) for key, shape in pair.new.items()}  # of two examples
    crossed = pair.to_old(gradients, are_gradients=True)
    by_new = sum((gradients[key][1] * (value - new[key])).sum() for key, value in pair.to_new(moved).items())
    assert by_new == pytest.approx(sum((crossed[key][1] * (moved[key] - old[key])).sum() for key in old))


def dense(*names, shapes=None):
    shapes = shapes or [(4, 4)] * len(names)
    parts = [
        (name, leaf, shape[at:]) for name, shape in zip(names, shapes) for at, leaf in enumerate(["kernel", "bias"])
    ]
    return [Weight(f"{name}/{leaf}", shape, True, is_named=True) for name, leaf, shape in parts]


def guessed(old, new, names=None):
    return sorted(map(str, first_guess(old, new, names or {})))


def test_an_automatic_name_that_went_to_another_layer_does_not_pair():
    old, new = dense("dense", "dense_1", shapes=[(6, 4), (4, 4)]), dense("dense", "dense_1", shapes=[(4, 4), (6, 4)])
    assert guessed(old, new)[:2] == ["dense/bias=dense_1/bias", "dense/kernel=dense_1/kernel"]


def test_a_map_overrules_the_order():
    old, new = dense("first", "second"), dense("dense", "dense_1")
    assert "first/bias=dense/bias" in guessed(old, new)
    assert {"first/bias=dense_1/bias", "second/bias=dense/bias"} <= set(guessed(old, new, {"first": "dense_1"}))


def test_layers_pair_by_the_map_then_by_name_then_by_their_order_of_making():
    def layer(name, rank, is_named=False):
        return Weight(f"{name}/kernel", (3, 3), True, name, "Dense", rank, is_named)

    old = layer("dense_1", 0), layer("top", 1, True), layer("dense_3", 2)
    new = layer("head", 1, True), layer("top", 2, True), layer("dense", 0), layer("dense_9", 3)
    expected = ["dense_1/kernel=dense/kernel", "dense_3/kernel=head/kernel", "top/kernel=top/kernel"]
    assert guessed(old, new, {"dense_3": "head"}) == expected


def test_a_map_can_fuse_transpose_and_reorder():
    old, new = dense("q", "k"), dense("qk", shapes=[(4, 8)])
    assert guessed(old, new, {"k+q": "qk"}) == ["k/bias+q/bias=qk/bias", "k/kernel+q/kernel=qk/kernel"]
    assert guessed(old[:2], old[2:], {"q": "k[1,0].T"}) == ["q/bias=k/bias[1,0]", "q/kernel=k/kernel[1,0].T"]
    with pytest.raises(lg.Error, match=r"cannot turn \(4, 4\) into \(4, 8\)"):
        guessed(old, new, {"q": "qk.T"})


@pytest.mark.parametrize("pair", [PAIRS[at] for at in (1, 3, 4, 5, 6)], ids=str)
def test_a_pair_is_shown_as_a_map_takes_it(pair):
    old, new = ([Weight(key, shape, True) for key, shape in side.items()] for side in (pair.old, pair.new))
    assert first_guess(old, new, dict([str(pair).split("=")])) == [pair]


def test_an_unconfirmed_pair_is_no_difference_until_the_user_vouches_for_it():
    blocks = [["Tanh"], ["Tanh", "Sigmoid"]]
    old, new = program(blocks), program(blocks, Form(fuses=True), from_step(1, "activation"))
    report = parity(old, new)
    assert report.verdict == "unresolved" and "--map" in str(report).splitlines()[-1]
    names = {"Variable_2+Variable_4": "Variable_2", "Variable_3+Variable_5": "Variable_3"}
    assert parity(old, new, names=names).verdict == "different"
    assert parity(old, program(blocks, Form(fuses=True)), names=names).ok


def towers(count, order=1, names=None, values=None, scale=1.0):
    """Each tower is scaled by another factor, which its place does not show."""

    def train(framework):
        op, random = framework.op, np.random.RandomState(0)
        kernels = {
            at: framework.variable(None if values is None else values[at], (3, 3), names and names[at])
            for at in range(count)[::order]
        }
        for _ in range(100):
            x, y = framework.batch(*random.randn(2, 8, 3).astype("float32"))
            parts = [op("Tanh", op("MatMul", type(x)(x.value * scale * (at + 1)), kernels[at])) for at in range(count)]
            total = functools.reduce(functools.partial(op, "Add"), parts)
            framework.descend(framework.gradients(op("MeanSquare", op("Sub", total, y))), 0.1)

    return train


@pytest.mark.parametrize(("count", "verdict"), [(3, "different"), (5, "unresolved")])
def test_a_difference_is_certain_only_if_every_pairing_was_tried(count, verdict):
    assert parity(towers(count), towers(count, scale=1.1)).verdict == verdict


def with_a_copy(order, share=0.5):
    """A target network follows two towers. No operation of the loss shows which of its weights is which."""

    def train(framework):
        op, random = framework.op, np.random.RandomState(0)
        online, target = ({at: framework.variable(shape=(3, 3)) for at in (0, 1)[::order]} for _ in range(2))
        for _ in range(100):
            x, y = framework.batch(*random.randn(2, 8, 3).astype("float32"))
            total = op("Add", op("Tanh", op("MatMul", x, online[0])), op("Sigmoid", op("MatMul", x, online[1])))
            framework.descend(framework.gradients(op("MeanSquare", op("Sub", total, y))), 0.1)
            for at, weight in target.items():
                weight.value = weight.value + np.float32(share) * (online[at].value - weight.value)

    return train


def test_a_copy_that_only_its_order_pairs_is_no_difference():
    assert parity(with_a_copy(1), with_a_copy(-1)).verdict == "unresolved"
    assert parity(with_a_copy(1), with_a_copy(-1), names={"Variable_2": "Variable_3", "Variable_3": "Variable_2"}).ok
    assert parity(with_a_copy(1), with_a_copy(1, share=0.4)).verdict == "different"


def test_given_names_are_never_exchanged():
    assert parity(towers(2, names="ab"), towers(2, -1, names="ab")).ok
    assert parity(towers(2, names="ab"), towers(2, names="ba")).verdict == "different"


def test_first_values_that_went_to_the_wrong_tower_differ():
    values = np.random.RandomState(0).randn(2, 3, 3)
    assert parity(towers(2, values=values), towers(2, -1, values=values)).ok
    report = parity(towers(2, values=values), towers(2, -1, values=values[::-1]))
    assert report.verdict == "different" and {row.phase for row in report.rows if not row.ok} == {"start"}
