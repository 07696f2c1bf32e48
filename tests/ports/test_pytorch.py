"""Plain PyTorch ports against their TensorFlow programs. A port makes the mistakes that its last argument names."""

import json
import re
import shutil
import subprocess
import textwrap

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._changes import ports

from ..across.conftest import python_of
from ..commands.conftest import assert_refused, run
from .conftest import PROGRAMS, side

PAIRS = PROGRAMS / "pytorch"
thorough = pytest.mark.thorough

# The folder, the mistake, the first step that differs, the differences, and a part of the first one's line.
MISTAKES = [
    ("cnn", "symmetric_padding", 1, ["same_padding"], "self.down(x)"),
    ("tagger", "both_biases", 1, ["two_biases"], "nn.LSTM("),
    ("tagger", "softmax_twice", 1, ["softmax_twice"], "scores.softmax"),
    ("graph_net", "keep_prob_as_p", 1, ["keep_against_drop"], "F.dropout"),
    ("graph_net", "l2_without_half", 1, ["l2_penalty"], "net.penalty()"),
    ("gan", "missing_detach", 2, ["missing_detach"], "critic_loss.backward()"),
    ("lstm_cell", "no_forget_bias", 1, ["forget_bias"], "nn.LSTM("),
    ("lstm_cell", "clip_each_tensor", 1, ["gradient_clipping"], "clip_grad_norm_(parameter,"),
    ("gru", "time_first", 1, ["batch_and_time"], "self.rnn(x)"),
    ("gru", "no_zero_grad", 2, ["missing_zero_grad"], ".backward()"),
    ("gru", "no_train", 8, ["missing_train"], "self.rnn(x)"),
    ("gru", "no_eval", 7, ["missing_eval"], "reduction="),
    ("gru", "no_shuffle+unscaled", 1, ["shuffling", "evaluation:val_loss"], ""),
    ("attention", "epsilon+gelu+sum", 1, ["layer_norm_epsilon", "activation", "sum_against_mean"], "self.norm("),
    ("attention", "twins", 1, ["initializer_reuse:dense_10/kernel"], ""),
    ("gru", "seeded", 8, ["shuffling", "noise_reuse"], ""),
    ("cnn", "shifted_labels", 1, ["data:y 0"], ""),
    ("vae", "shifted", 1, ["data:Placeholder:0"], ""),
    pytest.param("vae", "one_order", 1, ["shuffling"], "", marks=thorough),
    pytest.param("vae", "no_detach", 1, ["missing_detach"], "hidden[:, :3]", marks=thorough),
    pytest.param("vae", "mean", 1, ["sum_against_mean"], "error.mean(1)", marks=thorough),
    pytest.param("gan", "adam_epsilon", 1, ["adam_epsilon"], "critic_optimizer = ", marks=thorough),
    pytest.param("attention", "time_first", 1, ["batch_and_time"], "self.attention(", marks=thorough),
    pytest.param("dcgan", "padding+slope", 1, ["same_padding", "activation"], "self.up(x)", marks=thorough),
]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Of a folder's old program."""
    folder = tmp_path_factory.mktemp("recordings")

    def of(name):
        path, program = folder / f"{name}.npz", PAIRS / name / "old.py"
        if not path.exists():
            lg.record(program, path=path, on=side("tf2.15" if "stack: tf2.15" in program.read_text() else "tf1.15"))
        return path

    return of


@pytest.fixture
def verify(recording, tmp_path, monkeypatch):
    """Of a folder's port, with some code in the place of its comments."""
    monkeypatch.chdir(tmp_path)

    def verified(name, mistake="", **pasted):
        text = (PAIRS / name / "port.py").read_text()
        for comment, code in pasted.items():
            text = re.sub(f"( *)# {comment}\n", lambda found, code=code: textwrap.indent(code + "\n", found[1]), text)
        (tmp_path / "port.py").write_text(text)
        return lg.verify("port.py", recording(name), on=side("torch"), args=["--mistake", mistake] if mistake else [])

    return verified


def fixes(report):
    return {cause.id: textwrap.dedent(cause.fix.partition("\n\n")[2]) for cause in report.causes}


def ids(report):
    return {each.id for each in report.differences}


@pytest.mark.parametrize(
    "name", ["cnn", "tagger", "graph_net", "gan", "lstm_cell", "dcgan", "gru", "attention", "vae", "language", "slim"]
)
def test_a_faithful_port_agrees(verify, name):
    report = verify(name)
    assert report.ok and report.complete, report
    assert {row.phase for row in report.rows} >= {"gradient", "update"}


@pytest.mark.parametrize("name, mistake, step, differences, code", MISTAKES)
def test_a_mistake_gets_its_step_its_cause_and_its_line(verify, name, mistake, step, differences, code):
    report = verify(name, mistake)
    assert (report.verdict, report.first_difference.step, ids(report)) == ("different", step, set(differences)), report
    line = next(each.line for each in report.differences if each.id == differences[0])
    lines = (PAIRS / name / "port.py").read_text().splitlines()
    assert not code or code in lines[int(line.rpartition(":")[2]) - 1], report


def test_initializers_and_rmsprop_are_mended_by_their_fixes(verify):
    code = fixes(verify("gru", "initializers+rmsprop"))
    assert code.keys() == {"initializer", "rmsprop_formula"}
    assert verify("gru", "initializers+rmsprop", fix="\n".join(code.values())).ok


@thorough
def test_adagrad_is_mended_by_its_fix(verify):
    assert verify("attention", "adagrad", fix=fixes(verify("attention", "adagrad"))["adagrad_formula"]).ok


