"""Changes in the data sets, the files and the ready-made models that come with Keras."""

from .change import Change, Skips, Source
from .reasons import NO_GRADIENT, NOT_IN_FILES, NOT_RESTORED, ON_KERAS_2, ONLY_MIGRATE, REAL_KERAS, SUSPECTED
from .versions import KERAS_2, KERAS_2_2_4, STANDALONE, TF_2_2, TF_2_15, up_to

DATASET_SEEDS = Change(
    "dataset_seeds",
    up_to(TF_2_2),
    "Loading imdb, reuters or boston_housing seeded NumPy's global generator, which fixed all later draws.",
    Source(KERAS_2_2_4, "datasets/imdb.py", "load_data"),
    Skips(parity=NO_GRADIENT, run=NOT_RESTORED, load=NOT_IN_FILES),
)

IMDB_SPLIT = Change(
    "imdb_split",
    up_to(TF_2_2),
    "With maxlen, imdb filled the training set up with reviews from the test set. Now each set only shrinks.",
    Source(KERAS_2_2_4, "datasets/imdb.py", "load_data"),
    Skips(parity=SUSPECTED, run=NOT_RESTORED, load=NOT_IN_FILES),
)

EXTRACTED_FILES = Change(
    "extracted_files",
    KERAS_2,
    "get_file extracted an archive beside it. Keras 3 extracts it into a folder of its own, and returns that.",
    Source(TF_2_15, "utils/data_utils.py", "get_file"),
    ONLY_MIGRATE,
)

RESNET50 = Change(
    "resnet50",
    STANDALONE,
    "ResNet50 had other layer names, another order of weights, and 1e-3 as the epsilon of its batch normalisation, "
    "which is now 1.001e-5.",
    Source(KERAS_2_2_4, "applications/resnet50.py", "ResNet50"),
    Skips(run=REAL_KERAS, load="the file holds the old layers"),
)

DENSENET_NAMES = Change(
    "densenet_names",
    KERAS_2,
    "The first layers of a DenseNet had names such as conv1/conv, which is now conv1_conv.",
    Source(TF_2_15, "applications/densenet.py", "DenseNet"),
    Skips(parity=NO_GRADIENT, run=ON_KERAS_2, load="the file holds the old layers"),
)
