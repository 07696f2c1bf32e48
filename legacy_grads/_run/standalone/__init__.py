"""Keras 2.2.4, as subclasses of the installed Keras 2. `tf.keras` in the same process keeps its own arithmetic."""
