"""Standalone Keras itself, from the cache, on top of the restored `tensorflow`."""
