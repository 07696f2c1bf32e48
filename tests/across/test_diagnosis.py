"""Differences that no known change explains are located, and things that only look like one are let through."""

import json

import pytest

import legacy_grads as lg

from .conftest import side, spec

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "layer", "direction"),
    [
        ("nested_forward", "outer/inner/odd", "forward"),
        ("nested_backward", "outer/inner/odd", "backward"),
        ("in_one_branch", "odd", "backward"),
        ("in_a_subclass", "odd", "backward"),
        ("in_one_row_of_many", "odd", "forward"),
        ("in_a_setting", "odd", "forward"),
        ("sampling", "odd", "forward"),
        ("in_a_penalty", "loss", "forward"),
        ("in_the_gradient_of_the_loss", "loss", "backward"),
        ("beside_suspects", "odd", "forward"),
        ("fault_before_a_kink", "odd", "backward"),
        ("exact_tie", "odd", "backward"),
    ],
)
def test_an_unknown_difference(name, layer, direction, parity):
    report = parity(f"faults:{name}")
    assert (report.ok, report.first_difference, report.causes) == (False, (layer, direction), ()), report
    assert json.loads(report.to_json())["first_difference"] == {"layer": layer, "direction": direction}
    assert f"first at {layer} ({direction}). No known change" in str(report)
    assert ("epsilon 0.001 against 1e-05" in str(report)) == (name == "in_a_setting")
    assert ("draws random numbers" in str(report)) == (name == "sampling")


@pytest.mark.parametrize("name", ["noisy", "kink", "renamed_and_reordered"])
def test_no_false_alarm(name, parity):
    report = parity(f"faults:{name}")
    assert report.ok and all(row.ok for row in report.forward + report.backward), report.to_json()
    assert ("within noise" in str(report)) == (name == "kink")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("other_width", "(4, 5) on the old side and (4, 4) on the new (units 5 against 4)"),
        ("other_layers", "only the new side has this layer"),
    ],
)
def test_weights_that_cannot_cross(name, reason, parity):
    report = parity(f"faults:{name}")
    assert not report.ok and report.first_difference.layer == "odd" and reason in str(report)


def test_automatic_names_in_a_request_are_the_old_sides(parity):
    report = parity("faults:noisy", of=lg.output(1, layer="dense_1"), wrt=[lg.weights("dense_1/kernel"), "inputs"])
    assert report.ok and [row.name for row in report.rows] == ["dense_1/kernel", "input"]


def test_another_learning_rate_is_pointed_out(parity):
    report = parity("faults:other_optimizer")
    assert report.ok and "learning_rate 1 against 0.001" in " ".join(report.notes)


def test_a_session_against_its_rewrite(parity):
    def against(name, **options):
        return parity("raw:session", new_model=spec(f"raw:{name}"), **options)

    report = against("rewrite")
    assert report.ok and [(row.name, row.status) for row in report.rows] == [
        ("net/first", "agrees"),
        ("net/second", "agrees"),
    ]
    assert not against("wrong").ok
    by_values = against("renamed")
    assert by_values.ok and "'net/first=a', 'net/second=b'" in " ".join(by_values.notes)
    assert against("renamed", names={"net/first:0": "a", "net/second": "b"}).ok
    assert not against("renamed", names={"net/first": "b", "net/second": "a"}).ok
    assert against("as_keras", names={"net/first": "a/kernel", "net/second": "b/kernel"}).ok
    with pytest.raises(lg.Error, match="Did you mean 'net/first'"):
        against("renamed", names={"net/frist": "a"})


def test_a_recorded_session_against_its_rewrite(warm, tmp_path):
    lg.record(spec("raw:session"), path=tmp_path / "old.npz", on=side("tf1.15"))
    assert lg.verify(spec("raw:rewrite"), tmp_path / "old.npz", on=side("latest")).ok
    assert not lg.verify(spec("raw:wrong"), tmp_path / "old.npz", on=side("latest")).ok
