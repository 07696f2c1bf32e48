"""Each pair of sides gets the verdict that one SGD step on the real stacks gave."""

import json

import pytest

from .conftest import SPECS, cause_ids

pytestmark = pytest.mark.slow

EXPECTED = json.loads((SPECS / "drift_expected.json").read_text())
# For each case that differs: where the passes part, and why.
DIAGNOSES = {
    "lstm_defaults": ("memory", ["recurrent_activation"]),
    "gru_defaults": ("memory", ["recurrent_activation", "reset_after"]),
    "hard_sigmoid": ("gate", ["hard_sigmoid"]),
    "zero_sample_weights": ("loss", ["zero_sample_weights"]),
    "activity_regularizer": ("loss", ["activity_regularizer"]),
    "frozen_batch_norm": ("norm", ["frozen_batch_norm"]),
    "saturated_softmax": ("loss", ["saturated_softmax"]),
    "sigmoid_with_categorical_loss": ("loss", ["sigmoid_with_categorical_loss"]),
    "softmax_with_binary_loss": ("loss", ["softmax_with_binary_loss"]),
    "masked_sequence_loss": ("loss", ["mask_dropped"]),
    "masked_batch_norm": ("norm", ["masked_batch_norm"]),
    "image_resize": ("grow", ["image_resize"]),
}


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: f"{row['case']}-{row['old']}-{row['new']}")
def test_verdict(row, parity):
    report = parity(f"drift:{row['case']}", row["old"], row["new"])
    assert report.ok == row["agrees"], report
    assert report.forward and report.backward
    if report.ok:
        assert (report.first_difference, report.causes) == (None, ())
        assert all(each.ok for each in report.forward + report.backward), report.to_json()
    else:
        layer, causes = DIAGNOSES[row["case"]]
        assert (report.first_difference, cause_ids(report)) == ((layer, "forward"), causes), report
