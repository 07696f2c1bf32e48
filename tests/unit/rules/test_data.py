"""tests/migrate/moved/data_helpers.py holds the numbers to those of Keras 2.2.4."""

import pytest

HEAD = "import keras\nimport numpy as np\n"


def test_a_data_set_and_what_is_done_with_it_are_clean(check):
    check(f"{HEAD}(x, y), _ = keras.datasets.mnist.load_data()\nx.reshape(-1, 784).astype('float32')\n", found=[])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("datasets.imdb.load_data(nb_words=9)", "datasets.imdb.load_data(num_words=9)"),
        ("preprocessing.image.load_img(p, True)", 'preprocessing.image.load_img(p, color_mode="grayscale")'),
        ("preprocessing.image.load_img(p, grayscale=False)", "preprocessing.image.load_img(p)"),
    ],
)
def test_an_old_argument_is_rewritten(check, old, new):
    check(f"{HEAD}keras.{old}\n", f"{HEAD}keras.{new}\n", found=["3 moved-name crashes"])


@pytest.mark.parametrize(
    ("code", "finding"),
    [
        ("keras.datasets.imdb.load_data(maxlen=80)", "changed-default changes"),
        ("keras.datasets.boston_housing.load_data(); np.random.rand()", "changed-default changes"),
        ("keras.utils.get_file('a', origin, extract=True)", "changed-default changes"),
        ("keras.preprocessing.image.load_img(p, grayscale=flag)", "moved-name crashes"),
    ],
)
def test_a_real_difference_is_left_to_a_person(check, code, finding):
    check(f"{HEAD}{code}\n", found=[f"3 {finding}"], left=[f"3 {finding}"])


def test_a_data_set_of_a_later_keras_did_not_seed_numpy(check):
    check(f"{HEAD}keras.datasets.imdb.load_data(maxlen=80); np.random.rand()\n", found=[], era="tf2.10")


def test_the_next_batch_of_images(check):
    old = (
        "import keras\ndef f(images):\n    batches = images.flow(keras.utils.normalize(x))\n    return batches.next()\n"
    )
    check(old, old.replace("batches.next()", "next(batches)"), found=["4 moved-name crashes"])


def test_labels_for_a_tape_stay_float32(check):
    old = "import tensorflow as tf\ntf.GradientTape()\ntf.keras.utils.to_categorical(y)"
    check(f"{old}\n", f'{old}.astype("float32")\n', found=["3 moved-name crashes"], era="tf2.2")
