"""What must hold on every watcher. Each runs a small network with drawn weights, unseeded data and dropout."""

import json
from pathlib import Path

import pytest

import legacy_grads as lg
from legacy_grads._worker import environments

from . import networks, threads

STEPS = 9
DIRECTIONS = {"activation": "forward", "dropout": "forward", "stop_gradient": "backward", "rate": "update"}


def on_numpy(faults, folder):
    blocks = [["Tanh"], ["Tanh"]]
    return threads.parity(networks.program(blocks), networks.program(blocks, faults=faults), STEPS)


def on_tensorflow(faults, folder):
    old, new = Path(__file__).with_name("tape.py"), folder / "new.py"
    new.write_text(old.read_text().replace("FAULTS = {}", f"FAULTS = {faults}"))
    return lg.parity(old, "eager", "eager", new_model=new, train_steps=STEPS)


def _on_backend(backend, faults, folder):
    if not environments.is_this_python("torch"):
        pytest.skip("needs PyTorch, JAX and Keras 3: nox -s ports")
    old, new = Path(__file__).with_name("any_backend.py"), folder / "new.py"
    new.write_text(old.read_text().replace("FAULTS = {}", f"FAULTS = {faults}"))
    return lg.parity(old, f"keras3-{backend}", f"keras3-{backend}", new_model=new, train_steps=STEPS)


def on_keras3_jax(faults, folder):
    return _on_backend("jax", faults, folder)


def on_keras3_torch(faults, folder):
    return _on_backend("torch", faults, folder)


def on_pytorch(faults, folder):
    if not environments.is_this_python("torch"):
        pytest.skip("needs PyTorch: nox -s ports")
    old, new = Path(__file__).with_name("plain_pytorch.py"), folder / "new.py"
    new.write_text(old.read_text().replace("FAULTS = {}", f"FAULTS = {faults}"))
    return lg.parity(old, "eager", "eager", new_model=new, train_steps=STEPS)


@pytest.fixture(
    params=[on_numpy, on_tensorflow, on_keras3_jax, on_keras3_torch, on_pytorch], ids=lambda function: function.__name__
)
def with_faults(request, tmp_path):
    """Compares the network with a copy that has a fault in each of some steps."""
    return lambda faults: request.param(faults, tmp_path)


def test_a_program_agrees_with_itself(with_faults):
    report = with_faults({})
    assert report.ok and f"all {STEPS} steps agree" in str(report), report
    assert {row.phase for row in report.rows} >= {"loss", "gradient", "update"}


def test_each_fault_shows_in_its_own_step_alone(with_faults):
    report = with_faults({2: "rate", 4: "dropout", 6: "stop_gradient", 8: "activation"})
    assert (report.verdict, report.first_difference.step) == ("different", 2), report
    assert [step["step"] for step in json.loads(report.to_json())["steps"] if not step["agrees"]] == [2, 4, 6, 8]


@pytest.mark.thorough
@pytest.mark.parametrize("fault", DIRECTIONS)
def test_a_fault_has_its_direction(with_faults, fault):
    first = with_faults({3: fault}).first_difference
    assert (first.step, first.direction) == (3, DIRECTIONS[fault])
