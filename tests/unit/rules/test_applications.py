import pytest

CHANGES, UNKNOWN = "2 changed-default changes", "2 unverified unknown"


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("VGG16(weights='imagenet', include_top=False).predict(x)", []),
        ("InceptionV3(weights=None)", []),
        ("InceptionV3(weights=None)(keras.Input((9,)), training=True)", [CHANGES]),
        ("ResNet50()", [CHANGES]),
        ("DenseNet121().get_layer('conv1/relu')", [CHANGES]),
        ("VGG16(weights='mine.h5')", [UNKNOWN]),
        ("MobileNet()", [UNKNOWN]),
    ],
)
def test_a_model_of_keras_2_2_4(check, code, left):
    found = [each for each in left if each == CHANGES]
    check(f"import keras\nkeras.applications.{code}\n", found=found, left=left)
