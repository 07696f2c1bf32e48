"""What differs by version for `legacy_grads.backend`, with the private attributes of Keras's symbolic tensors."""
