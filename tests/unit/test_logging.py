"""What GradientLogger does without TensorFlow: `log`, the history and the plot."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import legacy_grads as lg
from legacy_grads._logger.events import _histogram
from legacy_grads._logger.schedule import Schedule

from ..conftest import ROOT


def example(**options):
    logger = lg.GradientLogger(**options)
    for step in range(1, 5):
        logger.log({"a/kernel": np.full((2, 2), step, "float32"), "b/bias": [0.1**step]}, 10 * step)
    return logger


def assert_whole(history):
    assert history == example().history[2:] and history.steps == [30, 40]
    (axes, _) = history.plot().axes
    np.testing.assert_allclose(axes.images[0].get_array(), [[2, 4, 6, 8], [1e-1, 1e-2, 1e-3, 1e-4]])
    assert [label.get_text() for label in axes.get_xticklabels()] == ["10", "20", "30", "40"]


def test_the_history_keeps_to_its_bound_and_the_plot_keeps_all(tmp_path):
    logger = example(max_history_bytes=50)
    assert_whole(logger.history)
    logger.save(tmp_path / "history.npz")
    assert_whole(lg.load(tmp_path / "history.npz"))
    assert example(max_history_bytes=0).history == []


def test_a_file_of_format_1_opens():
    assert_whole(lg.load(ROOT / "tests/data/history_v1.npz"))


def test_log_keeps_to_every_and_copies():
    assert example(every=20).history.steps == [20, 40]
    logger, array = lg.GradientLogger(), np.ones(2)
    logger.log([array], 0)
    array[:] = 5
    assert logger.history == [{"0": [1, 1]}]


def test_zeros_and_nan_get_marks_and_one_warning_each():
    logger = lg.GradientLogger()
    with pytest.warns(lg.GradientWarning) as caught:
        for step in range(3):
            logger.log({"dead": None, "wild": [np.inf if step else 1.0]}, step)
    assert [str(each.message)[:36] for each in caught] == [
        "At step 0, the gradient of 'dead' is",
        "At step 1, the gradient of 'wild' is",
    ]
    assert [len(marks.get_offsets()) for marks in logger.plot().axes[0].collections] == [3, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "batch"}, "number of steps"),
        ({"every": 0}, "at least 1"),
        ({"wrt": "inputs"}, "give the logger data"),
        ({"loss": "mse"}, "takes no 'loss'"),
        ({"logdir": "logs"}, "no argument 'logdir'"),
        ({"max_history_bytes": -1}, "at least 0"),
        ({"log_dir": "gs://bucket/logs"}, "not a local folder"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(lg.Error, match=message):
        lg.GradientLogger(**options)


def test_a_missing_extra_fails_at_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    with pytest.raises(lg.Error, match="pip install tensorboard"):
        lg.GradientLogger(log_dir="logs")


@given(hnp.arrays("float64", st.integers(1, 20), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_a_histogram_counts_every_value(values):
    found = _histogram(values)
    assert sum(found["bucket"]) == len(values) and len(found["bucket"]) == len(found["bucket_limit"])
    assert found["bucket_limit"] == sorted(found["bucket_limit"]) and found["bucket_limit"][-1] == values.max()


def test_a_resumed_run_of_unknown_length_goes_on_from_the_optimizers_count():
    schedule = Schedule(2, {"steps": None}, 1, lambda: 6)
    schedule.begin_epoch(2)
    assert [(schedule.end_run(batch), schedule.step) for batch in range(3)] == [(False, 7), (True, 8), (False, 9)]
