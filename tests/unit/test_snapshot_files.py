import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._compare.stored import snapshot
from legacy_grads._values import files

from ..conftest import ROOT

STORED = ROOT / "tests/data/snapshot_v1.npz"


def refusal(path):
    """The file is checked before the model is looked at."""
    with pytest.raises(lg.errors.FileError) as caught:
        lg.verify("never:built", path)
    assert str(path) in str(caught.value)
    return str(caught.value)


def test_a_file_of_format_1_opens_whole():
    found = snapshot.read(STORED)
    gradients, trace = found.start_pass()()
    with np.load(ROOT / "tests/data/digits.npz") as digits:
        assert np.array_equal(found.data.batches[0][0][0], digits["x"])
    assert (len(found.weights), len(gradients), len(trace.tensors)) == (8, 6, 7)
    assert gradients.runtime.keras == "2.2.4" and found.given == {"training": True}


def test_a_file_of_format_2_also_has_its_gradients_in_float64():
    first, found = snapshot.read(STORED), snapshot.read(STORED.with_name("snapshot_v2.npz"))
    gradients, trace = found.start_pass()()
    assert (len(found.weights), len(trace.tensors), found.outline.layers[0].reads) == (8, 7, [0])
    assert lg.compare(first.start_pass()()[0], gradients).ok
    in_float64 = found.start_second_look([])().in_float64
    assert 0 < lg.compare(gradients, in_float64).max_error < 1e-4


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.9999])
def test_a_truncated_file(kept, tmp_path):
    whole = STORED.read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: int(kept * len(whole))])
    assert "truncated" in refusal(tmp_path / "cut.npz")


def test_a_flipped_bit(tmp_path):
    changed = bytearray(STORED.read_bytes())
    changed[len(changed) // 2] ^= 1
    (tmp_path / "changed.npz").write_bytes(changed)
    assert "damaged" in refusal(tmp_path / "changed.npz")


def test_foreign_files(tmp_path):
    np.savez(tmp_path / "pickled.npz", __manifest__=np.array([{}], object))
    assert "not written by legacy-grads" in refusal(tmp_path / "pickled.npz")
    assert "not written by legacy-grads" in refusal(ROOT / "tests/data/digits.npz")
    assert "'legacy-grads gradients', not 'legacy-grads snapshot'" in refusal(ROOT / "tests/data/gradients_v1.npz")
    assert "no file" in refusal(tmp_path / "absent.npz")


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 4}, "newer format version 4"), ({"content": 1}, "damaged")]
)
def test_another_manifest(change, message, tmp_path):
    arrays = files.read_arrays(STORED)
    manifest = json.loads(arrays.pop("__manifest__").tobytes())
    files.write_stored(tmp_path / "other.npz", {**manifest, **change}, arrays)
    assert message in refusal(tmp_path / "other.npz")


@pytest.mark.parametrize("shapes", [[(2**40,)], [(2**29,)] * 3])
def test_declared_sizes_are_refused_before_memory_is_spent(shapes, tmp_path):
    path = tmp_path / "huge.npz"
    path.write_bytes(STORED.read_bytes())
    with zipfile.ZipFile(path, "a") as archive:
        for at, shape in enumerate(shapes):
            header = io.BytesIO()
            np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
            archive.writestr(f"extra_{at}.npy", header.getvalue())
    tracemalloc.start()
    try:
        assert "over the size limit of 4 GiB" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_the_limit_can_be_set(monkeypatch):
    monkeypatch.setenv("LEGACY_GRADS_MAX_GIB", "0.00001")
    assert "LEGACY_GRADS_MAX_GIB=1" in refusal(STORED)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_says_where_its_data_came_from(version):
    found = snapshot.read(STORED.with_name(f"snapshot_v{version}.npz"))
    assert found.data_origin == f"of the snapshot's {'made-up data' if version == 3 else 'data'}"
