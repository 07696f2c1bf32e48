"""Recordings that an earlier release wrote still open. tests/across verifies programs against them."""

import numpy as np
import pytest

from legacy_grads._compare.stored.recording import Recording
from legacy_grads._values.record import Record

from ..conftest import ROOT

DATA = ROOT / "tests/data"


def test_version_1_holds_the_steps_of_a_program():
    recording = Recording(DATA / "training_v1.npz")
    step = recording.next_step()
    assert (recording.length, step.number, step.facts.optimizers[0].kind) == (6, 1, "SGD")
    assert step.weights[0].shape == step.initial[step.weights[0].key].shape
    assert recording.remarks().runtime.startswith("TensorFlow 1.15")


def test_version_1_holds_a_thinned_step():
    step = Recording(DATA / "recorded/wide_v1.npz").next_step()
    assert step.after["table"].levels.shape == (2**18 + 1, 4)
    assert np.isfinite(step.gradients["table"].sums).all()


def test_version_1_holds_the_data_and_the_noise_of_a_model():
    recording = Recording(DATA / "recorded/digits_v1.npz")
    assert len(recording.data.batches) == 1
    assert {draw.kind for draw in recording.next_step().draws} == {"uniform"}


def test_a_tag_is_given_only_once():
    with pytest.raises(TypeError, match="'Step'"):

        class Another(Record, tag="Step"):
            pass


def test_version_2_holds_sparse_rows_the_forward_pass_and_a_model():
    recording = Recording(DATA / "recorded/reader_v2.npz")
    step = recording.next_step()
    assert step.gradients["embedding_1/embeddings"].shape == step.after["embedding_1/embeddings"].shape == (600000, 2)
    assert step.operations[0].weights == ("embedding_1/embeddings",)
    recording.next_step()
    assert [layer.kind for layer in recording.as_old_model(2, 0).outline.layers][:2] == ["Embedding", "LSTM"]
