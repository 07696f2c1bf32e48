"""Kinds of model, by target and source, by mode. Each cell is compared with the other mode and a reference."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._worker import protocol

from .. import flavours
from ..conftest import ROOT
from . import zoo

TARGETS = ("loss", "output", "logits")
EXACT = {"float64": 1e-12, "mixed_precision": 2e-2}  # of a tensor's largest entry; else 1e-5
# Finite differences in float32, as a share of the gradient's norm plus a floor for the target's rounding.
ROUGH, FLOOR = 5e-3, 1e-4
CORE = ("sequential", "sequential_never_called", "nested_backbone", "siamese", "subclassed", "several_outputs")
CORE += ("embedding", "masked_sequence", "regularized", "add_loss", "sample_weights", "dropout_at_inference")
KINDS = [pytest.param(kind, marks=pytest.mark.core if kind in CORE else pytest.mark.slow) for kind in zoo.KINDS]


@pytest.fixture(scope="module")
def sides(pytestconfig):
    """A process for each mode. Standalone Keras has no eager mode."""
    keras_name = pytestconfig.getoption("--keras") or flavours.installed()[0]  # Keras 2 also trains in graph mode
    modes = ["graph"] if keras_name == "standalone" else ["graph", "eager"]
    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-m", "tests.matrix.cells", keras_name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
        yield {mode: stack.enter_context(subprocess.Popen([*command, mode], **pipes)) for mode in modes}


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kind, sides, record_property):
    for process in sides.values():
        process.stdin.write(kind.encode() + b"\n")
        process.stdin.flush()
    results = {mode: protocol.receive(process.stdout) for mode, process in sides.items()}
    for mode, result in results.items():
        if "failure" in result:
            pytest.fail(f"in {mode} mode:\n{result['failure']}", pytrace=False)
        if "cannot" in result:
            pytest.skip(result["cannot"])
    tolerance = EXACT.get(kind, 1e-5)
    errors = []
    for mode, result in results.items():
        assert result["mode"] == mode
        assert {each.backend for each in result["cells"].values()} == {"graph" if mode == "graph" else "tape"}
        # Keras 3 cannot train or predict in graph mode, so there the references are the eager ones.
        reference = result if "values" in result else results["eager"]
        errors.append(check_against_sgd(result["cells"]["loss"], reference["sgd"], tolerance))
        for target in TARGETS:
            check_against_differences(result["cells"], target, reference, max(ROUGH, tolerance))
    if len(results) == 2:
        trains_alike = modes_train_alike(results, tolerance)
        for target in TARGETS if trains_alike else TARGETS[1:]:
            old, new = (results[mode]["cells"][target] for mode in ("graph", "eager"))
            assert list(old) == list(new)
            assert old.disconnected.keys() == new.disconnected.keys()
            report = lg.compare(old, new, rtol=tolerance)
            assert report.ok, f"{target}:\n{report}"
            errors.append(report.max_error)
        record_property("trains_alike", trains_alike)
    record_property("error", max(errors))


def modes_train_alike(results, tolerance):
    steps = [result.get("sgd") for result in results.values()]
    return None in steps or lg.compare(steps[0][0], steps[1][0], rtol=tolerance, atol=1e-6).ok


def check_against_sgd(found, step, tolerance):
    if step is None:
        return 0.0
    gradients, loss = step
    assert found.target == pytest.approx(loss, rel=max(tolerance, 1e-6))
    pairs = list(zip(found.items(), gradients))
    whole = max(np.abs(expected).max() for _, expected in pairs)
    worst = 0.0
    for (key, array), expected in pairs:
        scale = np.abs(expected).max()
        if scale < 1e-5 * whole:  # only rounding noise, as for a bias before batch normalisation
            assert np.abs(array).max() < 1e-5 * whole, key
            continue
        worst = max(worst, np.abs(array - expected).max() / scale)
        assert worst <= tolerance, key
    return float(worst)


def check_against_differences(cells, target, reference, tolerance):
    found, value = dict(cells[target]), cells[target].target
    if target == "logits":
        found = {key: array - cells["other logits"][key] for key, array in found.items()}
        value -= cells["other logits"].target
    assert value == pytest.approx(reference["values"][target], rel=tolerance, abs=1e-4)
    keys = list(found)
    floor = FLOOR * max(abs(value), 1)

    def check(key, gradient, direction, slopes):
        allowed = tolerance * np.linalg.norm(gradient) + floor
        assert abs(np.sum(gradient * direction) - slopes[target]) <= allowed, f"{target} by {key}"

    movable = reference["weights"] + reference["inputs"]
    for key, moved in zip(keys, movable):
        if moved is None:
            assert "integer ids" in cells[target].disconnected[key]
        else:
            check(key, found[key], *moved)
    (bias,) = [key for key in keys if key.endswith("hidden/bias")]
    outputs = [found[key] for key in keys if key.startswith(bias.replace("/bias", "/output"))]
    assert outputs and all(len(output) == zoo.ROWS for output in outputs)
    summed = sum(output.reshape(-1, output.shape[-1]).sum(0) for output in outputs)
    check("the hidden layer", summed, *movable[keys.index(bias)])
