"""The checkpoints, SavedModels and frozen graphs of TF 1.15 give the gradients that they gave there."""

import gzip
import json
import shutil

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._loading import graphs as loading

from ..graphs import assert_recorded, data_of

pytestmark = [pytest.mark.loading, pytest.mark.usefixtures("flavour")]
ALL = {"of": lg.tensor("scores", 1), "wrt": ["inputs", "weights"]}
FORMS = ("frozen.pb", "checkpoint", "saved_model")
NETWORKS = ("batch_norm", "resources", "lstm", "nested", "dropout", "sparse", "resnet")
CASES = [
    *(pytest.param("dense", form, marks=pytest.mark.core) for form in FORMS),
    *(pytest.param(name, "frozen.pb", marks=[pytest.mark.core, pytest.mark.slow]) for name in NETWORKS),
    *(pytest.param(name, "checkpoint", marks=pytest.mark.slow) for name in NETWORKS),
    *(pytest.param(name, "saved_model", marks=pytest.mark.thorough) for name in NETWORKS),
]


@pytest.fixture
def dense(graphs):
    return graphs / "dense"


@pytest.mark.parametrize(("network", "form"), CASES)
def test_recorded_gradients(graphs, network, form):
    folder, data = graphs / network, data_of(graphs / network)
    labels = data.pop("labels")
    with lg.load(folder / form) as graph:
        assert_recorded(lg.gradients(graph, data, **ALL), folder)
        assert_recorded(lg.gradients(graph, data, of=lg.output(1), wrt=ALL["wrt"]), folder)
        if network in ("batch_norm", "resnet"):
            assert_recorded(lg.gradients(graph, data, training=True, **ALL), folder, "training")
        if form == "checkpoint":
            assert_recorded(lg.gradients(graph, data, labels, wrt=ALL["wrt"]), folder, "loss")
        if network != "dropout":  # the gradient by its keep_prob has no rows
            assert_recorded(lg.gradients(graph, data, batch_size=2, **ALL), folder)


def x_of(folder):
    return data_of(folder)["x"]


@pytest.mark.core
def test_an_estimators_export_takes_its_features_or_examples(graphs, flavour):
    folder, data, train = graphs / "estimator", data_of(graphs / "estimator"), flavour.tf.train
    examples = [train.Example() for _ in range(5)]
    for example, size, age, colour in zip(examples, data["size"], data["age"], data["colour"]):
        example.features.feature["size"].float_list.value.extend(size)
        example.features.feature["age"].float_list.value.extend(age)
        example.features.feature["colour"].bytes_list.value.append(colour[0].encode())
    with lg.load(folder / "export") as graph:
        for x in (data, np.array([each.SerializeToString() for each in examples], object)):
            assert_recorded(lg.gradients(graph, x, of=lg.output(1), wrt=ALL["wrt"]), folder)
        assert_recorded(lg.gradients(graph, data, of=lg.tensor("probabilities", 1), wrt=ALL["wrt"]), folder)
        with pytest.raises(lg.Error, match=r"placeholder 'age' \(float32, shape \(None, 1\)\), which nothing feeds"):
            lg.gradients(graph, {"size": data["size"], "colour": data["colour"]})


@pytest.mark.slow
def test_what_came_from_a_dataset_is_fed(graphs):
    folder, data = graphs / "estimator", data_of(graphs / "estimator")
    with lg.load(folder / "checkpoint") as graph:
        fed = {f"IteratorGetNext/output_{at}": data[name] for at, name in enumerate(("age", "colour", "size"))}
        found = lg.gradients(graph, fed, of=lg.tensor("dnn/head/predictions/probabilities", 1))
        expected = np.load(folder / "expected.npz")
        for key in found:
            np.testing.assert_allclose(found[key], expected[f"inference/{key}"], rtol=1e-4, atol=1e-6)
        assert "loss" in str(lg.gradients(graph, fed, np.array([0, 1, 2, 1, 0]))).splitlines()[0]


