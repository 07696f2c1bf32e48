"""The right things are compared: the same layers, on data that reaches what the model can do."""

import pytest

from .conftest import cause_ids

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["shortcut_made_first", "towers_made_layer_by_layer"])
def test_layers_are_paired_by_their_place(name, parity):
    report = parity(f"networks:{name}")
    assert report.ok and all(row.ok for row in report.forward), report


@pytest.mark.parametrize("name", ["tagger", "masked_readings"])
def test_made_up_data_is_padded_where_the_model_masks(name, parity):
    report = parity(f"networks:{name}")
    assert (report.verdict, cause_ids(report)) == ("different", ["mask_dropped"]), report


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["mobilenet", "resnet50"])
def test_a_deep_network_does_not_differ_from_itself(name, parity):
    report = parity(f"networks:{name}")
    assert report.ok and report.max_error > 1e-4 and "within noise" in {row.status for row in report.rows}, report


def test_a_sparse_input_crosses_between_the_sides(parity):
    assert parity("networks:sparse_input", wrt=["inputs", "weights"]).ok
    assert parity("networks:sparse_input", train_steps=2).ok
