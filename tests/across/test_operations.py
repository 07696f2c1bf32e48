"""Code without a Keras model gets its first differing operation, and the line that made it."""

import json

import pytest

import legacy_grads as lg

from ..conftest import ROOT
from .conftest import SPECS, side

pytestmark = pytest.mark.slow

PROGRAM = ROOT / "tests/across/programs/operations.py"


def place(path, text):
    number = next(at for at, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return f"{path.name}:{number})"


@pytest.mark.parametrize(
    ("fault", "style", "stack", "where", "kind"),
    [
        ("activation", "function", "latest", (1, "forward"), "Relu"),
        ("cut", "eager", "tf2.2", (1, "backward"), "StopGradient"),
        pytest.param("activation", "eager", "latest", (1, "forward"), "Relu", marks=pytest.mark.thorough),
        pytest.param("late", "function", "tf2.2", (3, "forward"), "Mul", marks=pytest.mark.thorough),
        pytest.param("late", "eager", "tf2.10", (3, "forward"), "Mul", marks=pytest.mark.thorough),
    ],
)
def test_a_session_against_a_tape_that_spells_it_otherwise(fault, style, stack, where, kind):
    report = lg.parity(PROGRAM, side("tf1.15"), side(stack), args=[fault, style])
    first = report.first_difference
    assert (first.step, first.direction) == where, report
    old, new = first.operations
    assert new.startswith(f"{kind} (") and new.endswith(place(PROGRAM, f"# {fault}")), report
    assert fault != "activation" or (old.startswith("Elu (") and old.endswith(place(PROGRAM, "# right")))
    assert new in str(report).splitlines()[-1]
    assert json.loads(report.to_json())["first_difference"]["operations"] == {"old": old, "new": new}


def test_a_raw_spec(parity):
    old, new = parity("raw:session", new_model=f"{SPECS}/raw.py:wrong").first_difference.operations
    assert old.startswith("Tanh (") and old.endswith(place(SPECS / "raw.py", "tf.tanh(x"))
    assert new.startswith("Softsign (") and new.endswith(place(SPECS / "raw.py", "activation(X"))