@pytest.mark.core
def test_a_contrib_op_runs_on_tf1_and_is_named_elsewhere(graphs, flavour):
    folder = graphs / "contrib"
    for form in FORMS[:2]:
        with lg.load(folder / form) as graph:
            if flavour.tf.__version__.startswith("1."):
                assert_recorded(lg.gradients(graph, x_of(folder), **ALL), folder)
                continue
            for of in (None, ALL["of"]):
                with pytest.raises(lg.Error, match=r"the op Resampler.*tf\.contrib"):
                    lg.gradients(graph, x_of(folder), of=of)
            with pytest.raises(lg.Error, match=r"the op GRUBlockCell, which has no gradient.*tf\.contrib"):
                lg.gradients(graph, x_of(folder), of=lg.tensor("state"), wrt="inputs")
            assert lg.gradients(graph, x_of(folder), of=lg.tensor("hidden/Tanh"), wrt="inputs")["x"].any()


def test_every_name_of_a_file(dense, tmp_path):
    prefix = dense / "checkpoint/model.ckpt-2"
    shutil.copy(f"{prefix}.meta", tmp_path / "alone.meta")
    shutil.copy(dense / "graph.pbtxt", tmp_path / "text.pb")
    shutil.copy(dense / "frozen.pb", tmp_path / "saved_model.pb")
    with pytest.raises(lg.Error, match="weights of its own"):
        lg.load(dense / "frozen.pb", weights=prefix)
    names = [tmp_path, prefix, f"{prefix}.meta", f"{prefix}.data-00000-of-00001", prefix.with_name("checkpoint")]
    for name in (*names, dense / "saved_model/saved_model.pb"):
        assert_recorded(lg.gradients(lg.load(name), x_of(dense), **ALL), dense)
    for name in (dense / "graph.pbtxt", tmp_path / "text.pb", tmp_path / "alone.meta"):
        with pytest.raises(lg.Error, match=r"not frozen.*--weights"):
            lg.load(name)
        assert_recorded(lg.gradients(lg.load(name, weights=prefix.parent), x_of(dense), **ALL), dense)


def test_targets_and_sources(dense):
    x, graph = x_of(dense), lg.load(dense / "checkpoint")
    kernel, bias, top = graph.session.run(
        [graph.weights[key] for key in ("hidden/kernel", "hidden/bias", "top/kernel")]
    )
    by_hidden = top.T[[0, 1, 2, 0, 1]]
    found = lg.gradients(
        graph, x, of=lg.output([0, 1, 2, 0, 1], logits=True), wrt=[lg.tensor("hidden/Tanh"), lg.inputs("x")]
    )
    np.testing.assert_allclose(found["hidden/Tanh"], by_hidden, rtol=1e-5)
    np.testing.assert_allclose(found["x"], (by_hidden * (1 - np.tanh(x @ kernel + bias) ** 2)) @ kernel.T, atol=1e-5)
    assert list(lg.gradients(graph, x, of=ALL["of"], wrt=[lg.layers("hidden"), lg.weights("top")])) == [
        "hidden/Tanh",
        "top/kernel",
        "top/bias",
    ]
    assert_recorded(lg.gradients(graph, x, of=lambda scores: scores[:, 1], wrt=ALL["wrt"]), dense)
    assert_recorded(lg.gradient_function(graph, **ALL)(iter([x[:3], x[3:]])), dense)
    with pytest.warns(lg.GradientWarning, match="whole softmax"):
        assert "tensor scores" in str(lg.gradients(graph, x))
    with pytest.warns(lg.GradientWarning, match="no training flag"):
        lg.gradients(graph, x, training=True, **ALL)
    for arguments, message in [
        ({"of": lg.tensor("scorse")}, "Did you mean 'scores'"),
        ({"of": lg.tensor("scores", 3)}, "out of range"),
        ({"of": lg.tensor("ArgMax")}, "no gradient"),
        ({"of": "loss"}, r"placeholder 'labels' \(float32, shape \(None, 3\)\), which nothing feeds"),
        ({"x": x[:, :3]}, r"'x' takes shape \(None, 4\)"),
        ({"x": {"z": x}}, "no placeholder 'z'"),
        ({"y": np.eye(3)[[0] * 5], "batch_size": 2}, "mean or a sum"),
        ({"loss": "mse"}, "Leave `loss` out"),
        ({"per_example": True}, "for a Keras model"),
    ]:
        with pytest.raises(lg.Error, match=message):
            lg.gradients(graph, **{"x": x, **arguments})
    graph.close()
    with pytest.raises(lg.Error, match="closed"):
        lg.gradients(graph, x)


