# The names that pinned.py imports when they are first used, for editors and type checkers.
# ruff: noqa: I001

from ._pinned.callbacks import (
    EarlyStopping as EarlyStopping,
    ModelCheckpoint as ModelCheckpoint,
    ReduceLROnPlateau as ReduceLROnPlateau,
    TensorBoard as TensorBoard,
)
from ._pinned.compiling import compile as compile
from ._pinned.files import (
    load_model as load_model,
    load_weights as load_weights,
    save as save,
    save_weights as save_weights,
)
from ._pinned.freezing import set_trainable as set_trainable
from ._pinned.graph_code import apply_gradients as apply_gradients, summary_writer as summary_writer
from ._pinned.images import ImageDataGenerator as ImageDataGenerator
from ._pinned.iterators import one_shot_iterator as one_shot_iterator
from ._pinned.labels import column_labels as column_labels
from ._pinned.loops import predict_generator as predict_generator
from ._pinned.objective import add_loss as add_loss
from ._pinned.data import standardize_user_data as standardize_user_data
from ._pinned.layers import (
    BatchNormalization as BatchNormalization,
    Constant as Constant,
    Merge as Merge,
    TimeDistributed as TimeDistributed,
    add_weights as add_weights,
    drawing_anew as drawing_anew,
    reset_states as reset_states,
    with_weights as with_weights,
    carrying_outputs as carrying_outputs,
    keeping_masks as keeping_masks,
    named_apart as named_apart,
    predict_classes as predict_classes,
    selu as selu,
)
from ._pinned.losses import (
    binary_crossentropy as binary_crossentropy,
    categorical_crossentropy as categorical_crossentropy,
    categorical_hinge as categorical_hinge,
    cosine_proximity as cosine_proximity,
    hinge as hinge,
    kullback_leibler_divergence as kullback_leibler_divergence,
    logcosh as logcosh,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error,
    poisson as poisson,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy,
    squared_hinge as squared_hinge,
)
from ._pinned.recurrent import (
    bidirectional as bidirectional,
    dropout_per_gate as dropout_per_gate,
    dropout_per_step as dropout_per_step,
)
from ._pinned.training import (
    SGD as SGD,
    Adadelta as Adadelta,
    Adagrad as Adagrad,
    Adam as Adam,
    Adamax as Adamax,
    Nadam as Nadam,
    Ftrl as Ftrl,
    RMSprop as RMSprop,
    loss as loss,
)
