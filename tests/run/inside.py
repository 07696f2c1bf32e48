"""Checks that need the restored process. test_inside.py runs this file in one, and reads how each check went."""

import collections
import json
import multiprocessing
import pickle
import runpy
import sys
import traceback
import warnings
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import backend as K

import legacy_grads as lg

ROOT = Path(__file__).parent.parent.parent
DATA = ROOT / "tests/data"


def check_the_share_of_names():
    script = runpy.run_path(str(ROOT / "scripts/compare_names.py"))
    for part, least in {"tf": 0.98, "tf.keras": 0.98, "tf.estimator": 1, "tf.contrib": 0.95}.items():
        assert 1 - len(script["missing"](part)) / sum(map(len, script["PARTS"][part].values())) >= least, part


def check_old_import_paths():
    import tensorflow.keras.backend as tf_backend
    from keras.engine.topology import Layer
    from tensorflow.python.framework.ops import IndexedSlices
    from tensorflow.train import AdamOptimizer

    assert (tf.__version__, keras.__version__, tf.keras.__version__) == ("1.15.5", "2.2.4", "2.2.4-tf")
    assert (AdamOptimizer, IndexedSlices, tf.newaxis) == (tf.train.AdamOptimizer, tf.IndexedSlices, None)
    assert issubclass(keras.layers.Dense, Layer) and not issubclass(tf.keras.layers.Dense, Layer)
    assert tf_backend is tf.keras.backend and K.tf is tf
    assert np.float is float and collections.Iterable is collections.abc.Iterable


def check_what_has_gone_names_its_replacement():
    with pytest.raises(lg.Error, match="stack create tf1"):
        tf.contrib.image.connected_components(tf.ones((2, 2)))
    with pytest.raises(lg.Error, match="MirroredStrategy"):
        tf.keras.utils.multi_gpu_model(None)
    assert not hasattr(tf.contrib, "never_there")


def check_the_import_paths_of_contrib_and_estimator():
    import tensorflow.contrib.eager as tfe
    import tensorflow.contrib.slim.nets
    from tensorflow.compat.v1.estimator import ModeKeys
    from tensorflow.estimator.export import PredictOutput
    from tensorflow.python.estimator.estimator import Estimator

    assert (Estimator, ModeKeys) == (tf.estimator.Estimator, tf.estimator.ModeKeys)
    assert PredictOutput is tf.compat.v1.estimator.export.PredictOutput
    assert tfe.defun and tf.contrib.summary.scalar and tensorflow.contrib.slim.nets.resnet_v2
    settings = tf.contrib.training.HParams(sizes=[1, 2])
    assert tf.contrib.training.HParams(hparam_def=settings.to_proto()).sizes == [1, 2]


def check_a_pickle_of_the_former_hparams():
    state = pickle.dumps({"_hparam_types": {"rate": (float, False)}, "rate": 0.5}, 2)[2:-1]
    settings = pickle.loads(b"\x80\x02clegacy_grads._run.rebuilt.hyperparameters\nHParams\n)\x81" + state + b"b.")
    assert settings.parse("rate=2").values() == {"rate": 2.0}


def check_moved_names():
    from scipy.misc import logsumexp
    from scipy.sparse.linalg.eigen.arpack import eigsh

    assert logsumexp([0, 0]) == pytest.approx(np.log(2))
    assert eigsh(np.diag([1.0, 2, 3]), 1)[0] == pytest.approx(3)
    assert np.fromstring(b"ab", np.uint8).tolist() == [97, 98]


def check_a_graph_seed_is_a_warning():
    tf.set_random_seed(1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", lg.GradientWarning)
        tf.random_normal([1], seed=2)
    with pytest.warns(lg.GradientWarning, match="count of ops"):
        tf.random_normal([1])


def check_the_other_keras_phase_is_apart():
    K.set_learning_phase(1)
    assert K.eval(tf.keras.layers.Dropout(0.5)(tf.ones((1, 50)))).all()


def check_gradients_of_an_old_file():
    data, expected = np.load(DATA / "digits.npz"), np.load(DATA / "digits_gradients_keras224.npz")
    found = lg.gradients(keras.models.load_model(str(DATA / "digits_keras224.h5")), data["x"], data["y"])
    assert len(found) == len(expected)
    for gradient, want in zip(found.to_list(), expected.values()):
        np.testing.assert_allclose(gradient, want, 0, 1e-4 * np.abs(want).max())


def check_gradients_in_chunks_follow_each_keras():
    rng = np.random.RandomState(0)
    x, y = rng.randint(0, 3, (300, 2)), rng.randn(300, 2, 1)
    x[:100, 1], weights = 0, rng.rand(300, 2) * (np.arange(300) > 90)[:, None]
    for api in (keras, tf.keras):
        last = api.layers.Dense(1, activity_regularizer=api.regularizers.l2(0.01))
        model = api.Sequential([api.layers.Embedding(3, 2, mask_zero=True, input_length=2), last])
        model.compile(api.optimizers.SGD(1.0), "mse", sample_weight_mode="temporal")
        found = lg.gradients(model, x, y, sample_weight=weights, training=True).to_list()[-1]
        before = model.get_weights()[-1]
        model.train_on_batch(x, y, weights)
        np.testing.assert_allclose(found, before - model.get_weights()[-1], rtol=1e-4)


def check_a_foreign_lambda_is_refused_or_supplied():
    layer = {"name": "twice", "function": ["4wEAAAAAAAAAAQAAAAIAAABDAAAA", None, None], "function_type": "lambda"}
    layers = [{"class_name": "Lambda", "config": {**layer, "batch_input_shape": [None, 1]}}]
    saved = json.dumps({"class_name": "Sequential", "config": {"name": "s", "layers": layers}})
    with pytest.raises(lg.Error, match="custom_objects"):
        keras.models.model_from_json(saved)
    assert keras.models.model_from_json(saved, {"twice": lambda x: 2 * x}).predict(np.ones((1, 1))) == 2


def check_applications():
    net = keras.applications.VGG16(include_top=False, weights=None, input_shape=(32, 32, 3))
    assert isinstance(net, keras.Model) and isinstance(net.get_layer("block1_conv1"), keras.layers.Conv2D)


def check_a_forked_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(version) == "1.15.5"


def version():
    return tf.__version__


if __name__ == "__main__":
    results = {}
    for name, check in sorted(globals().items()):
        if name.startswith("check_"):
            K.clear_session()
            try:
                results[name] = check()
            except BaseException:
                results[name] = traceback.format_exc()
    Path(sys.argv[1]).with_suffix(".json").write_text(json.dumps(results))
