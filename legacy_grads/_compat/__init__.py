"""Everything that differs between versions of TensorFlow and Keras."""
