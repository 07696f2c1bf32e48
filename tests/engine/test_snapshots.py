"""`record` and `verify` on a model of this very process."""

import numpy as np
import pytest

import legacy_grads as lg

from .models import X, Y, assert_close, by_hand, classifier


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.grads.npz"


@pytest.mark.core
def test_a_snapshot_brings_its_weights_and_leaves_the_models_own(f, path):
    old = classifier(f, extra=[f.layers.Dropout(0.5, name="drop")])
    before = f.values(old.weights)
    recorded = lg.record(old, X, Y, path=path, training=True, sample_weight=np.arange(1, 7))
    assert_close(recorded, by_hand(f, old, weights=np.arange(1, 7)))
    assert "'drop'" in recorded.notes[0]
    new = f.seed_weights(classifier(f, extra=[f.layers.Dropout(0.5)]), seed=1)
    own = f.values(new.weights)
    report = lg.verify(new, path)
    assert report.ok and len(report.forward) == 3, report
    for model, values in ((old, before), (new, own)):
        assert all(map(np.array_equal, f.values(model.weights), values))
    assert not lg.compare(recorded, lg.gradients(old, X, Y, training=True, sample_weight=np.arange(1, 7))).ok


def test_a_changed_layer_is_named_and_a_function_must_be_passed_again(f, path):
    def loss(y, scores):
        return f.tf.reduce_sum(y * scores, -1)

    lg.record(classifier(f, None, [f.layers.Activation("linear", name="odd")]), X, Y, path=path, loss=loss)
    changed = classifier(f, None, [f.layers.Activation("softsign", name="odd")])
    with pytest.raises(lg.Error, match="'loss', which a snapshot cannot hold"):
        lg.verify(changed, path)
    report = lg.verify(changed, path, loss=loss)
    assert report.first_difference == ("odd", "forward") and "'linear' against 'softsign'" in str(report)


def test_nan_is_not_recorded(f, path):
    with pytest.raises(lg.Error, match="NaN or infinite"):
        lg.record(classifier(f), X * np.nan, Y, path=path)
    assert not list(path.parent.iterdir())