def test_two_heads_are_listed_and_labels_of_the_inputs_shape_are_told_from_it(flavour, tmp_path):
    v1 = flavour.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        labels, x = (v1.placeholder("float32", (4, 1)) for _ in range(2))
        w, v = v1.Variable([[2.0]], name="w"), v1.Variable([[3.0]], name="v")
        v1.tanh(x @ v, name="other"), v1.identity(x @ w, "one")
        v1.train.GradientDescentOptimizer(1).minimize(v1.reduce_sum((x @ w - labels) ** 2))
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(tmp_path / "model"))
    graph, x = lg.load(tmp_path), np.arange(8.0)
    with pytest.raises(lg.Error, match="any of 'other', 'one'"):
        lg.gradients(graph, x)
    assert lg.gradients(graph, x[:4], np.ones(4), wrt=lg.weights("w"))["w"] == 2 * (2 * x[:4] - 1) @ x[:4]
    assert lg.gradients(graph, x, of=lg.tensor("one"), wrt=lg.weights("w"))["w"] == x.sum()
    with pytest.raises(lg.Error, match="exactly 4 rows"):
        lg.gradients(graph, x[:5], of=lg.tensor("one"))


def saved(v1, session, folder, **options):
    session.run(v1.global_variables_initializer())
    v1.train.Saver(**options).save(session, str(folder / "model"))


def test_the_prediction_is_found_where_only_a_loss_reads_it(flavour, tmp_path):
    v1 = flavour.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        x, labels = v1.placeholder("float32", (None, 2), "x"), v1.placeholder("float32", (None, 1))
        hidden = x @ v1.Variable(np.eye(2, dtype="f"), name="v")
        with v1.name_scope("dropout"):  # as TF 1.12 built it
            kept = v1.div(hidden, 0.5) * v1.floor(0.5 + v1.random_uniform(v1.shape(hidden)))
        chance = v1.sigmoid(kept @ v1.Variable([[1.0], [-1.0]], name="w"), "chance")
        hidden[:, 0], v1.round(chance)
        v1.Variable(0.0, name="norm/moving_mean"), v1.Variable(0.1, name="Adam/lr")  # as standalone Keras makes them
        loss = -v1.reduce_sum(labels * v1.log(v1.clip_by_value(chance, 1e-7, 1)))
        v1.train.GradientDescentOptimizer(1).minimize(loss)
        saved(v1, session, tmp_path, write_version=1)  # one file, as before TF 0.12
    with loading.repeatable(set()):
        graph = lg.load(tmp_path)
    found = lg.gradients(graph, np.ones((1, 2)), wrt=["inputs", "weights"])
    assert "tensor chance" in str(found) and list(found) == ["x", "v", "w"]
    assert found["x"].tolist() == [[0.25, -0.25]]


def test_a_flag_is_known_by_its_batch_statistics_and_only_what_is_unfed_is_named(flavour, tmp_path):
    v1 = flavour.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        x, flag = v1.placeholder("float32", (None, 1), "x"), v1.placeholder("bool")
        with v1.name_scope("norm"):
            mean = v1.nn.moments(x, [0])[0]
        # The ops that TF 1's `cond` builds, which later versions no longer do.
        chosen = [v1.raw_ops.Switch(data=data, pred=flag)[at] for at, data in enumerate((v1.zeros(1), mean))]
        v1.identity(
            (x - v1.raw_ops.Merge(inputs=chosen)[0]) * v1.Variable(1.0) * v1.placeholder("float32", name="gain")
        )
        saved(v1, session, tmp_path)
    graph, x = lg.load(tmp_path), np.array([[1.0], [3.0]])
    assert [lg.gradients(graph, {"x": x, "gain": 2}, training=each).target for each in (False, True)] == [8, 0]
    with pytest.raises(lg.Error, match=r"the placeholder 'gain' \(float32, any shape\), which nothing feeds"):
        lg.gradients(graph, x)


