import io
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import legacy_grads as lg
from legacy_grads._engine.streams import MOST_BATCHES_WITHOUT_STEPS, batches
from legacy_grads._tensorflow.core import require_supported
from legacy_grads._worker import building, environments, protocol

from ..conftest import ROOT

STORED = ROOT / "tests/data/gradients_v1.npz"


def example():
    arrays = {"z/kernel": np.array([[3, 4]], "float32"), "[bold]é/output": np.zeros(2), "scalar": np.array(-2.0)}
    runtime = lg.Runtime("graph", "1.15.5", "2.2.4", "graph")
    disconnected = {"[bold]é/output": "it is on another branch"}
    return lg.Gradients(arrays, target=0.5, runtime=runtime, disconnected=disconnected, notes=["A note."], _of="loss")


def assert_whole(found):
    assert found == example() and str(found) == str(example())
    assert [(key, array.dtype) for key, array in found.items()] == [(k, a.dtype) for k, a in example().items()]
    assert (found.target, found.runtime, found.backend) == (0.5, example().runtime, "graph")
    assert (found.disconnected, found.notes) == (example().disconnected, ("A note.",))


def test_the_mapping():
    found = example()
    assert found.norms() == {"z/kernel": 5, "[bold]é/output": 0, "scalar": 2}
    assert [array.shape for array in found.to_list()] == [(1, 2), (2,), ()]
    assert str(found).splitlines()[3].split() == ["[bold]é/output", "(2,)", "0", "0"]
    with pytest.raises(KeyError, match="Did you mean 'z/kernel'"):
        found["z/kernle"]


def test_plot():
    (axes,) = example().plot().axes
    assert [bar.get_width() for bar in axes.patches] == [5, 0, 2]
    assert axes.get_yticklabels()[1].get_text() == "[bold]é/output (0)"


def test_save_and_load(tmp_path):
    example().save(tmp_path / "saved")
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]
    assert_whole(lg.load(tmp_path / "saved"))
    with pytest.raises(lg.Error, match="writable folder"):
        example().save(tmp_path / "absent" / "saved.npz")


def test_a_file_of_format_1_opens():
    assert_whole(lg.load(STORED))


def test_the_values_of_the_sources_are_stored_as_format_2(tmp_path):
    found = example()
    found.source_values.update((key, array + 1) for key, array in found.items())
    found.save(tmp_path / "saved.npz")
    history = lg.load(STORED.with_name("history_v2.npz"))
    history.save(tmp_path / "history.npz")
    stored = [lg.load(STORED.with_name("gradients_v2.npz")), lg.load(tmp_path / "saved.npz")]
    for each in (*stored, history[0], lg.load(tmp_path / "history.npz")[0]):
        assert_whole(each)
        assert found.source_values.keys() == each.source_values.keys()
        assert all(np.array_equal(each.source_values[key], array + 1) for key, array in found.items())
    example().save(tmp_path / "plain.npz")  # which earlier releases can still open
    versions = [
        json.loads(np.load(tmp_path / name)["__manifest__"].tobytes())["version"] for name in ("plain.npz", "saved.npz")
    ]
    assert versions == [1, 2]


def test_files_that_cannot_be_read_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(STORED.read_bytes()[:-40])
    np.savez(tmp_path / "foreign.npz", x=[1])
    np.savez(tmp_path / "pickled.npz", x=np.array([{}]))
    manifest = json.dumps({"format": "legacy-grads gradients", "version": 3}).encode()
    np.savez(tmp_path / "newer.npz", __manifest__=np.frombuffer(manifest, "uint8"))
    causes = {
        "cut": "damaged",
        "foreign": "not written by",
        "pickled": "plain arrays",
        "newer": "Upgrade",
        "no": "no file",
    }
    for name, message in causes.items():
        with pytest.raises(lg.Error, match=message):
            lg.load(tmp_path / f"{name}.npz")


def test_selectors_refuse_what_they_cannot_mean():
    for index in ("head", 1.5, np.eye(3), True):
        with pytest.raises(lg.Error, match="one int"):
            lg.output(index)
    with pytest.raises(lg.Error, match="separate strings"):
        lg.weights(["a", "b"])


def test_import_leaves_tensorflow_out():
    code = "import sys, legacy_grads, legacy_grads.cli; print({'tensorflow', 'keras', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_tensorflow_before_1_15_is_refused():
    require_supported("1.15.0-rc1")
    for version in ("1.14.0", "1.9.0"):
        with pytest.raises(lg.Error, match=r"older than 1\.15"):
            require_supported(version)


def test_an_endless_generator_is_given_up_on():
    taken = []
    with pytest.raises(lg.Error, match="steps="):
        taken.extend(batches((0 for _ in iter(int, 1)), None))
    assert len(taken) == MOST_BATCHES_WITHOUT_STEPS


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.text()
    | hnp.arrays(st.sampled_from(["f4", "i8", "u1"]), hnp.array_shapes(min_dims=0))
)
MESSAGES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=8,
)


@given(MESSAGES)
def test_a_message_crosses_the_wire_unchanged(message):
    stream = io.BytesIO()
    protocol.send(stream, message)
    assert repr(protocol.receive(io.BytesIO(stream.getvalue()))) == repr(message)
    with pytest.raises(EOFError):
        protocol.receive(io.BytesIO(stream.getvalue()[:-1]))


@pytest.mark.parametrize(
    ("name", "system", "machine", "first"),
    [
        ("tf2.15", "linux", "x86_64", "tensorflow-cpu==2.15.1"),
        ("tf2.15", "linux", "aarch64", "tensorflow==2.15.1"),
        ("tf2.15", "darwin", "arm64", "tensorflow==2.15.1"),
        ("tf2.10", "linux", "aarch64", "tensorflow==2.10.1"),
        ("tf2.10", "darwin", "arm64", None),
        ("tf1.15", "linux", "aarch64", None),
    ],
)
def test_the_packages_of_a_stack_follow_the_processor(name, system, machine, first):
    packages = environments.stack_named(name).packages_for(system, machine)
    assert (packages and packages[0]) == first


def test_a_stack_that_arm_lacks_points_to_a_container(tmp_path, monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_CACHE", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(lg.Error, match=r'(?s)no package for aarch64.*python:3.7-slim.*--old "docker run .*amd64'):
        building.create("tf1.15", None, lambda step, line: None)
