"""Tools for TensorFlow itself that work on every version, and that several features share."""
