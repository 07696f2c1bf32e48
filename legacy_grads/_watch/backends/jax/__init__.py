"""Keras 3 on JAX. Compiled code stays compiled, and calls back into the watcher."""
