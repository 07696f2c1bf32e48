"""The stacks that a script can be written for, and what each did that the last Keras 2 does not."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import RequestError

FIRST_HOST = (2, 15)  # the oldest TensorFlow on which another one can be restored


class Era(NamedTuple):
    name: str
    version: str
    keras_version: str  # that of its tf.keras
    keras_table: str | None  # the file in names/ that lists its tf.keras
    restorations: tuple[str, ...]  # modules of `bundled`, each with a `restore(era)`

    @property
    def is_tf1(self) -> bool:
        return self.version.startswith("1.")


_UP_TO_210 = ("optimizer_names", "masked_batch_norm", "masked_loss", "loop_outputs")
_UP_TO_22 = (
    *_UP_TO_210,
    "adagrad",
    "augmentation",
    "layer_methods",
    "clipping",
    "logits",
    "masks",
    "predict_classes",
    "layer_names",
    "graph_seeds",
    "private_names",
)
_TF1 = (*_UP_TO_22, "graph_functions", "tf1_losses", "cell_weight_names", "tf_layers")
ERAS = (
    Era("tf1.15", "1.15.5", "2.2.4-tf", "tf1.15-tf.keras", _TF1),
    Era("tf2.2", "2.2.3", "2.3.0-tf", "tf2.2-tf.keras", (*_UP_TO_22, "initializer_seeds")),
    Era("tf2.10", "2.10.1", "2.10.0", "tf2.2-tf.keras", _UP_TO_210),
    Era("tf2.15", "2.15.1", "2.15.0", None, ()),
)
ERA_NAMES = tuple(era.name for era in ERAS)


def era_called(name: str) -> Era:
    if name not in ERA_NAMES:
        raise RequestError(
            f"There is no era {name!r}. Name the stack nearest to the one that the code was written for: "
            f"{', '.join(ERA_NAMES)}."
        )
    return ERAS[ERA_NAMES.index(name)]
