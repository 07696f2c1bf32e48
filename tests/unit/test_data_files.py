"""A data file as people save it gives the result of a clean one, or a message that names the cause."""

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._values.data_files import read_data, with_labels
from legacy_grads._values.tables import as_matrix

CLEAN = "a,b,label\n0.5,-1200,1\n2,3,0\n"


def read(folder, name, content, labels=None):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_data(with_labels(folder / name, labels))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("tabs.TSV", CLEAN.replace(",", "\t")),
        ("excel.csv", "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n"),
        ("empty_rows.csv", "\n" + CLEAN.replace("\n", "\n\n")),
        ("trailing.csv", CLEAN.replace("\n", ",\n")),
        ("tabs.csv", CLEAN.replace(",", "\t")),
        ("spaces.csv", "# " + CLEAN.replace(",", " ")),
        ("semicolons.csv", CLEAN.replace(",", ";")),
        ("german.csv", "Preise, 2019;;\n;;\na;b;Label\n0,5;-1.200;1\n2;3;0\n"),
        ("quoted.csv", CLEAN.replace("0.5", '"0,5"')),
        ("grouped.csv", CLEAN.replace("-1200", '"-1,200"')),
        ("title.csv", "Report\nsaved on, 1 May\n\n" + CLEAN),
        ("savetxt.csv", "# " + CLEAN),
        ("typed.csv", 'label, "a", b\n1, "5e-1", -1200.0\n0, +2, 3'),
    ],
)
def test_a_table_as_people_save_it(tmp_path, name, content):
    found = read(tmp_path, name, content, "label")
    assert (as_matrix(found["x"]).tolist(), found["y"].tolist()) == ([[0.5, -1200], [2, 3]], [1, 0])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;label\n1.200;1\n", "Line 2 .* '1.200', whose mark"),
        ('a,label\n"1,200",1\n', "Line 2 .* '1,200', whose mark"),
        ("label\n1,5\n2,5\n", "1 column.* in line 1, but 2 in line 2"),
        ("a,Label,LABEL\n1,2,3\n", "no column"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("0.5", ""), "Line 2 .* an empty cell in column a"),
        (CLEAN.replace("0.5", "NaN"), "'NaN' in column a"),
        (CLEAN.replace("-1200", '"-1,2"'), "'-1,2' in column b"),
        (",a,label\n0,5,1\n", "index=False"),
        ("0,1,2\n5,6,7\n", "header of pandas"),
        ("5,6,7\n", "no header"),
        (CLEAN.replace("label", "labels"), "Did you mean 'labels'"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, cause):
    with pytest.raises(lg.Error, match=cause):
        read(tmp_path, "data.csv", content, "label")


def test_labels_in_a_second_file(tmp_path):
    np.save(tmp_path / "y.npy", [1, 0])
    (tmp_path / "y.csv").write_text("class\n1\n0\n")
    for labels in ("y.npy", "y.csv"):
        found = read(tmp_path, "x.csv", "5,6\n7,8\n", tmp_path / labels)
        assert (found["x"].tolist(), found["y"].tolist()) == ([[5, 6], [7, 8]], [1, 0])


def test_labels_of_one_split_take_its_inputs(tmp_path):
    np.savez(tmp_path / "data.npz", x_train=[1], y_train=[2], x_test=[3], y_test=[4])
    assert read_data(with_labels(tmp_path / "data.npz", "y_test")) == {"x_test": [3], "y": [4]}
