"""The MNIST reader of `tensorflow.examples.tutorials.mnist`."""

from __future__ import annotations

import gzip
import os
from typing import Any, NamedTuple

import numpy as np

from ..._values.framework_types import Data, DType
from ...errors import FileError, RequestError
from .. import stock

_FILES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")
_UNSIGNED_BYTES = b"\0\0\x08"
_LARGEST_SEED = 2**31 - 1


class Datasets(NamedTuple):
    train: Any
    validation: Any
    test: Any


class DataSet:
    def __init__(
        self,
        images: Data,
        labels: Data,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: DType = "float32",
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        _refuse(fake_data)
        # The old reader seeded NumPy's own generator, and with no seed at all it did so at random.
        seed = stock.v1.get_default_graph().seed if seed is None else seed
        np.random.seed(None if seed is None else seed % _LARGEST_SEED)
        images = images.reshape(len(images), images.shape[1] * images.shape[2]) if reshape else images
        if stock.tf.as_dtype(dtype) != stock.tf.uint8:
            images = images.astype(np.float32) * np.float32(1 / 255)
        self._images, self._labels, self._num_examples = images, labels, len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """A batch that reaches past the end of an epoch is filled from the next."""
        if shuffle and not self._epochs_completed and not self._index_in_epoch:
            self._shuffle()
        images, labels = self._take(batch_size)
        if len(images) == batch_size:
            return images, labels
        self._epochs_completed, self._index_in_epoch = self._epochs_completed + 1, 0
        if shuffle:
            self._shuffle()
        more_images, more_labels = self._take(batch_size - len(images))
        return np.concatenate([images, more_images]), np.concatenate([labels, more_labels])

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.arange(self._num_examples)
        np.random.shuffle(order)
        self._images, self._labels = self._images[order], self._labels[order]


def _refuse(fake_data: bool) -> None:
    if fake_data:
        raise RequestError("fake_data is not restored. Give the reader a folder of small MNIST files.")


def _decoded(data: bytes, name: str) -> Any:
    rank = data[3] if len(data) > 16 and data.startswith(_UNSIGNED_BYTES) and data[3] in (1, 3) else 0
    shape = np.frombuffer(data[4 : 4 + 4 * rank], ">u4")
    if not rank or len(data) != 4 + 4 * rank + shape.prod():
        raise FileError(f"{name} is not a whole MNIST file. Delete it, or fetch it again.")
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def _read(path: str) -> Any:
    try:
        with gzip.open(path) as file:
            return _decoded(file.read(), path)
    except (OSError, EOFError) as error:
        raise FileError(f"{path} cannot be unpacked ({error}). Delete it, or fetch it again.") from error


def _arrays(folder: str, source_url: str | None) -> list[Any]:
    names = [f"{name}-ubyte.gz" for name in _FILES]
    paths = [os.path.join(folder, name) for name in names]
    missing = [name for name, path in zip(names, paths) if not os.path.exists(path)]
    if missing and source_url:
        os.makedirs(folder, exist_ok=True)
        for name in missing:
            stock.api(1, "utils").get_file(name, source_url + name, cache_dir=folder, cache_subdir="")
    elif missing == names:
        train, test = stock.api(1, "datasets.mnist").load_data()
        return [*train, *test]
    elif missing:  # the others may be of another data set, such as Fashion-MNIST
        raise FileError(f"{folder} lacks {', '.join(missing)}. Add that, or empty the folder to download MNIST.")
    return list(map(_read, paths))


def dense_to_one_hot(labels_dense: Data, num_classes: int) -> Any:
    return np.eye(num_classes)[np.ravel(labels_dense)]


def read_data_sets(
    train_dir: str,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: DType = "float32",
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """From the four files in `train_dir`. Where there are none, it downloads MNIST as Keras does."""
    _refuse(fake_data)
    images, labels, test_images, test_labels = _arrays(train_dir, source_url)
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size is {validation_size}, but there are {len(images)} training images.")
    parts = [(images[rows], labels[rows]) for rows in (slice(validation_size, None), slice(validation_size))]
    return Datasets(
        *(
            DataSet(x[..., None], dense_to_one_hot(y, 10) if one_hot else y, dtype=dtype, reshape=reshape, seed=seed)
            for x, y in (*parts, (test_images, test_labels))
        )
    )
