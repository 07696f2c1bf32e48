"""Rewrites that make their weights in another order or lay them out otherwise, as models and as programs."""

import pytest

import legacy_grads as lg

from .conftest import side, spec
from .test_programs import PROGRAMS

pytestmark = pytest.mark.slow


def case(*values, is_thorough=True):
    return pytest.param(*values, marks=[pytest.mark.thorough] if is_thorough else [])


@pytest.mark.parametrize(
    ("arguments", "verdict", "first_row"),
    [
        case("towers", "ok", None, is_thorough=False),
        case("lstm", "ok", None, is_thorough=False),
        case("twins", "ok", None),
        case("noisy", "ok", None),
        case("fused", "ok", None),
        case("two_cells", "ok", None),
        case("bare", "ok", None),
        case("gru", "ok", None),
        case("towers values", "different", "start"),
        case("towers activation", "different", "loss"),
        case("lstm gates", "different", "start"),
        case("lstm bias", "different", "start"),
        case("fused gate", "unresolved", "loss"),
        case("bare scale", "unresolved", "loss"),
    ],
)
def test_a_program(arguments, verdict, first_row):
    report = lg.parity(PROGRAMS / "rewrites.py", side("tf1.15"), side("tf2.2"), args=arguments.split(), train_steps=3)
    assert report.verdict == verdict, report
    assert next((row.phase for row in report.rows if not row.ok), None) == first_row
    assert any("paired by their place" in note for note in report.notes)


@pytest.mark.parametrize(("old", "new"), [("apart", "reordered"), ("apart", "fused"), ("fused", "apart")])
def test_a_model(parity, old, new):
    report = parity(f"layouts:{old}", new_model=spec(f"layouts:{new}"))
    assert report.ok and len(report.rows) == (6 if old == "fused" else 8), report


def test_a_fused_model_with_a_fault_differs_only_once_it_is_paired_by_hand(parity):
    def verdict(**options):
        return parity("layouts:apart", new_model=spec("layouts:fused_wrongly"), **options).verdict

    assert verdict() == "unresolved"
    assert verdict(names={"dense_1+dense": "both"}) == "different"
