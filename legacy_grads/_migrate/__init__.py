"""Finds what old code must change, and changes it. It imports neither that code nor TensorFlow."""
