import pytest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from keras.layers.core import Dense", "from keras.layers import Dense"),
        ("from keras.layers.convolutional_recurrent import ConvLSTM2D", "from keras.layers import ConvLSTM2D"),
        ("from keras.engine.topology import get_source_inputs", "from keras.utils import get_source_inputs"),
        ("from keras.engine.network import Layer", "from keras.layers import Layer"),
        ("from keras.utils import np_utils", "from keras import utils as np_utils"),
        ("from keras.utils.data_utils import get_file", "from keras.utils import get_file"),
        ("from keras.optimizers import adam", "from keras.optimizers import Adam as adam"),
        ("from keras.optimizers.adam import Adam", "from keras.optimizers import Adam"),
        ("from keras.losses import mae", "from keras.losses import mean_absolute_error as mae"),
        ("from keras.layers.core import K", "from legacy_grads import backend as K"),
        ("from keras.preprocessing import text", "from tensorflow.keras.preprocessing import text"),
        ("from tensorflow.python.keras.layers.core import Dense", "from tensorflow.keras.layers import Dense"),
        ("from tensorflow import app", "from tensorflow.compat.v1 import app"),
        ("from tensorflow import log", "from tensorflow.math import log"),
    ],
)
def test_an_import_follows_its_name(check, old, new):
    rule = "backend-import" if "backend" in new else "moved-name"
    check(f"{old}\n", f"{new}\n", found=[f"1 {rule} crashes"])


def test_a_use_follows_its_name_and_a_second_name_moves_once(check):
    check(
        """
        import keras
        import tensorflow as tf
        keras.layers.core.Dense(1)
        flags = tf.app.flags
        flags.DEFINE_bool
        """,
        """
        import keras
        import tensorflow as tf
        keras.layers.Dense(1)
        flags = tf.compat.v1.app.flags
        flags.DEFINE_bool
        """,
        found=["3 moved-name crashes", "4 moved-name crashes"],
        left=["5 unverified unknown"],
    )


def test_preprocessing_moves_to_tf_keras_and_the_file_stays_one_of_standalone_keras(check):
    check(
        """
        from keras.models import Sequential
        from keras.preprocessing import sequence
        from keras.preprocessing.text import Tokenizer
        sequence.TimeseriesGenerator
        Sequential().compile("sgd", "hinge")
        """,
        """
        from keras.models import Sequential
        from tensorflow.keras.preprocessing import sequence
        from tensorflow.keras.preprocessing.text import Tokenizer
        from legacy_grads import pinned
        sequence.TimeseriesGenerator
        pinned.compile(Sequential(), "sgd", "hinge", like="keras2.2.4")
        """,
        found=["2 moved-name crashes", "3 moved-name crashes", "5 changed-default changes"],
        left=["5 unverified unknown"],
    )


def test_a_name_that_a_moved_star_import_no_longer_gives_is_spelled_out(check):
    check(
        "from keras.engine import *\nModel()\n",
        "from keras.layers import *\nimport keras\nkeras.models.Model()\n",
        found=["1 moved-name crashes", "2 moved-name crashes"],
    )


def test_a_name_of_both_tf1_and_tf2_goes_to_v1_only_from_tf1(check):
    old = "import tensorflow as tf\ntf.metrics.mean_absolute_error(a, b)\n"
    check(old, found=["2 moved-name crashes"], left=["2 moved-name crashes"], era="tf2.2")
    check(old, old.replace("tf.m", "tf.compat.v1.m"), found=["2 moved-name crashes"], left=["2 unverified unknown"])
