"""What the watchers of Keras share, whether it runs on TensorFlow, JAX or PyTorch."""
