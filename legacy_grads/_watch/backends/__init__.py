"""The watcher for Keras 3 on JAX and on PyTorch. Its modules are imported only once the backend is chosen."""