def test_of_custom_gradients_only_that_of_swish_is_known(flavour, tmp_path):
    v1 = flavour.tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        hidden = v1.placeholder("float32", (None, 1), "x") * v1.Variable(2.0)
        v1.identity(
            v1.custom_gradient(lambda x: (x * v1.sigmoid(x), lambda by: by))(hidden), "swish"
        )  # as TF 1.15 built it
        v1.identity(v1.custom_gradient(lambda x: (x * 1, lambda by: -by))(hidden), "reversed")
        saved(v1, session, tmp_path)
    with pytest.warns(lg.GradientWarning, match="The true derivative is used"):
        graph = lg.load(tmp_path)
    x, sigmoid = np.ones((1, 1)), 1 / (1 + np.exp(-2))
    found = lg.gradients(graph, x, of=lg.tensor("swish"), wrt="inputs")
    np.testing.assert_allclose(found["x"], 2 * sigmoid * (3 - 2 * sigmoid), rtol=1e-6)
    with pytest.raises(lg.Error, match="custom_gradient"):
        lg.gradients(graph, x, of=lg.tensor("reversed"), wrt="inputs")


@pytest.mark.core
def test_an_architecture_with_its_weights(f, dense, tmp_path):
    text = (dense / "model.json").read_text()
    (tmp_path / "renamed.json").write_text(json.dumps(text.replace("dense_", "layer_")), "utf-8-sig")
    expected = np.load(dense / "expected.npz")
    for path in (dense / "model.json", tmp_path / "renamed.json"):
        model = lg.load(path, weights=dense / "weights.h5")
        found = lg.gradients(model, x_of(dense), of=lg.output(1), wrt=ALL["wrt"]).to_list()
        for array, key in zip(found, ("x", "hidden/kernel", "hidden/bias", "top/kernel", "top/bias")):
            np.testing.assert_allclose(array, expected[f"inference/{key}"], rtol=1e-4, atol=1e-6)


def test_a_healthy_file_is_not_called_damaged(dense, tmp_path):
    shutil.copytree(dense / "checkpoint", tmp_path / "weights", ignore=shutil.ignore_patterns("*.meta"))
    shutil.copytree(dense / "checkpoint", tmp_path / "no_data", ignore=shutil.ignore_patterns("*.data*"))
    shutil.copytree(dense / "saved_model", tmp_path / "no_variables", ignore=shutil.ignore_patterns("variables"))
    files = {
        "model.tflite": (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        "model.onnx": (b"\x08\x03", "ONNX"),
        "model.yaml": (b"class_name: Sequential", "YAML"),
        "model.tar.gz": (gzip.compress(b"model"), "Unpack"),
        "settings.json": (b'{"rate": 1}', "no Keras model"),
        "model.pb": (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        "notes.txt": (b"notes", "no model that can be opened"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    for path, message in [
        *((tmp_path / name, message) for name, (_, message) in files.items()),
        (tmp_path / "weights", "weights but no graph"),
        (tmp_path / "no_data", r"data-00000-of-00001.*all its \.data files"),
        (tmp_path / "no_variables", "lacks its folder `variables`"),
        (dense / "model.json", r"no weights.*--weights.*'weights\.h5'"),
        (dense / "weights.h5", "weights but no model"),
        (dense, "no saved_model.pb and no checkpoint"),
    ]:
        with pytest.raises(lg.Error, match=message) as refusal:
            lg.load(path)
        assert "damaged" not in str(refusal.value).replace(str(tmp_path), "")