def test_the_adam_of_standalone_keras_is_mended_by_its_fixes(verify):
    report = verify("adam")
    # The order is a race, which the raise nearly always wins in this model.
    is_ahead = "the counter was raised first" in " ".join(str(report).split())
    assert fixes(report).keys() == ({"adam_epsilon", "adam_counter"} if is_ahead else {"adam_epsilon"}), report
    report = verify("adam", fix="\n".join(fixes(report).values()))
    assert report.ok and report.complete, report


def test_one_run_lists_all_that_is_wrong_with_two_cells(verify):
    code = fixes(verify("cells"))
    assert code.keys() == {"initializer", "gru_variant", "gate_activation", "two_biases", "rmsprop_formula"}
    code["gru_variant"] += "\nrun[gru] = run_as_before"
    code["gate_activation"] += "\nrun[lstm] = run_as_before"
    report = verify("cells", fix="\n".join(code.values()))
    assert report.ok, report


def test_a_keras_program_with_a_schedule_is_mended_by_its_fixes(verify):
    code = fixes(verify("schedule", "epsilon+padding+decay"))
    assert code.keys() == {
        "same_padding",
        "batch_norm_epsilon",
        "l2_penalty",
        "batch_norm_debiasing",
        "momentum_buffer",
    }
    assert code["batch_norm_epsilon"] == "eps=0.001" and "(0, 1)" in code["same_padding"]
    assert code["l2_penalty"].startswith("loss = loss + 0.005 * ")
    report = verify("schedule", fix=code["batch_norm_debiasing"] + "\n" + code["momentum_buffer"])
    assert report.ok and report.complete, report


def test_an_accumulation_is_mended_by_its_fixes(verify):
    assert fixes(verify("accumulation", "momentum"))["batch_norm_momentum"] == "norm.momentum = 0.2"
    assert verify("accumulation", fix=fixes(verify("accumulation"))["batch_norm_variance"]).ok


@pytest.mark.parametrize(
    "name, mistake, key", [("accumulation", "bias", "first.bias"), ("slim", "scale", "model.1.1.weight")]
)
def test_a_weight_that_only_the_port_has_is_named(verify, name, mistake, key):
    report = verify(name, mistake)
    assert "extra_weights" in ids(report) and f"only the port has {key!r}" in str(report), report


def test_a_transformer_on_a_shuffled_dataset_is_mended_by_its_fixes(verify):
    code = fixes(verify("encoder"))
    assert code.keys() == {"initializer", "adam_epsilon", "gradient_clipping"}
    report = verify("encoder", clip=code.pop("gradient_clipping"), fix="\n".join(code.values()))
    assert report.ok and json.loads(report.to_json())["evaluations"] == 1, report


def test_every_cause_has_a_test():
    text = (PROGRAMS.parent / "test_pytorch.py").read_text()
    assert [name for name in ports.BY_ID if f'"{name}"' not in text] == []


def test_a_mistake_without_a_cause_gets_its_operation(tmp_path):
    port = tmp_path / "port.py"
    port.write_text(
        (PAIRS / "graph_net/port.py").read_text().replace("F.relu(x @ self.upper", "torch.sin(x @ self.upper")
    )
    report = lg.parity(PAIRS / "graph_net/old.py", side("tf1.15"), side("torch"), new_model=port, train_steps=2)
    assert report.verdict == "different" and not report.causes, report
    assert (
        report.first_difference.operations.new.startswith("sin (") and "Relu" in report.first_difference.operations.old
    )


def test_two_pytorch_programs_are_compared_too():
    program, sides = PAIRS / "gru/port.py", (side("torch"), side("torch"))
    assert lg.parity(program, *sides).ok
    report = lg.parity(program, *sides, new_args=["no_zero_grad"], train_steps=3)
    assert ids(report) == {"missing_zero_grad"}, report


def test_trained_weights_give_the_old_predictions_in_the_plain_port(tmp_path):
    for name in ("old.py", "port.py"):
        shutil.copy(PAIRS / "cnn" / name, tmp_path)
    saving = "model.save('trained.h5'); np.savez('old.npz', x=images, y=model.predict(images))"
    subprocess.run([python_of("tf1.15"), "-c", f"exec(open('old.py').read()); {saving}"], cwd=tmp_path, check=True)
    words = ["parity", "old.py", "--new-model", "port.py", "--old", side("tf1.15"), "--new", side("torch")]
    words += ["--weights", "trained.h5", "--train-steps", "2", "--out"]
    assert run(*words, "wrong.pt", "--", "--mistake", "symmetric_padding", cwd=tmp_path).returncode == 1
    assert not (tmp_path / "wrong.pt").exists()
    assert_refused(run(*words, "old.npz", cwd=tmp_path), "would replace a file")
    result = run(*words, "port.pt", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    predicting = (
        "net.load_state_dict(torch.load('port.pt')); x = torch.tensor(np.load('old.npz')['x']).float(); "
        "np.save('new.npy', net(x.permute(0, 3, 1, 2)).softmax(1).detach().numpy())"
    )
    subprocess.run([side("torch"), "-c", f"exec(open('port.py').read()); {predicting}"], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "new.npy"), np.load(tmp_path / "old.npz")["y"], atol=1e-5)


def test_a_bias_of_two_axes_is_taken_for_no_kernel(verify):
    """The mistake leaves no gradient to confirm the pairs by."""
    assert verify("both_ways").ok
    report = verify("both_ways", "last_output")
    assert (report.verdict, report.first_difference.direction) == ("different", "forward"), report
