"""The TensorBoard callback of Keras 2.2.4, with `write_grads`."""

from __future__ import annotations

from typing import Any

from .. import stock
from ..differences import warn_once

K, tf, summary = stock.backend, stock.tf, stock.v1.summary
_Callback: Any = stock.source("callbacks").Callback


class TensorBoard(_Callback):  # type: ignore[misc]
    def __init__(
        self,
        log_dir: Any = "./logs",
        histogram_freq: int = 0,
        batch_size: int = 32,
        write_graph: bool = True,
        write_grads: bool = False,
        write_images: bool = False,
        embeddings_freq: int = 0,
        embeddings_layer_names: Any = None,
        embeddings_metadata: Any = None,
        embeddings_data: Any = None,
        update_freq: Any = "epoch",
    ) -> None:
        super().__init__()
        self.log_dir, self.histogram_freq, self.batch_size = log_dir, histogram_freq, batch_size
        self.write_graph, self.write_grads, self.write_images = write_graph, write_grads, write_images
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self.merged: Any = None
        self.samples_seen = self.samples_seen_at_last_write = 0
        if embeddings_freq:
            warn_once("TensorBoard writes no embeddings here. Write them with tensorboard.plugins.projector.")

    def set_model(self, model: Any) -> None:
        self.model, self.sess = model, K.get_session()
        if self.histogram_freq and self.merged is None:
            for layer in model.layers:
                self._add_summaries(layer)
        self.merged = summary.merge_all()
        self.writer = summary.FileWriter(str(self.log_dir), self.sess.graph if self.write_graph else None)

    def _add_summaries(self, layer: Any) -> None:
        for weight in layer.weights:
            name = weight.name.replace(":", "_")
            summary.histogram(name, weight)
            if self.write_grads:
                (gradient,) = self.model.optimizer.get_gradients(self.model.total_loss, weight)
                summary.histogram(f"{name}_grad", getattr(gradient, "values", gradient))
            if self.write_images and tf.squeeze(weight).shape.rank in (1, 2, 3):
                summary.image(name, _as_images(tf.squeeze(weight)))
        outputs = tf.nest.flatten(layer.output)
        for position, output in enumerate(outputs):
            summary.histogram(f"{layer.name}_out" + f"_{position}" * (len(outputs) > 1), output)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.histogram_freq and not self.validation_data:
            raise ValueError("TensorBoard's histograms need validation_data, as arrays and not as a generator.")
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            tensors = self.model._feed_inputs + self.model._feed_targets + self.model._feed_sample_weights
            for start in range(0, self.validation_data[0].shape[0], self.batch_size):
                feed = {key: rows[start : start + self.batch_size] for key, rows in zip(tensors, self.validation_data)}
                self.writer.add_summary(self.sess.run(self.merged, feed), epoch)
        self._write_logs(logs or {}, epoch if self.update_freq == "epoch" else self.samples_seen)

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.update_freq != "epoch":
            self.samples_seen += logs["size"]
            if self.samples_seen - self.samples_seen_at_last_write >= self.update_freq:
                self._write_logs(logs, self.samples_seen)
                self.samples_seen_at_last_write = self.samples_seen

    def _write_logs(self, logs: dict[str, Any], index: int) -> None:
        for name in sorted(logs.keys() - {"batch", "size"}):
            value = stock.v1.Summary.Value(tag=name, simple_value=float(logs[name]))
            self.writer.add_summary(stock.v1.Summary(value=[value]), index)
        self.writer.flush()

    def on_train_end(self, logs: Any = None) -> None:
        self.writer.close()


def _as_images(weight: Any) -> Any:
    shape = weight.shape.as_list()
    if len(shape) == 1:
        return weight[None, :, None, None]
    if len(shape) == 2:
        return (tf.transpose(weight) if shape[0] > shape[1] else weight)[None, :, :, None]
    return (tf.transpose(weight, [2, 0, 1]) if K.image_data_format() == "channels_last" else weight)[..., None]
