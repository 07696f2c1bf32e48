"""Each kind of data file reaches a model and a graph as the arrays that it stands for."""

import numpy as np
import pytest
from scipy import sparse

import legacy_grads as lg
from legacy_grads._values.data_files import read_data, with_labels
from legacy_grads._worker.subjects import subject_of

from ..graphs import assert_recorded, data_of

pytestmark = pytest.mark.loading


def from_file(model, path, labels=None, **arguments):
    subject = subject_of({"model": model}, arguments)
    notes = subject.choose_data(read_data(with_labels(path, labels)))
    return subject.call({}), " ".join(notes)


@pytest.mark.core
def test_inputs_and_class_numbers_in_every_form(f, graphs, tmp_path):
    dense, classes = graphs / "dense", np.array([0, 1, 2, 1, 0])
    x = data_of(dense)["x"]
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", classes)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csr_matrix(x))
    np.savez(tmp_path / "splits.npz", x_test=-x, y_test=classes[::-1], x_train=x, y_train=classes)
    np.savetxt(tmp_path / "all.csv", np.c_[classes, x], delimiter=",", header="class,a,b,c,d")
    graph, model = lg.load(dense / "checkpoint"), lg.load(dense / "model.json", weights=dense / "weights.h5")
    for name, labels, note in [
        ("x.npy", tmp_path / "y.npy", ""),
        ("sparse.npz", tmp_path / "y.npy", ""),
        ("splits.npz", None, "'x_test', 'y_test' went unused"),
        ("all.csv", "class", "in the file's order: 'a', 'b', 'c', 'd'"),
    ]:
        found, notes = from_file(graph, tmp_path / name, labels, wrt=["inputs", "weights"])
        assert_recorded(found, dense, "loss")
        assert note in notes
        of_model, _ = from_file(model, tmp_path / name, labels, wrt="inputs", loss="categorical_crossentropy")
        np.testing.assert_allclose(of_model.to_list()[0], found["x"], rtol=1e-4, atol=1e-6)
    with pytest.raises(lg.Error, match=r"takes 4 columns, but the table has 5.*--labels"):
        from_file(graph, tmp_path / "all.csv")


@pytest.mark.core
def test_a_folder_of_images_with_a_subfolder_for_each_class(f, tmp_path):
    v1 = f.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        for name, shade, side in (("dog/1.png", 200, 4), ("cat/2.PNG", 10, 2)):
            (tmp_path / name).parent.mkdir()
            image = v1.image.encode_png(np.full((side, side, 1), shade, "uint8"))
            (tmp_path / name).write_bytes(session.run(image))
    (tmp_path / "cat/._2.PNG").write_bytes(b"left by macOS")
    x = f.keras.Input((2, 2, 3))
    model = f.keras.Model(x, f.layers.GlobalAveragePooling1D()(f.layers.Reshape((12, 1))(x)))
    found, notes = from_file(model, tmp_path, wrt="inputs", loss="mse", with_values=True)
    assert "'cat', 'dog' are the classes" in notes
    (pixels,) = found.source_values.values()
    np.testing.assert_array_equal(pixels, [np.full((2, 2, 3), 10), np.full((2, 2, 3), 200)])
    np.testing.assert_allclose(found.target, (10**2 + 199**2) / 2)
    x = f.keras.Input((2, 2))
    grey = f.keras.Model(x, f.layers.Flatten()(x))
    assert from_file(grey, tmp_path, of=lg.output(0), wrt="inputs")[0].target == 210
