"""What `legacy-grads run` restores. Only `enable` is imported before a script asks for TensorFlow."""
