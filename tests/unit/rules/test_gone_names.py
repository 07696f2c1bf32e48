import pytest

from legacy_grads._migrate.known import advice
from legacy_grads._migrate.known.names import is_gone, name_of


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("from keras.utils import multi_gpu_model\nmulti_gpu_model(m)", "moved-name"),
        ("from keras.legacy import interfaces\ninterfaces.legacy_dense_support", "moved-name"),
        ("from keras.engine.functional import Functional\nFunctional()", "moved-name"),
        ("from tensorflow.examples.tutorials.mnist import input_data\ninput_data.read_data_sets()", "moved-name"),
        ("from tensorflow.keras.optimizers import experimental\nexperimental.RMSprop()", "moved-name"),
        ("from tensorflow.contrib import slim\nslim.conv2d(x)", "tf-layers"),
        ("from tensorflow import estimator\nestimator.Estimator(f)", "estimator"),
    ],
)
def test_a_name_with_no_home_crashes_at_its_import_and_its_use(check, code, rule):
    lines = [f"1 {rule} crashes", f"2 {rule} crashes"]
    check(code, found=lines, left=lines)


def test_an_unused_import_that_would_fail_is_taken_out(check):
    check(
        """
        from keras.layers import CuDNNLSTM, Dense
        import tensorflow.contrib.slim as slim
        from keras.backend.tensorflow_backend import set_session
        import keras.legacy.interfaces
        Dense(1)
        """,
        """
        from keras.layers import Dense
        import keras
        Dense(1)
        """,
        found=["1 moved-name crashes", "2 tf-layers crashes", "3 moved-name crashes", "4 moved-name crashes"],
    )


def test_the_last_sign_of_standalone_keras_stays(check):
    check("from keras.utils import multi_gpu_model\n", "import keras\n", found=["1 moved-name crashes"])


def test_an_import_that_is_offered_to_others_stays(check):
    code = "from keras.utils import HDF5Matrix\n__all__ = ['HDF5Matrix']\n"
    check(code, found=["1 moved-name crashes"], left=["1 moved-name crashes"])


def test_an_unused_second_name_is_taken_out(check):
    old = "import keras\nmatrix = keras.utils.HDF5Matrix\nkeras.layers.Dense(1)\n"
    check(old, "import keras\nkeras.layers.Dense(1)\n", found=["2 moved-name crashes"])


def test_an_import_with_a_fallback_is_not_said_to_crash(check):
    code = "try:\n    from keras.utils import HDF5Matrix\nexcept ImportError:\n    pass\n"
    check(code, found=["2 moved-name unknown"], left=["2 moved-name unknown"])


def test_a_lost_argument_crashes(check):
    code = "import keras\nkeras.utils.get_source_inputs(x, node_index=0)\n"
    check(code, found=["2 moved-name crashes"], left=["2 moved-name crashes"])


def test_a_name_that_no_old_stack_had_is_not_said_to_crash(check):
    check("import keras\nkeras.layers.OfNextYear()\n", found=[], left=["2 unverified unknown"], era="latest")


def test_each_piece_of_advice_is_for_a_name_that_is_gone():
    roots = {"tf": "tensorflow", "K": "keras.backend"}
    spelled = (
        roots.get(x.partition(".")[0], x.partition(".")[0]) + "".join(x.partition(".")[1:]) for x in advice._NAMES
    )
    assert [each for each in spelled if not is_gone(name_of(each))] == [
        "keras.optimizers.legacy",
        "tensorflow_estimator",
    ]
