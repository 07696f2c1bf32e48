"""The watcher for TensorFlow and Keras. It patches them to see the steps and to share random numbers."""
