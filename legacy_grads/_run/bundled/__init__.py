"""What the `tf.keras` bundled with an old TensorFlow did. Each module patches the installed Keras 2 in place."""
